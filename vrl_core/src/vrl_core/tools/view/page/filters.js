// Which rows of the grid are shown.

import { NO_FILTER, go, here } from "./address.js";
import { $, setOptions } from "./dom.js";
import { keepKnown } from "./links.js";
import { FAILED, SOLVED, isFinished } from "./standings.js";
import { taskOf } from "./tasks.js";
import { count, number } from "./words.js";

const standingsIn = (grid, row) => grid.columns.map(({ standings }) => standings[row]);

function conditionsDisagree(grid, row) {
  const standings = standingsIn(grid, row);
  return standings.includes(SOLVED) && standings.includes(FAILED);
}

function aTrialFailed(grid, row) {
  return grid.columns.some(({ standings, trials }) => {
    const successes = standings[row] === SOLVED ? 1 : 0;
    return trials[row] > successes;
  });
}

const noneSolved = (grid, row) => standingsIn(grid, row).every((each) => each === FAILED);
const notFinished = (grid, row) => !standingsIn(grid, row).every(isFinished);
const aPluginRaised = (grid, row) => grid.columns.some(({ raised }) => raised[row]);

// The menu "Kind of case", by the names that its entries have in the address.
const KINDS = new Map([
  ["", { text: "All cases", fits: () => true }],
  ["disputed", { text: "Conditions disagree", fits: conditionsDisagree }],
  ["retried", { text: "First trial failed", fits: aTrialFailed }],
  ["hopeless", { text: "None solved it", fits: noneSolved }],
  ["unfinished", { text: "Not finished", fits: notFinished }],
  ["raised", { text: "A plugin raised", fits: aPluginRaised }],
]);

const chosen = (name) => here().get(name) ?? "";

const familiesOf = (grid) => [...new Set(grid.families)].filter(Boolean);
const streamsOf = (grid) => (grid.positions ? [...new Set(grid.repeats)].map(String) : []);

export function checkFilters(grid) {
  keepKnown("family", "family", familiesOf(grid));
  keepKnown("stream", "stream", streamsOf(grid));
  keepKnown("only", "kind of case", [...KINDS.keys()].filter(Boolean));
}

/** The indices of the rows that pass every filter in the address. */
export function matching(grid) {
  const [search, family] = [chosen("search").trim().toLowerCase(), chosen("family")];
  const kind = KINDS.get(chosen("only"));
  const tests = [(row) => kind.fits(grid, row)];
  const holds = (text) => text?.toLowerCase().includes(search);
  if (search) tests.push((row) => holds(grid.cases[row]) || holds(taskOf(grid, row)));
  if (chosen("stream")) tests.push((row) => grid.repeats[row] === +chosen("stream"));
  if (family) tests.push((row) => grid.families[row] === family);
  for (const [name, standing] of Object.entries({ solved: SOLVED, unsolved: FAILED })) {
    const column = grid.columns.find(({ label }) => label === chosen(name));
    if (chosen(name)) tests.push((row) => column.standings[row] === standing);
  }
  return [...grid.cases.keys()].filter((row) => tests.every((test) => test(row)));
}

export function drawFilters(study, grid, rows) {
  const families = familiesOf(grid).map((name) => [name, name]);
  const conditions = study.conditions.map(({ label, title }) => [label, title]);
  const streams = streamsOf(grid);
  setOptions(
    $("stream"),
    [["", "All streams"], ...streams.map((repeat) => [repeat, `Stream ${repeat}`])],
    chosen("stream"),
  );
  $("stream").hidden = streams.length < 2;
  setOptions($("family"), [["", "All families"], ...families], chosen("family"));
  $("family").hidden = !families.length;
  setOptions(
    $("only"),
    [...KINDS].map(([value, { text }]) => [value, text]),
    chosen("only"),
  );
  for (const name of ["solved", "unsolved"])
    setOptions($(name), [["", "choose…"], ...conditions], chosen(name));
  if ($("search").value !== chosen("search")) $("search").value = chosen("search");
  for (const name in NO_FILTER) $(name).classList.toggle("set", chosen(name) !== "");
  const filtered = Object.keys(NO_FILTER).some(chosen);
  $("clear").hidden = !filtered;
  $("count").textContent = tally(study, grid.cases.length, filtered ? rows.length : null);
}

function tally(study, all, shown) {
  const repeated = study.repeats > 1;
  if (shown !== null) return `${number(shown)} of ${count(all, repeated ? "row" : "case")}`;
  const cases = count(all / study.repeats, "case");
  return repeated ? `${cases} × ${study.repeats} repeats` : cases;
}

for (const name in NO_FILTER) {
  $(name).oninput = ({ target }) => {
    const columns = name.endsWith("solved") ? { show: null } : {};
    const stillTyping = name === "search" && here().has(name) && target.value !== "";
    go({ [name]: target.value || null, ...columns }, { replace: stillTyping });
  };
}
$("clear").onclick = () => go(NO_FILTER);
