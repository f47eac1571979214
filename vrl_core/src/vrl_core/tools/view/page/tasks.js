// The task of each row of the grid. A setting's tasks come apart from its grid, which is faster.

import { setting } from "./address.js";
import { ask } from "./server.js";

let tasks = new Map(); // by pair
let runStarted; // tells runs apart, since another run may get the same port

export const taskOf = (grid, row) => tasks.get(grid.pairs[row]);

/** Whether a row has been played whose task has not been fetched. */
export function lacksTasks(study, grid) {
  if (study.started !== runStarted) {
    tasks = new Map();
    runStarted = study.started;
  }
  return grid.pairs.some(
    (pair, row) => !tasks.has(pair) && grid.columns.some(({ trials }) => trials[row] > 0),
  );
}

export async function fetchTasks() {
  for (const [pair, task] of await ask("tasks", setting())) tasks.set(pair, task);
}
