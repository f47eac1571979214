// From an element to a point where the mouse can reach it.

const GRID = [0.5, 0.3, 0.7, 0.1, 0.9, 0.4, 0.6, 0.2, 0.8, 0.03, 0.97];
// Where a person clicks before typing: on the first part of a date, and after the end of a text.
const TYPING_STARTS = { date: 0.1, time: 0.1, text: 0.95, password: 0.95, number: 0.95 };

function reach(element) {
  let point = exposedPoint(element);
  if (!point) {
    element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    point = exposedPoint(element);
  }
  if (point) return point;
  const { width, height } = element.getBoundingClientRect();
  throw new Refusal(
    width && height
      ? "The mouse cannot reach that element: something else covers it."
      : "The mouse cannot reach that element: it takes up no space.",
  );
}

function exposedPoint(element) {
  const page = element.ownerDocument;
  const across = [TYPING_STARTS[element.localName === "input" && element.type] ?? 0.5, ...GRID];
  const boxes = [element, ...element.children]
    .slice(0, 4)
    .flatMap((each) => [...each.getClientRects()]);
  for (const { left, top, width, height } of boxes) {
    if (top > page.defaultView.innerHeight || top + height < 0) continue;
    for (const down of GRID) {
      for (const along of across) {
        // Mouse events carry whole pixels.
        const point = [Math.floor(left + width * along), Math.floor(top + height * down)];
        if (element.contains(page.elementFromPoint(...point))) return point;
      }
    }
  }
  return null;
}
