// Moves from item to item in a case, for the keys j, k, h and l. A move starts where the reader is.

import { go, here } from "./address.js";
import { itemsOf, placeOf } from "./card.js";
import { inspected, itemAt } from "./columns.js";
import { isInSight, items, sheet } from "./sheet.js";

let columns = [];
let last = null; // the address of the item that was last open in this case
let detour = null; // where a move across ended, and the trial and item that it was aiming for

export function followCase(newColumns, { fresh }) {
  columns = newColumns;
  if (fresh) {
    last = null;
    detour = null;
  }
  if (inspected(columns)) last = Object.fromEntries(here());
}

function inspect(column, trial, at) {
  go({ in: column.label, trial: trial.trial, at }, { replace: here().has("at") });
}

const elementOf = ({ trial, at }) => items().find(({ place }) => place === placeOf(trial, at));

/** The item in focus, else the one that is or was last open, unless it has been scrolled away. */
function readersItem() {
  const focused = document.activeElement.closest(".item");
  const open = inspected(columns);
  if (focused && !focused.matches(".current")) {
    focused.blur();
    return itemAt(columns, focused.address);
  }
  const item = open ?? (last && itemAt(columns, last));
  // A held key runs ahead of the drawing, so it is the marked item that tells of scrolling.
  const marked = open ? sheet.querySelector(".item.current") : item && elementOf(item);
  return marked && !isInSight(marked) ? null : item;
}

const itemsIn = (column) =>
  column.played.flatMap((trial) => itemsOf(trial).map((at) => ({ trial, at })));

function inspectFirstInSight() {
  const named = here().get("in") ?? last?.in;
  const inSight = new Set(items().flatMap((item) => (isInSight(item) ? item.place : [])));
  for (const column of [...columns.filter(({ label }) => label === named), ...columns]) {
    const item = itemsIn(column).find(({ trial, at }) => inSight.has(placeOf(trial, at)));
    if (item) return inspect(column, item.trial, item.at);
  }
}

/** Down or up a condition's column, through all its trials. */
export function moveAlong(by, now = readersItem()) {
  if (!now) return inspectFirstInSight();
  const all = itemsIn(now.column);
  const place = all.findIndex(({ trial, at }) => trial === now.trial && at === now.at);
  const { trial, at } = all[place + by] ?? now;
  detour = null;
  inspect(now.column, trial, at);
}

/** To the same place in the next condition, or as near to it as that condition got. */
export function moveAcross(by) {
  const now = readersItem();
  if (!now) return inspectFirstInSight();
  const onDetour = detour?.ended === placeOf(now.trial, now.at);
  const aim = onDetour ? detour.aim : { trial: now.trial.trial, at: now.at };
  const column = columns[columns.indexOf(now.column) + by];
  const trial = column?.played.findLast((each) => each.trial <= aim.trial);
  if (!trial) return;
  const at = trial.trial === aim.trial && itemsOf(trial).includes(aim.at) ? aim.at : "calls";
  detour = { aim, ended: placeOf(trial, at) };
  inspect(column, trial, at);
}
