// What can be clicked, under labels that a small model can choose among.

const CONTROLS = "a, button, input, textarea, option, [role=tab], .ui-menu-item-wrapper";
const NO_CHOICE = "#query, #query *, svg, select, [role=dialog], label:has(input)";
const LONGEST_LABEL = 40;

// Returns pairs of a label and an action.
function listChoices(mirror, listeners) {
  const original = (copy) => mirror.originals.get(copy);
  const responds = (element) =>
    element.matches(CONTROLS) || element.onclick || listeners.has(element);
  const copies = [...mirror.root.querySelectorAll(`:not(${NO_CHOICE})`)];
  const responsive = new Set(copies.filter((copy) => responds(original(copy))));

  // A container is a choice only if it takes clicks on words of its own, as an e-mail does.
  const holdsOthers = (copy) =>
    [...copy.querySelectorAll("*")].some((each) => responsive.has(each));
  const ownWords = (node) =>
    node.data?.trim() ||
    [...node.childNodes].some((each) => !responsive.has(each) && ownWords(each));
  const isChoice = (copy) =>
    !holdsOthers(copy) || (ownWords(copy) && listeners.get(original(copy))?.has("click"));

  const choices = new Map();
  const counts = new Map();
  for (const copy of responsive) {
    const element = original(copy);
    const option = element.localName === "option";
    if (element.matches(":disabled") || !isChoice(copy) || !(option || canReach(element))) continue;
    const name = nameOf(copy, element);
    counts.set(name, (counts.get(name) ?? 0) + 1);
    const label = counts.get(name) > 1 ? `${name} (${counts.get(name)})` : name;
    choices.set(label, `${actionFor(copy)}("${pathTo(copy, mirror)}")`);
  }
  return [...choices];
}

function actionFor(copy) {
  if (copy.localName === "option") return "click_option";
  const opensSubmenu = copy.matches("[role=menuitem][aria-haspopup]");
  return opensSubmenu ? "movemouse" : "click_xpath";
}

// Names an element by its words or its colour or, if it is an icon, by its kind and its row.
function nameOf(copy, element) {
  if (copy.matches("input, textarea")) return fieldName(copy, element);
  const words = wordsIn(copy);
  const colour = copy.getAttribute("data-color") ?? copy.getAttribute("fill");
  if (/^\(.*\)$/.test(copy.id)) return copy.id; // It is a point of a grid.
  if (/^[a-z]+$/.test(colour ?? "")) {
    return `${colour} ${words || (element.ownerSVGElement ? copy.localName : "box")}`;
  }
  if (words) return words;
  // The classes of jQuery UI say nothing, except on a spinner's arrows.
  const kind = [...copy.classList].find((name) => /^(?!ui-)|-(up|down)$/.test(name));
  const icon = copy.title || copy.id || kind || copy.localName;
  const row = copy.id || copy.title ? "" : wordsBeside(copy, () => true);
  return row ? `${icon}: ${row}` : icon;
}

function fieldName(copy, field) {
  if (/^(submit|button)$/.test(field.type)) return field.value || "button";
  const alone = (around) => around.querySelectorAll("input, textarea, button").length === 1;
  const label =
    field.placeholder || (field.labels[0] && wordsIn(field.labels[0])) || wordsBeside(copy, alone);
  if (field.type === "radio") return label || "radio button";
  if (field.type === "checkbox") return `${field.checked ? "uncheck " : ""}${label || "checkbox"}`;
  return `${label.replace(/:$/, "")} ${field.localName === "textarea" ? "text area" : "text box"}`.trim();
}

function wordsIn(node) {
  const all = (each) => each.data ?? [...each.childNodes].map(all).join(" ");
  return [...all(node).replace(/\s+/g, " ").trim()].slice(0, LONGEST_LABEL).join("").trim();
}

// Returns the words of the nearest ancestor that has further ones, going up while `belongs` holds.
function wordsBeside(copy, belongs) {
  let around = copy.parentElement;
  for (; !around.matches("#area, #wrap, body") && belongs(around); around = around.parentElement) {
    if (around.textContent.trim() !== copy.textContent.trim()) return wordsIn(around);
  }
  return "";
}

// Returns an XPath whose first match is the element: by its text, its id or its position.
function pathTo(copy, mirror) {
  const plain = (text) => /^[\p{L}\d (),.#!-]{1,40}$/u.test(text);
  const spaced = (each) => each.textContent.replace(/ +/g, " ").replace(/^ | $/g, "");
  const tag = copy.localName;
  const alike = [...mirror.root.getElementsByTagName(tag)];
  const text = spaced(copy);
  if (plain(text) && alike.find((each) => spaced(each) === text) === copy) {
    return `//${tag}[normalize-space()='${text}']`;
  }
  if (plain(copy.id) && alike.find((each) => each.id === copy.id) === copy) {
    return `//${tag}[@id='${copy.id}']`;
  }
  return `(//${tag})[${alike.indexOf(copy) + 1}]`;
}
