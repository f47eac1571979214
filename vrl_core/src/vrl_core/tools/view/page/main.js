// Draws what the address names, and again whenever the address or the run changes.

import { NO_CASE, go, here, pair, setting } from "./address.js";
import { ask, remembering } from "./api.js";
import { drawCase, drawNeighbours, shownConditions } from "./case.js";
import { $, offer, say } from "./dom.js";
import { drawFilters, matching } from "./filters.js";
import { drawGrid, pointAt } from "./grid.js";
import "./keys.js";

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
    const { environment, model } = setting();
    if (environment === null || model === null) {
      const first = { environment: study.environments[0], model: study.models[0] };
      return go(
        { environment: environment ?? first.environment, model: model ?? first.model },
        { replace: true },
      );
    }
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
    const rows = matching(grid);
    if (inCase) return drawNeighbours(study, grid, rows);
    reveal("overview");
    drawFilters(study, grid, rows);
    drawGrid(study, grid, rows);
  } catch (error) {
    if (overtaken()) return;
    if (!refresh) reveal(null);
    say($("problem"), error.message);
  }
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
addEventListener("hashchange", () => draw());
draw();
setTimeout(watch, POLL_MILLISECONDS);
