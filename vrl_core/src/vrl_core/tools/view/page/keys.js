// The keyboard. index.html lists these keys for the reader.

import { CLOSED, NO_CASE, go } from "./address.js";
import { $ } from "./dom.js";
import { moveCursor, openCursor } from "./grid.js";
import { moveAcross, moveAlong } from "./moves.js";

const PAGE_ROWS = 20;
const help = () => $("help").showModal();

function find() {
  $("search").focus();
  $("search").select();
}

function togglePictures() {
  if (!$("pictures").hidden) $("pictures").click();
}

const IN_GRID = {
  j: () => moveCursor(1),
  k: () => moveCursor(-1),
  ArrowDown: () => moveCursor(1),
  ArrowUp: () => moveCursor(-1),
  PageDown: () => moveCursor(PAGE_ROWS),
  PageUp: () => moveCursor(-PAGE_ROWS),
  End: () => moveCursor(Infinity),
  Home: () => moveCursor(-Infinity),
  Enter: openCursor,
  "/": find,
  "?": help,
};

const IN_CASE = {
  j: () => moveAlong(1),
  k: () => moveAlong(-1),
  l: () => moveAcross(1),
  h: () => moveAcross(-1),
  ArrowRight: () => moveAcross(1),
  ArrowLeft: () => moveAcross(-1),
  n: () => $("next").click(),
  p: () => $("previous").click(),
  s: togglePictures,
  Escape: () => go($("inspector").hidden ? NO_CASE : CLOSED),
  "?": help,
};

function activeKeys() {
  if (!$("case").hidden) return IN_CASE;
  return $("overview").hidden ? {} : IN_GRID;
}

/** Whether the control in focus has a use of its own for this key. */
function isTaken({ target, key }) {
  if (target.matches("input")) return !["ArrowDown", "Enter"].includes(key);
  if (target.matches("select")) return key.length > 1;
  return key === "Enter" && target.matches("a, button, summary");
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("help").open) return;
  if (event.key === "Escape" && event.target.matches("input, select")) return event.target.blur();
  const keys = activeKeys();
  if (!Object.hasOwn(keys, event.key) || isTaken(event)) return;
  event.preventDefault();
  if (keys === IN_GRID || event.target.matches("select")) event.target.blur();
  keys[event.key]();
});
$("keys").onclick = help;

// A menu that was worked by pointer hands the keys back, or an arrow would pick its next entry.
let pointing = false;
addEventListener("pointerdown", () => (pointing = true));
addEventListener("keyup", () => (pointing = false));
addEventListener("change", ({ target }) => pointing && target.matches("select") && target.blur());
