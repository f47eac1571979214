// From an XPath to an element, and from an element to a point where the mouse can reach it.

const MOST_NODE_VISITS = 3e7;
const GRID = [0.5, 0.3, 0.7, 0.1, 0.9, 0.4, 0.6, 0.2, 0.8, 0.03, 0.97];

class Refusal extends Error {}

function find(mirror, xpath) {
  if ((2 * mirror.originals.size) ** nestedSearches(xpath) > MOST_NODE_VISITS) {
    throw new Refusal("The XPath nests too many searches of the whole page. Write a simpler one.");
  }
  const paper = mirror.root.ownerDocument;
  let node;
  try {
    node = paper.evaluate(xpath, paper, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue;
  } catch {
    throw new Refusal("That is not a valid XPath 1.0 expression for an element.");
  }
  const element = [node, node?.ownerElement, node?.parentNode]
    .map((each) => mirror.originals.get(each))
    .find(Boolean);
  if (!element) throw new Refusal("No element on the page matches the XPath.");
  return element;
}

// A predicate is evaluated once for each node before it, so those that leave the node multiply.
function nestedSearches(xpath) {
  const bare = xpath.replace(/"[^"]*"|'[^']*'/g, "''");
  const leaves = /(^|[[(,|=<>+]|\b(and|or|div|mod))\s*\/|\.\.|(following|preceding|ancestor|parent)[\w-]*\s*::/;
  const levels = [{ text: "", inner: 0 }];
  const close = () => {
    const { text, inner } = levels.pop();
    return inner + (leaves.test(text) ? 1 : 0);
  };
  for (const piece of bare.split(/([[\]])/)) {
    if (piece === "[") levels.push({ text: "", inner: 0 });
    else if (piece === "]" && levels.length > 1) {
      const depth = close();
      levels.at(-1).inner = Math.max(levels.at(-1).inner, depth);
    } else levels.at(-1).text += piece;
  }
  return close();
}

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
  // The middle of a date or time field is not its first part, where typing has to start.
  const across = /^(date|time)$/.test(element.type) ? [0.1, ...GRID] : GRID;
  const boxes = [element, ...element.children].slice(0, 4).flatMap((each) => [...each.getClientRects()]);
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
