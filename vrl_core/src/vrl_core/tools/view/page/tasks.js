// The task of each row of the grid. A setting's tasks come apart from its grid, which is faster.

import { setting } from "./address.js";
import { ask } from "./server.js";

let tasks = new Map(); // by pair
let run; // when it started, since another run may get the same port

export const taskOf = (grid, row) => tasks.get(grid.pairs[row]);

export function lacksTasks(study, grid) {
  if (study.started !== run) [tasks, run] = [new Map(), study.started];
  return grid.pairs.some(
    (pair, row) => !tasks.has(pair) && grid.columns.some(({ trials }) => trials[row] > 0),
  );
}

export async function fetchTasks() {
  for (const [pair, task] of await ask("tasks", setting())) tasks.set(pair, task);
}
