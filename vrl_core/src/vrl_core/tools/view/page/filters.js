// Which rows of the grid are shown.

import { NO_FILTER, go, here } from "./address.js";
import { $, offer } from "./dom.js";
import { keepKnown } from "./links.js";
import { taskOf } from "./tasks.js";
import { count, number } from "./words.js";

const some = (columns, row, letters) => columns.some((c) => letters.includes(c.standings[row]));

// Each kind makes a test for rows. An arm that has not finished is neither solved nor failed.
const KINDS = new Map([
  ["", ["All cases", () => () => true]],
  [
    "disputed",
    ["Conditions disagree", (all) => (row) => some(all, row, "s") && some(all, row, "f")],
  ],
  ["retried", ["First trial failed", (all) => (row) => all.some((c) => failedOnce(c, row))]],
  ["hopeless", ["None solved it", (all) => (row) => !some(all, row, "suw")]],
  ["unfinished", ["Not finished", (all) => (row) => some(all, row, "uw")]],
  ["raised", ["A plugin raised", (all) => among(new Set(all.flatMap((c) => c.raised)))]],
]);
const among = (rows) => (row) => rows.has(row);
const failedOnce = (column, row) => column.trials[row] > (column.standings[row] === "s" ? 1 : 0);

const chosen = (name) => here().get(name) ?? "";

const familiesOf = (grid) => [...new Set(grid.families)].filter(Boolean);
const streamsOf = (grid) => (grid.positions ? [...new Set(grid.repeats)].map(String) : []);

export function checkFilters(grid) {
  keepKnown("family", "family", familiesOf(grid));
  keepKnown("stream", "stream", streamsOf(grid));
  keepKnown("only", "kind of case", [...KINDS.keys()].filter(Boolean));
}

export function matching(grid) {
  const [search, family] = [chosen("search").trim().toLowerCase(), chosen("family")];
  const tests = [KINDS.get(chosen("only"))[1](grid.columns)];
  const holds = (text) => text?.toLowerCase().includes(search);
  if (search) tests.push((row) => holds(grid.cases[row]) || holds(taskOf(grid, row)));
  if (chosen("stream")) tests.push((row) => grid.repeats[row] === +chosen("stream"));
  if (family) tests.push((row) => grid.families[row] === family);
  for (const [name, letter] of [
    ["solved", "s"],
    ["unsolved", "f"],
  ]) {
    const column = grid.columns.find(({ label }) => label === chosen(name));
    if (chosen(name)) tests.push((row) => column.standings[row] === letter);
  }
  return [...grid.cases.keys()].filter((row) => tests.every((test) => test(row)));
}

export function drawFilters(study, grid, rows) {
  const families = familiesOf(grid).map((name) => [name, name]);
  const conditions = study.conditions.map(({ label, title }) => [label, title]);
  const streams = streamsOf(grid);
  offer(
    $("stream"),
    [["", "All streams"], ...streams.map((repeat) => [repeat, `Stream ${repeat}`])],
    chosen("stream"),
  );
  $("stream").hidden = streams.length < 2;
  offer($("family"), [["", "All families"], ...families], chosen("family"));
  $("family").hidden = !families.length;
  offer(
    $("only"),
    [...KINDS].map(([value, [text]]) => [value, text]),
    chosen("only"),
  );
  for (const name of ["solved", "unsolved"])
    offer($(name), [["", "choose…"], ...conditions], chosen(name));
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
