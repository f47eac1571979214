// What can be clicked, under labels that a small model can choose among.

const CONTROLS = "a, button, input, textarea, option, [role=tab], [role=menuitem]";
const POINTER_EVENTS = new Set(["click", "mousedown", "mouseup"]);
const LONGEST_LABEL = 40;

function listChoices(mirror, listeners) {
  const responds = (element) =>
    element.matches(CONTROLS) || element.onclick || listeners.has(element);
  const found = [...mirror.originals].filter(
    ([copy, element]) => copy !== mirror.root && responds(element) && !element.disabled,
  );
  // A container that listens for the controls inside it is not a choice of its own.
  const isContainer = (element) =>
    found.some(([, other]) => other !== element && element.contains(other)) &&
    (element.matches("[role=tab], [role=menuitem]") || !element.matches(".email-thread"));
  const choices = new Map();
  for (const copy of mirror.root.querySelectorAll("*")) {
    const element = mirror.originals.get(copy);
    if (!found.some(([each]) => each === copy) || isContainer(element)) continue;
    const option = element.localName === "option";
    if (!option && !canReach(element)) continue;
    const name = nameOf(copy, element);
    let label = name;
    for (let count = 2; choices.has(label); count++) label = `${name} (${count})`;
    choices.set(label, `${option ? "click_option" : "click_xpath"}("${pathTo(copy, mirror)}")`);
  }
  return [...choices];
}

// Whether `reach` would succeed. Whatever it scrolls is put back.
function canReach(element) {
  const offsets = [];
  for (let each = element; each; each = each.parentElement) {
    offsets.push([each, each.scrollLeft, each.scrollTop]);
  }
  try {
    return Boolean(reach(element));
  } catch {
    return false;
  } finally {
    for (const [each, left, top] of offsets) each.scrollTo(left, top);
  }
}

function nameOf(copy, element) {
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, LONGEST_LABEL).trim();
  const tag = element.localName;
  if (tag === "input" || tag === "textarea") {
    if (/^(submit|button)$/.test(element.type)) return tidy(element.value) || "button";
    const label = tidy(element.labels[0]?.textContent || element.placeholder);
    if (/^(checkbox|radio)$/.test(element.type)) {
      return `${element.checked && element.type === "checkbox" ? "uncheck " : ""}${label || element.type}`;
    }
    return `${label} ${tag === "textarea" ? "text area" : "text box"}`.trim();
  }
  const words = [...copy.childNodes].map((node) => node.textContent).join(" ");
  const colour = copy.getAttribute("data-color") ?? copy.getAttribute("fill");
  if (colour) return tidy(`${colour} ${words.trim() || (element.ownerSVGElement ? tag : "box")}`);
  return tidy(words) || tidy(copy.title || copy.id || copy.classList[0]) || tag;
}

function pathTo(copy, mirror) {
  const plain = /^[\w (),.-]+$/;
  const all = [...mirror.root.querySelectorAll(copy.localName)];
  const text = copy.textContent.trim();
  if (plain.test(copy.id) && all.find((each) => each.id === copy.id) === copy) {
    return `//${copy.localName}[@id='${copy.id}']`;
  }
  const matches = (each) => each.textContent.trim() === text;
  if (plain.test(text) && !text.includes("  ") && text.length <= LONGEST_LABEL && all.find(matches) === copy) {
    return `//${copy.localName}[normalize-space()='${text}']`;
  }
  return `(//${copy.localName})[${all.indexOf(copy) + 1}]`;
}
