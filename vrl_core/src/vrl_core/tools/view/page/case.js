// One case: trials down the page, conditions across, and a first trial spanning those that share it.

import { CLOSED, NO_CASE, go, here, pair } from "./address.js";
import { placeOf, trialCard } from "./card.js";
import { $, fill, h, refill, say, styled } from "./dom.js";
import { addressOf, conditionName, rowOf } from "./grid.js";
import { drawInspector } from "./inspector.js";
import { forgetProblems, replaying } from "./pictures.js";
import { badge, count, dotted, number, spending, whichRepeat } from "./words.js";

const MOST_COLUMNS = 5;
const HEAD_HEIGHT = 60;

const sheet = $("sheet");
let cards = new Map(); // a card is made once, so it stays as the reader left it
let drawnPair, drawnMatrix, marked;

/** Those in the address, else those in the filter, else the first few, the baseline among them. */
export function shownConditions(study) {
  const labels = study.conditions.map(({ label }) => label);
  const baseline = study.conditions.find(({ marks }) => marks.includes("baseline"))?.label;
  const [solved, unsolved] = [here().get("solved"), here().get("unsolved")];
  const choices = [
    here().getAll("show"),
    solved && unsolved ? [solved, unsolved] : [],
    [...new Set([baseline, solved, unsolved, ...labels])].filter(Boolean).slice(0, MOST_COLUMNS),
  ];
  const chosen = choices.find((some) => some.some((label) => labels.includes(label)));
  return labels.filter((label) => chosen.includes(label) || label === here().get("in"));
}

export function drawCase(study, data, shown) {
  const all = study.conditions.map((condition) => {
    const outcome = data.outcomes.find(({ label }) => label === condition.label);
    const arms = [outcome.first, condition.label];
    const played = arms.flatMap((arm) => data.trials.filter((trial) => trial.arm === arm));
    return { ...condition, ...outcome, played };
  });
  const firsts = all.map(({ first }) => first);
  const columns = all
    .filter(({ label }) => shown.includes(label))
    .sort((a, b) => firsts.indexOf(a.first) - firsts.indexOf(b.first));
  const task = data.trials.find((trial) => trial.task)?.task;

  const fresh = drawnPair !== JSON.stringify(pair());
  drawnPair = JSON.stringify(pair());
  if (fresh) [cards, marked] = [new Map(), null];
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
  markInspected(columns);
  if (document.activeElement === document.body) sheet.focus({ preventScroll: true });
}

function drawHeading(study, data, task) {
  const { case: id, repeat } = pair();
  fill($("title"), h("span", "Case "), id);
  say($("task"), task);
  const { family } = data.identity;
  say(
    $("identity"),
    dotted(whichRepeat(study, repeat, data.position), !id.includes(family) && family),
  );
  $("title").title = dotted(
    id,
    Object.entries(data.identity).map((each) => each.join(" ")),
  );
  $("pictures").ariaPressed = replaying();
  $("pictures").hidden = data.trials.some((trial) => trial.pictures?.length);
  forgetProblems(`${drawnPair} ${replaying()}`);
}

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
    return cards.set(key, kept.get(key) ?? trialCard(column.label, trial)).get(key);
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

const top = (element) => element.getBoundingClientRect().top;
const isInSight = (element) =>
  element.getBoundingClientRect().bottom > top(sheet) + HEAD_HEIGHT && top(element) < innerHeight;

/** Whatever `change` does above it, the first card in sight stays where it is. */
function keepingPlace(change) {
  const anchor = sheet.scrollTop > 0 && [...sheet.querySelectorAll(".card")].find(isInSight);
  const [before, focused] = [anchor && top(anchor), document.activeElement];
  change();
  if (anchor?.isConnected) sheet.scrollTop += top(anchor) - before;
  if (focused?.isConnected) focused.focus({ preventScroll: true });
}

function markInspected(columns) {
  const column = columns.find(({ label }) => label === here().get("in"));
  const trial = column?.played.find((each) => each.trial === +here().get("trial"));
  const place = trial && placeOf(trial, here().get("at"));
  for (const fold of sheet.querySelectorAll(".fold")) {
    if (place !== marked && fold.places.includes(place)) fold.unfold();
  }
  for (const item of sheet.querySelectorAll(".item")) {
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
  say($("position"), place >= 0 && `${number(place + 1)} of ${number(rows.length)}`);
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
