// From a model's XPath to an element. A running XPath cannot be stopped, so one that could run for
// long is refused beforehand, by a count that comes out the same on every machine.

const MOST_VISITS = 2e7;
const NODE_TEST = /^(\*|[a-z_][\w.-]*|\w+\s*\(\s*\))$/i;
const TOKEN = new RegExp(
  [
    /"[^"]*"|'[^']*'|\d[\d.]*/, // a literal
    /(@\s*|[\w-]+\s*::\s*)?((text|node|comment)\s*\(\s*\)|\*|[a-z_][\w.-]*(\s*\()?)/, // a name
    /\.\.?|\/\/?|[!<>]=|\S/, // a sign
  ]
    .map((kind) => kind.source)
    .join("|"),
  "gi",
);

class Refusal extends Error {}

// The elements of the mirror that match, in the order of the page. There is at least one.
function findAll(mirror, xpath) {
  if (visits(xpath, mirror) > MOST_VISITS) {
    throw new Refusal("The XPath nests too many searches of the whole page. Write a simpler one.");
  }
  const inert = mirror.root.ownerDocument;
  let found;
  try {
    found = inert.evaluate(xpath, inert, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  } catch {
    throw new Refusal("That is not a valid XPath 1.0 expression for an element.");
  }
  const copies = Array.from({ length: found.snapshotLength }, (_, place) => {
    const node = found.snapshotItem(place);
    return [node, node.ownerElement, node.parentNode].find((each) => mirror.originals.has(each));
  });
  if (!copies[0]) throw new Refusal("No element on the page matches the XPath.");
  return [...new Set(copies.filter(Boolean))];
}

// An element's opening tag, with the attributes that name it, and the start of its text.
function describe(copy) {
  const attributes = ["id", "class", "type", "name"]
    .filter((name) => copy.hasAttribute(name))
    .map((name) => ` ${name}="${copy.getAttribute(name).slice(0, LONGEST_LABEL)}"`);
  return `<${copy.localName}${attributes.join("")}>${wordsIn(copy)}`;
}

// Returns roughly the most nodes that an XPath can visit, in one pass over its tokens.
//
// `scope` is the innermost predicate, which is evaluated `calls` times. `path` is the location path
// being read: over all those calls it has come to `count` different nodes, and to each at most
// `times` times. It is `single` while each call holds just one node. Each step of a path adds its
// work to `total`, where `spread` is the number of starting nodes from which one node is reached.
function visits(xpath, { root, size, depth }) {
  const outer = [];
  let scope = { calls: 1, start: { times: 1, count: 1, single: true } };
  let path = scope.start;
  let total = 0;
  const step = (spread, count, single) => {
    total += path.times * spread * size;
    path = { times: Math.min(path.times * spread, scope.calls), count, single };
  };
  const tokens = xpath.match(TOKEN) ?? [];
  tokens.forEach((token, place) => {
    const [, axis, name] = /^(?:([\w-]+)\s*::\s*)?(.*)$/s.exec(token);
    if (token === "[") {
      outer.push([scope, path]);
      scope = { calls: path.times * path.count, start: { ...path, single: true } };
      path = scope.start;
    } else if (token === "]") [scope, path] = outer.pop() ?? [scope, path];
    else if (token === ")") path = { times: scope.calls, count: size, single: false };
    else if (token[0] === "/") {
      if (path === scope.start) path = { times: scope.calls, count: 1, single: true };
      if (token === "//") step(Math.min(depth, path.count), size, false);
    } else if (token === "." || token[0] === "@") step(1, path.count, path.single);
    else if (token === "..") step(path.count, size, path.single);
    else if (NODE_TEST.test(name) && (path === scope.start || tokens[place - 1][0] === "/")) {
      const down = /^descendant/.test(axis) ? Math.min(depth, path.count) : path.count;
      const count = /[*(]/.test(name) ? size : root.ownerDocument.getElementsByTagName(name).length;
      step(!axis || axis === "child" || axis === "self" ? 1 : down, count, false);
    } else {
      const pairs =
        /^[!<>=]/.test(token) && !path.single && /^[./(]|::/.test(tokens[place + 1] ?? "");
      if (pairs) total += scope.calls * path.count * size; // Two sets are compared node by node.
      path = scope.start;
    }
  });
  return total;
}
