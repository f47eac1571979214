// What a person can see of a page, copied into an inert document. The observation is its HTML, and
// XPaths are run on it, so they match just what was shown and cannot probe what was not.

// These are the ids of the package's own panels, which are no part of a task.
const PACKAGE_PANELS = new Set(["reward-display", "sync-task-cover", "click-canvas"]);
const NEVER_SHOWN = new Set(["script", "style", "defs", "desc", "noscript"]);
const STATE = new Set(["value", "checked", "selected"]);
const SHOWN_DATA = new Set(["data-color", "data-type"]); // These only name what is drawn.
const BODY_DEPTH = 3; // The document and <html> lie above it.

class Mirror {
  static #inertDocument = document.implementation.createHTMLDocument();

  originals = new Map(); // It gives the page's element for each copy.
  root;
  size = 1; // The number of nodes and the depth bound the work of an XPath.
  depth = 1;
  #view;
  #boxes;

  constructor(view, boxes) {
    this.#view = view;
    this.#boxes = boxes;
    this.root = Mirror.#inertDocument.createElement("body");
    Mirror.#inertDocument.body = this.root;
    this.originals.set(this.root, view.document.body);
    this.#copyChildren(view.document.body, this.root, true, BODY_DEPTH);
    this.#markSelection();
  }

  get html() {
    return this.root.innerHTML;
  }

  #copyChildren(element, copy, showsText, depth) {
    this.depth = Math.max(this.depth, depth);
    this.size += element.childNodes.length;
    for (let node = element.firstChild; node; node = node.nextSibling) {
      if (node.nodeType === Node.ELEMENT_NODE) this.#copy(node, copy, depth + 1);
      else if (node.nodeType === Node.TEXT_NODE && showsText && !/^\s*\n\s*$/.test(node.data)) {
        const text = node.data.replace(/[ \t\r\n]+/g, " ");
        if (copy.lastChild?.nodeType === Node.TEXT_NODE) copy.lastChild.appendData(text);
        else if (text) copy.append(text);
      }
    }
  }

  #copy(element, parent, depth) {
    const tag = element.localName;
    if (PACKAGE_PANELS.has(element.id) || NEVER_SHOWN.has(tag)) return;
    const style = this.#view.getComputedStyle(element);
    if (style.display === "none" || isShrunkAway(element, style)) return;
    const visible = style.visibility === "visible";
    const isPlainTag = /^[a-z][\w-]*$/i.test(tag);
    const copy = Mirror.#inertDocument.createElement(isPlainTag ? tag : "span");
    for (const name of element.getAttributeNames()) {
      if (isShown(element, name)) copy.setAttribute(name, tidy(name, element.getAttribute(name)));
    }
    if (tag === "textarea") copy.append(element.value);
    else this.#copyChildren(element, copy, visible && style.fontSize !== "0px", depth);
    if (!visible && !copy.firstChild) return;
    this.#addState(element, copy);
    this.originals.set(copy, element);
    parent.append(copy);
  }

  #addState(element, copy) {
    const tag = element.localName;
    if (tag === "input" && /^(checkbox|radio)$/.test(element.type)) {
      copy.toggleAttribute("checked", element.checked);
    } else if (tag === "input" && element.value) copy.setAttribute("value", element.value);
    if (element.validity?.badInput) copy.toggleAttribute("incomplete"); // A half-typed date, say.
    // A label may be drawn in place of its checkbox.
    if (element.control?.checked && !element.control.checkVisibility())
      copy.toggleAttribute("checked");
    if (tag === "option") copy.toggleAttribute("selected", element.selected);
    if (element === element.ownerDocument.activeElement) copy.toggleAttribute("focused", true);
    if (this.#boxes) addGeometry(element, copy);
  }

  #markSelection() {
    const text = selectedText(this.#view);
    if (!text) return;
    const { activeElement } = this.#view.document;
    const holder = activeElement.selectionEnd
      ? activeElement
      : this.#view.getSelection().getRangeAt(0).commonAncestorContainer;
    const around = [...this.originals].findLast(([, element]) => element.contains(holder));
    const copy = around && around[0] !== this.root ? around[0] : this.root.firstElementChild;
    copy?.setAttribute("selection", text);
  }
}

function isShown(element, name) {
  if (name.startsWith("data-")) return SHOWN_DATA.has(name);
  if (STATE.has(name)) return name === "value" && element.localName === "option";
  if (name === "src") return !element.getAttribute(name).startsWith("data:");
  if (name === "class" || name === "style") return element.getAttribute(name) !== "";
  return /^(?!on|xmlns)[a-z][\w-]*$/i.test(name);
}

// Cuts coordinates to two decimals, and drops styles that are written twice with a vendor prefix.
function tidy(name, value) {
  if (!/^(style|d|points|transform|[cd]?[xy][12]?)$/.test(name)) return value;
  return value.replace(/(\.\d\d)\d+/g, "$1").replace(/-webkit-[^;]*; ?/g, "");
}

// The items of a closed pie menu, and notes for screen readers, are hidden by having no size.
function isShrunkAway(element, style) {
  if (!element.ownerSVGElement && style.overflow !== "hidden") return false;
  const { width, height } = element.getBoundingClientRect();
  return (element.ownerSVGElement ? Math.max(width, height) : Math.min(width, height)) < 2;
}

function addGeometry(element, copy) {
  const { left, top, width, height } = element.getBoundingClientRect();
  if (element.ownerSVGElement || (width && height)) {
    copy.setAttribute("box", [left, top, width, height].map(Math.round).join());
  }
  const range = scrollRange(element);
  if (range) copy.setAttribute("scrolled", `${Math.round(element.scrollTop)} of ${range}`);
}

function scrollRange(element) {
  const { overflowY } = element.ownerDocument.defaultView.getComputedStyle(element);
  const scrolls = overflowY === "auto" || overflowY === "scroll";
  return scrolls ? element.scrollHeight - element.clientHeight : 0;
}

function selectedText(view) {
  const field = view.document.activeElement;
  if (field?.selectionEnd == null) return view.getSelection().toString();
  return field.value.slice(field.selectionStart, field.selectionEnd);
}
