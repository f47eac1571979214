// All that comes from a run enters the page here, as text. Nothing is ever parsed as HTML.

export const $ = (id) => document.getElementById(id);

/** An element: h("p.quiet", {title}, ...children). Children that are null, false or "" are left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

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

/** `options` holds [value, text] pairs. */
export function offer(select, options, chosen) {
  refill(select, options, () => options.map(([value, text]) => h("option", { value }, text)));
  if (select.value !== chosen) select.value = chosen;
}

export function say(element, text) {
  if (element.textContent !== (text || "")) element.textContent = text || "";
  element.hidden = !text;
}
