// The conditions of a case as columns, and the item in them that the address names.

import { here } from "./address.js";
import { itemsOf } from "./card.js";

const MOST_COLUMNS = 5;

/** Those in the address, else those in the filter, else the first few, the baseline among them. */
export function chosenConditions(study) {
  const baseline = study.conditions.find(({ marks }) => marks.includes("baseline"))?.label;
  const [solved, unsolved] = [here().get("solved"), here().get("unsolved")];
  if (here().has("show")) return here().getAll("show");
  if (solved && unsolved) return [solved, unsolved];
  const preferred = [baseline, solved, unsolved, ...study.conditions.map(({ label }) => label)];
  return [...new Set(preferred)].filter(Boolean).slice(0, MOST_COLUMNS);
}

/** Every condition, with its outcome and the trials that it played. */
export function columnsOf(study, data) {
  return study.conditions.map((condition) => {
    const outcome = data.outcomes.find(({ label }) => label === condition.label);
    const arms = [outcome.first, condition.label];
    const played = arms.flatMap((arm) => data.trials.filter((trial) => trial.arm === arm));
    return { ...condition, ...outcome, played };
  });
}

/** The item that `address` names, or null if these columns do not hold it. */
export function itemAt(columns, address) {
  const column = columns.find(({ label }) => label === address.in);
  const trial = column?.played.find((each) => each.trial === +address.trial);
  return trial && itemsOf(trial).includes(address.at) ? { column, trial, at: address.at } : null;
}

export const inspected = (columns) => itemAt(columns, Object.fromEntries(here()));
