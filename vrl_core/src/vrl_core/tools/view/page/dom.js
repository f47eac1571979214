// All that comes from a run enters the page here, as text. Nothing is ever parsed as HTML.

export const $ = (id) => document.getElementById(id);

/**
 * Make an element, as in h("p.quiet", { title }, ...children), where "quiet" is a class.
 * Children that are null, false or "" are left out, so `condition && h(...)` works as a child.
 */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

/** Replace an element's children. They may be nested in lists, as for `h`. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

const drawn = new WeakMap();

/** Fill an element only if `data` has changed, so that focus, selections and open menus survive. */
export function refill(element, data, children) {
  const text = JSON.stringify(data);
  if (drawn.get(element) !== text) fill(element, children());
  drawn.set(element, text);
}

/** Set the entries of a menu, which are [value, text] pairs, and choose one of them. */
export function setOptions(select, options, chosen) {
  refill(select, options, () => options.map(([value, text]) => h("option", { value }, text)));
  if (select.value !== chosen) select.value = chosen;
}

/** Set an element's text, and hide the element if there is none. */
export function setText(element, text) {
  if (element.textContent !== (text || "")) element.textContent = text || "";
  element.hidden = !text;
}
