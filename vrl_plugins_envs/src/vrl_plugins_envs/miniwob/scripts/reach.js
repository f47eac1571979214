// From an element to a point where the mouse can reach it.

// The points to try, as fractions of an element's width and height, from the middle outwards.
const GRID = [0.5, 0.3, 0.7, 0.1, 0.9, 0.4, 0.6, 0.2, 0.8, 0.03, 0.97];
// Where a person clicks before typing: on the first part of a date, and after the end of a text.
const TYPING_STARTS = { date: 0.1, time: 0.1, text: 0.95, password: 0.95, number: 0.95 };
const LEAST_SCROLL = { block: "nearest", inline: "nearest", behavior: "instant" };

// Returns a point on the element, after scrolling to it if need be.
function reach(element) {
  let point = exposedPoint(element);
  if (!point) {
    element.scrollIntoView(LEAST_SCROLL);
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

// Whether `reach` would succeed. Whatever it scrolls is put back.
//
// Unlike `reach`, it scrolls as soon as the first point misses. A search that finds nothing takes
// hundreds of hit tests, and most rows of a long list are out of view.
function canReach(element) {
  const [likeliest] = pointsOn(element);
  if (likeliest && landsOn(element, likeliest)) return true;

  const offsets = [];
  for (let each = element; each; each = each.parentElement) {
    offsets.push([each, each.scrollLeft, each.scrollTop]);
  }
  element.scrollIntoView(LEAST_SCROLL);
  const exposedInView = Boolean(exposedPoint(element));
  const moved = offsets.filter(
    ([each, left, top]) => each.scrollLeft !== left || each.scrollTop !== top,
  );
  for (const [each, left, top] of moved) each.scrollTo(left, top);
  return exposedInView || (moved.length > 0 && Boolean(exposedPoint(element)));
}

// Returns a point at which a click would land on the element, or else null.
function exposedPoint(element) {
  for (const point of pointsOn(element)) {
    if (landsOn(element, point)) return point;
  }
  return null;
}

function landsOn(element, [x, y]) {
  return element.contains(element.ownerDocument.elementFromPoint(x, y));
}

// Yields points within the boxes of the element and of its first children, the likeliest first.
function* pointsOn(element) {
  const { innerHeight } = element.ownerDocument.defaultView;
  const typingStart = element.localName === "input" ? TYPING_STARTS[element.type] : null;
  const across = [typingStart ?? 0.5, ...GRID];
  for (const part of [element, ...element.children].slice(0, 4)) {
    for (const { left, top, width, height } of part.getClientRects()) {
      if (top > innerHeight || top + height < 0) continue;
      for (const down of GRID) {
        for (const along of across) {
          // Mouse events carry whole pixels.
          yield [Math.floor(left + width * along), Math.floor(top + height * down)];
        }
      }
    }
  }
}
