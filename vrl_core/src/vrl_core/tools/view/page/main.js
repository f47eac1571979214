// The page starts here. It draws what the address names, and draws again whenever the address or
// the run changes. Controls never draw: they change the address (address.js).
//
// There are two views. The grid (grid.js, filters.js) has a row for each case. A case (case.js)
// has a card for each trial (card.js), and a panel for one item of a card in full (inspector.js).

import { NO_CASE, amend, go, here, pair, setting } from "./address.js";
import { drawCase, drawNeighbours } from "./case.js";
import { chosenConditions } from "./columns.js";
import { $, setOptions, setText } from "./dom.js";
import { checkFilters, drawFilters, matching } from "./filters.js";
import { drawGrid, drawTasks, pointAt } from "./grid.js";
import { drawHeadline } from "./headline.js";
import "./keys.js";
import { checkNames, findSetting, forgetNotices } from "./links.js";
import { cachedAsk } from "./cache.js";
import { ask, live } from "./server.js";
import { fetchTasks, lacksTasks } from "./tasks.js";

const POLL_MILLISECONDS = 1500;
const fetchStudy = cachedAsk("study");
const fetchGrid = cachedAsk("grid");
const fetchCase = cachedAsk("case");

let stamp = null; // a text from the server that changes whenever the run has something new
let gridStamp = null; // lags while a case is open, so that its neighbours stay the same
let latest = 0; // the number of the newest drawing; an older one stops when it sees this

/** Draw the grid or the case. If a mere refresh fails, what is on the page stays there. */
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
    drawHeadline(study);
  } catch (error) {
    if (overtaken()) return;
    if (!refresh) reveal(null);
    setText($("problem"), error.message);
  }
}

/** The condition that the address points into joins the chosen ones, and stays among them. */
function shownConditions(study) {
  const [chosen, named] = [chosenConditions(study), here().get("in")];
  if (named !== null && !chosen.includes(named)) amend({ show: [...chosen, named] });
  return chosenConditions(study);
}

function reveal(view) {
  setText($("problem"), "");
  for (const id of ["overview", "case"]) $(id).hidden = id !== view;
}

function drawTop(study) {
  document.title = [here().get("case"), study.name, "vrl"].filter(Boolean).join(" · ");
  setText($("name"), study.name);
  const labelled = (labels) => labels.map((label) => [label, label]);
  setOptions($("environment"), labelled(study.environments), setting().environment);
  setOptions($("model"), labelled(study.models), setting().model);
}

/** Ask from time to time whether the run has changed, and draw again if it has. */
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
    setText($("problem"), error.message);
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
