// Draws one case, with its trials down the page and its conditions across. A first trial spans the
// conditions that share it.

import { CLOSED, NO_CASE, go, here, pair } from "./address.js";
import { placeOf, trialCard } from "./card.js";
import { columnsOf, inspected } from "./columns.js";
import { $, fill, h, refill, setText, styled } from "./dom.js";
import { addressOf, conditionName, rowOf } from "./grid.js";
import { drawInspector } from "./inspector.js";
import { checkItem } from "./links.js";
import { followCase } from "./moves.js";
import { offerPictures, replaying } from "./pictures.js";
import { folds, isInSight, items, keepingPlace, sheet } from "./sheet.js";
import { badge, count, dotted, number, spending, whichRepeat } from "./words.js";

let cards = new Map(); // a card is made once, so it stays as the reader left it
let drawnPair; // the pair that is shown
let drawnMatrix; // the data from which the cards were last laid out
let marked; // the place of the item that is marked as open

export function drawCase(study, data, shown) {
  const all = columnsOf(study, data);
  const firsts = all.map(({ first }) => first);
  const columns = all
    .filter(({ label }) => shown.includes(label))
    .sort((a, b) => firsts.indexOf(a.first) - firsts.indexOf(b.first));
  const task = data.trials.find((trial) => trial.task)?.task;

  const fresh = drawnPair !== JSON.stringify(pair());
  drawnPair = JSON.stringify(pair());
  if (fresh) {
    cards = new Map();
    marked = null;
    fill($("matrix"));
  }
  checkItem(columns);
  followCase(columns, { fresh });
  offerPictures(data);
  drawHeading(study, data, task);
  refill(
    $("chips"),
    [data.outcomes, shown],
    () => all.length > 1 && all.map((each) => chip(each, shown)),
  );
  const contents = JSON.stringify([drawnPair, data, shown, replaying()]);
  if (contents !== drawnMatrix) keepingPlace(() => drawMatrix(columns, all, task));
  drawnMatrix = contents;
  if (fresh) sheet.scrollTo(0, 0);
  keepingPlace(() => drawInspector(columns));
  markColumn(columns, { fresh });
  markInspected(columns);
  if (document.activeElement === document.body) sheet.focus({ preventScroll: true });
}

function drawHeading(study, data, task) {
  const { case: id, repeat } = pair();
  fill($("title"), h("span", "Case "), id);
  setText($("task"), task);
  const { family } = data.identity;
  setText(
    $("identity"),
    dotted(whichRepeat(study, repeat, data.position), !id.includes(family) && family),
  );
  $("title").title = dotted(
    id,
    Object.entries(data.identity).map((each) => each.join(" ")),
  );
}

/** A button that shows or hides one condition's column. */
function chip({ label, title, standing, solvedOn }, shown) {
  const on = shown.includes(label);
  function onclick() {
    const show = on ? shown.filter((each) => each !== label) : [...shown, label];
    const closed = here().get("in") === label ? CLOSED : {};
    if (show.length) go({ show, ...closed }, { replace: true });
  }
  return h(
    "button.chip",
    { ariaPressed: on, title: `${on ? "Hide" : "Show"} this condition`, onclick },
    badge(standing, solvedOn),
    title,
  );
}

function drawMatrix(columns, all, task) {
  const last = Math.max(1, ...columns.map(({ played }) => played.at(-1)?.trial ?? 0));
  const kept = cards;
  cards = new Map();
  const card = (column, number) => {
    const trial = column.played.find((each) => each.trial === number);
    if (!trial) return null;
    const key = JSON.stringify([column.label, trial, replaying()]);
    cards.set(key, kept.get(key) ?? trialCard(column.label, trial));
    return cards.get(key);
  };
  const rows = [columns.map(columnHead), rowHead(1), firstTrials(columns, all, card)];
  for (let number = 2; number <= last; number++) {
    const own = columns
      .flatMap(({ played }) => played)
      .find((each) => each.trial === number && each.task);
    rows.push(rowHead(number, own?.task !== task && own?.task));
    rows.push(columns.map((column) => card(column, number) ?? h("div.trial")));
  }
  if (columns.some(({ reason }) => reason)) {
    rows.push(
      columns.map(({ reason }) => h("div.slot", reason && h("p.notice", `Unfinished: ${reason}`))),
    );
  }
  fill(styled($("matrix"), { "--columns": columns.length }), rows);
}

function columnHead(column) {
  const used = spending(column.played.flatMap(({ calls }) => calls));
  return h(
    "div.head",
    { title: column.parts },
    badge(column.standing, column.solvedOn),
    h(
      "div",
      conditionName(column),
      h("div.quiet", { title: "First trial and writer calls included" }, used),
    ),
  );
}

const rowHead = (number, task) =>
  h("div.row", h("div", h("h2", `Trial ${number}`), task && h("p", task)));

/** One slot for each first trial, as wide as the columns that share it. */
function firstTrials(columns, all, card) {
  return [...new Set(columns.map(({ first }) => first))].map((arm) => {
    const group = columns.filter(({ first }) => first === arm);
    const sharing = all.filter(({ first }) => first === arm);
    const names =
      sharing.length > 4
        ? count(sharing.length, "condition")
        : sharing.map(({ title }) => title).join(", ");
    const whose = h(
      "p.whose.quiet",
      sharing.length > 1 ? `Shared by ${names}` : `Played by ${names} alone`,
    );
    const slot = h(
      "div.slot.first",
      h("div", all.length > 1 && whose, card(group[0], 1) ?? h("p.pending", "Not played yet.")),
    );
    return styled(slot, { "grid-column": `span ${group.length}` });
  });
}

/** Highlight the condition that the address names without an item, as a grid's cell does. */
function markColumn(columns, { fresh }) {
  for (const [index, head] of sheet.querySelectorAll(".head").entries()) {
    const named = columns[index].label === here().get("in") && !here().has("at");
    head.classList.toggle("named", named);
    if (named && fresh) head.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

/** Highlight the item that is open in the inspector, and bring it into sight if it is new. */
function markInspected(columns) {
  const open = inspected(columns);
  const place = open && placeOf(open.trial, open.at);
  for (const fold of folds()) {
    if (place !== marked && fold.places.includes(place)) fold.unfold();
  }
  for (const item of items()) {
    item.classList.toggle("current", item.place === place);
    if (item.place !== place || place === marked) continue;
    const far = !marked && !isInSight(item);
    item.scrollIntoView({ block: far ? "center" : "nearest", inline: "nearest" });
  }
  marked = place;
}

export function drawNeighbours(study, grid, rows) {
  const row = rowOf(grid, pair());
  const place = rows.indexOf(row);
  setText($("position"), place >= 0 && `${number(place + 1)} of ${number(rows.length)}`);
  const neighbours = {
    previous: (from) => rows.findLast((other) => other < from),
    next: (from) => rows.find((other) => other > from),
  };
  for (const [id, neighbour] of Object.entries(neighbours)) {
    $(id).disabled = neighbour(row) === undefined;
    $(id).onclick = () => {
      const other = neighbour(rowOf(grid, pair())); // a held key runs ahead of the drawing
      if (other !== undefined) go(addressOf(study, grid, other));
    };
  }
}

$("back").onclick = () => go(NO_CASE);
$("pictures").onclick = () => go({ pictures: replaying() ? null : "on" }, { replace: true });
