// Draws the table of cases by conditions. Only the rows in sight are in the document.

import { CLOSED, NO_FILTER, go, here, link, setting } from "./address.js";
import { $, fill, h, refill, styled } from "./dom.js";
import { FAILED, SOLVED, isFinished } from "./standings.js";
import { taskOf } from "./tasks.js";
import { badge, count, dotted, number, outcome, whichRepeat } from "./words.js";

const ROW_HEIGHT = 34; // as in grid.css
const SPARE_ROWS = 8;
const LONG_ID = 32;
const KEPT_LETTERS = 8;
const MOST_PIPS = 10;

const scroller = $("grid");
const [head, body] = scroller.querySelector("table").children;
const [above, below] = body.children; // they stand in for the rows out of sight
let study, grid;
let view; // the setting and the filters that are shown
let rows = []; // the indices into `grid` that pass the filters
let cursor = null; // the index of the row that the keys have marked
let visited = null; // the pair that was last open
let scrolled = 0; // in pixels
let drawn = new Map(); // the element of each row in the document, by its index

export function rowOf(grid, pair) {
  return grid.cases.findIndex((id, row) => id === pair.case && grid.repeats[row] === +pair.repeat);
}

export function addressOf(study, grid, row) {
  return { ...CLOSED, case: grid.cases[row], repeat: study.repeats > 1 ? grid.repeats[row] : null };
}

/** Put the cursor on this pair when the grid is next drawn. */
export function pointAt(pair) {
  visited = pair;
}

export function drawGrid(newStudy, newGrid, newRows) {
  const filters = Object.keys(NO_FILTER).map((name) => here().get(name));
  const newView = JSON.stringify([setting(), filters]);
  if (newView === view) {
    scrolled += ROW_HEIGHT * shift(newRows);
  } else {
    scrolled = 0;
    cursor = null;
  }
  study = newStudy;
  grid = newGrid;
  rows = newRows;
  view = newView;
  drawn = new Map();
  drawHead();
  drawProgress();
  $("nothing").hidden = rows.length > 0;
  drawRows();
  scroller.scrollTop = scrolled;
  if (visited) moveTo(rows.indexOf(rowOf(grid, visited)));
  visited = null;
}

/** By how many places new results have pushed the top row down. */
function shift(newRows) {
  const top = Math.floor(scrolled / ROW_HEIGHT);
  const now = newRows.findIndex((row) => row >= rows[top]);
  return scrolled && now >= 0 ? now - top : 0;
}

function drawHead() {
  const tallies = grid.columns.map(({ standings }) => {
    const having = (standing) => rows.filter((row) => standings[row] === standing).length;
    const solved = having(SOLVED);
    const finished = solved + having(FAILED);
    const open = rows.length - finished;
    return [
      `${number(solved)} of ${number(finished)} solved`,
      open && `${number(open)} not finished`,
    ];
  });
  const longest = grid.cases.reduce((most, id) => Math.max(most, id.length), 0);
  styled(scroller, {
    "--columns": grid.columns.length,
    "--pips": Math.max(...study.conditions.map(({ trials }) => (trials > MOST_PIPS ? 0 : trials))),
    "--longest": longest + lettersForRepeat(),
  });
  refill(head, [study.conditions, tallies], () =>
    h(
      "tr",
      h("th", { scope: "col" }, "Case"),
      study.conditions.map((condition, index) =>
        h(
          "th",
          { scope: "col", title: condition.parts },
          conditionName(condition),
          tallies[index].filter(Boolean).map((tally) => h("div.quiet", tally)),
        ),
      ),
      h("th", { scope: "col" }, "Task"),
    ),
  );
}

/** The room beside a case's id for "repeat 2", or for "stream 2 · position 10". */
function lettersForRepeat() {
  if (grid.positions) return 20;
  return study.repeats > 1 ? 8 : 0;
}

