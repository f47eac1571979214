// Draws what the address names, and again whenever the address or the run changes.

import { NO_CASE, amend, go, here, pair, setting } from "./address.js";
import { drawCase, drawNeighbours } from "./case.js";
import { chosenConditions } from "./columns.js";
import { $, offer, say } from "./dom.js";
import { checkFilters, drawFilters, matching } from "./filters.js";
import { drawGrid, drawTasks, pointAt } from "./grid.js";
import "./keys.js";
import { checkNames, findSetting, forgetNotices } from "./links.js";
import { remembering } from "./remembering.js";
import { ask, live } from "./server.js";
import { fetchTasks, lacksTasks } from "./tasks.js";

const POLL_MILLISECONDS = 1500;
const fetchStudy = remembering("study");
const fetchGrid = remembering("grid");
const fetchCase = remembering("case");

let stamp = null; // changes with the run
let gridStamp = null; // lags while a case is open, so that its neighbours stay the same
let latest = 0;

/** If a mere refresh fails, what is on the page stays there. */
async function draw({ refresh = false } = {}) {
  const turn = ++latest;
  const overtaken = () => turn !== latest;
  try {
    const study = await fetchStudy({}, stamp);
    if (overtaken()) return;
    checkNames(study);
    const found = await findSetting(study);
    if (overtaken()) return;
    amend(found);
    drawTop(study);
    const inCase = here().has("case");
    if (inCase) {
      const shown = shownConditions(study);
      const data = await fetchCase({ ...pair(), show: shown }, study.stamp);
      if (overtaken()) return;
      reveal("case");
      drawCase(study, data, shown);
      pointAt(pair());
    }
    if (!inCase || gridStamp === null) gridStamp = study.stamp;
    const grid = await fetchGrid(setting(), gridStamp);
    if (overtaken()) return;
    checkFilters(grid);
    if (here().has("search") && lacksTasks(study, grid)) await fetchTasks();
    if (overtaken()) return;
    const rows = matching(grid);
    if (inCase) return drawNeighbours(study, grid, rows);
    const incomplete = lacksTasks(study, grid);
    reveal("overview");
    drawFilters(study, grid, rows);
    drawGrid(study, grid, rows);
    if (incomplete) await fetchTasks().then(drawTasks);
  } catch (error) {
    if (overtaken()) return;
    if (!refresh) reveal(null);
    say($("problem"), error.message);
  }
}

/** The condition that the address points into joins the chosen ones, and stays among them. */
function shownConditions(study) {
  const [chosen, named] = [chosenConditions(study), here().get("in")];
  if (named !== null && !chosen.includes(named)) amend({ show: [...chosen, named] });
  return chosenConditions(study);
}

function reveal(view) {
  say($("problem"), "");
  for (const id of ["overview", "case"]) $(id).hidden = id !== view;
}

function drawTop(study) {
  document.title = [here().get("case"), study.name, "vrl"].filter(Boolean).join(" · ");
  say($("name"), study.name);
  const labelled = (labels) => labels.map((label) => [label, label]);
  offer($("environment"), labelled(study.environments), setting().environment);
  offer($("model"), labelled(study.models), setting().model);
}

async function watch() {
  const began = performance.now();
  try {
    const now = document.hidden ? stamp : await ask("stamp");
    const known = stamp ?? (await fetchStudy({}, stamp)).stamp;
    if (!document.hidden && (now !== known || !$("problem").hidden)) {
      stamp = now;
      await draw({ refresh: true });
    }
  } catch (error) {
    say($("problem"), error.message);
  }
  // A large run is asked less often, so that watching it does not slow it down.
  setTimeout(watch, Math.max(POLL_MILLISECONDS, 10 * (performance.now() - began)));
}

$("environment").onchange = ({ target }) =>
  go({ ...NO_CASE, family: null, environment: target.value });
$("model").onchange = ({ target }) => go({ model: target.value });
addEventListener("hashchange", () => {
  forgetNotices();
  draw();
});
draw();
if (live) setTimeout(watch, POLL_MILLISECONDS);