export function conditionName({ title, marks }) {
  const breakable = title.split(/(?=\[)|(?<=,)/).map((part) => [part, h("wbr")]);
  return h(
    "div.condition",
    h("b", breakable),
    marks.map((mark) => h("span.tag", mark)),
  );
}

function drawProgress() {
  const all = grid.columns.map((column) => column.standings).join("");
  const finished = [...all].filter(isFinished).length;
  const stopped = study.stopped && `Stopped: ${study.stopped}`;
  if (finished === all.length) return fill($("progress"), "This setting is complete.");
  fill(
    $("progress"),
    h("progress", { value: finished, max: all.length, ariaLabel: "Finished" }),
    h(
      "span",
      { title: stopped || "" },
      dotted(`${number(finished)} of ${number(all.length)} finished`, stopped),
    ),
  );
}

function drawRows() {
  const top = Math.min(Math.floor(scrolled / ROW_HEIGHT), rows.length);
  const first = Math.max(0, top - SPARE_ROWS);
  const last = Math.min(rows.length, top + Math.ceil(innerHeight / ROW_HEIGHT) + SPARE_ROWS);
  drawn = new Map(rows.slice(first, last).map((row) => [row, drawn.get(row) ?? caseRow(row)]));
  const wanted = new Set(drawn.values());
  for (const element of body.querySelectorAll(".case")) if (!wanted.has(element)) element.remove();
  let next = below; // rows that stay are not touched, so that one in focus keeps it
  for (const [row, element] of [...drawn].reverse()) {
    if (!element.isConnected) next.before(element);
    element.classList.toggle("current", row === cursor);
    next = element;
  }
  above.style.height = `${first * ROW_HEIGHT}px`;
  below.style.height = `${(rows.length - last) * ROW_HEIGHT}px`;
}

export function drawTasks() {
  for (const [row, element] of drawn) element.lastChild.replaceWith(taskCell(taskOf(grid, row)));
}

const taskCell = (task) => h("td.task", { title: task ?? "" }, task);

/** A long id loses its middle, since ids often differ only at the end. */
function shrinking(id) {
  const letters = [...id];
  const end = letters.length > LONG_ID && letters.splice(-KEPT_LETTERS).join("");
  return h("span", h("bdi", letters.join("")), end);
}

function caseRow(row) {
  const address = addressOf(study, grid, row);
  const which = whichRepeat(study, grid.repeats[row], grid.positions?.[row]);
  const name = link("name", address, shrinking(grid.cases[row]), which && h("small", which));
  function onclick({ target }) {
    const column = grid.columns[target.closest("td")?.cellIndex - 1];
    if (!target.closest("a")) go({ ...address, in: column?.label ?? null });
  }
  return h(
    "tr.case",
    { onclick, row },
    h("th", { scope: "row", title: grid.cases[row] }, name),
    grid.columns.map((column, index) => cell(column, study.conditions[index], row)),
    taskCell(taskOf(grid, row)),
  );
}

/** A cell has a dot for each trial: small if failed, large if solved, faint if not played. */
function cell(column, condition, row) {
  const standing = column.standings[row];
  const trials = column.trials[row];
  const solved = standing === SOLVED;
  const failures = solved ? trials - 1 : trials;
  const allowed = Math.max(condition.trials, trials);
  const raised = column.raised[row];
  const pips = allowed > 1 && allowed <= MOST_PIPS && h(solved ? "i.pips.s" : "i.pips");
  const title = dotted(outcome(standing, trials), !solved && `${count(trials, "trial")} played`);
  return h(
    "td",
    { title },
    badge(standing, trials),
    pips && styled(pips, { "--allowed": allowed, "--failed": failures }),
    raised && h("span.raised", { title: "A plugin raised an exception" }, "⚠\uFE0E"),
  );
}

/** The least and the greatest scroll position at which the row in this place is in sight. */
function sightOf(place) {
  const room = scroller.clientHeight - head.offsetHeight - ROW_HEIGHT;
  return [place * ROW_HEIGHT - room, place * ROW_HEIGHT];
}

function moveTo(place) {
  if (place < 0 || !rows.length) return;
  place = Math.min(place, rows.length - 1);
  cursor = rows[place];
  const [least, greatest] = sightOf(place);
  scrolled = Math.min(Math.max(scrolled, least), greatest);
  drawRows();
  scroller.scrollTop = scrolled;
}

/** If the cursor is not in sight, the move starts at the top row that is. */
export function moveCursor(by) {
  scrolled = scroller.scrollTop;
  const [top, place] = [Math.ceil(scrolled / ROW_HEIGHT), rows.indexOf(cursor)];
  const [least, greatest] = sightOf(place);
  const inSight = place >= 0 && least - ROW_HEIGHT < scrolled && scrolled < greatest + ROW_HEIGHT;
  if (inSight) moveTo(Math.max(0, place + by));
  else moveTo(Math.abs(by) === 1 ? top : Math.max(0, top + by));
}

export function openCursor() {
  const row = rows.includes(cursor) ? cursor : rows[0];
  if (row !== undefined) go(addressOf(study, grid, row));
}

function onScroll() {
  if (!grid || $("overview").hidden) return;
  scrolled = scroller.scrollTop;
  drawRows();
}
scroller.addEventListener("scroll", onScroll, { passive: true });
addEventListener("resize", onScroll);
body.addEventListener("focusin", ({ target }) => {
  cursor = target.closest(".case").row;
  drawRows();
});
