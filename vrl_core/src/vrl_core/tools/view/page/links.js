// A link may be typed, cut short, or made for another run. What it lacks is filled in, and what
// this run does not have is dropped from it, with a notice.

import { CLOSED, amend, here, pair } from "./address.js";
import { inspected } from "./columns.js";
import { $, setText } from "./dom.js";
import { rowOf } from "./grid.js";
import { ask } from "./server.js";

const MOST_LISTED = 12;
let notices = [];

export function forgetNotices() {
  notices = [];
  setText($("ignored"), "");
}

function notify(notice) {
  notices.push(notice);
  setText($("ignored"), [...new Set(notices)].join("\n"));
}

/** Drop the values of `name` that are not among the `known` ones. */
export function keepKnown(name, noun, known) {
  const given = here().getAll(name);
  const unknown = given.filter((value) => !known.includes(value));
  if (!unknown.length) return;
  amend({ [name]: given.filter((value) => known.includes(value)) });
  const listed = known.length > 0 && known.length <= MOST_LISTED;
  const choices = listed ? ` It can be: ${known.join(", ")}.` : "";
  for (const value of unknown.filter(Boolean)) {
    notify(`The link's ${noun} '${value}' does not exist here, and is ignored.${choices}`);
  }
}

export function checkNames(study) {
  keepKnown("environment", "environment", study.environments);
  keepKnown("model", "model", study.models);
  const labels = study.conditions.map(({ label }) => label);
  const open = here().has("in");
  for (const name of ["solved", "unsolved", "show", "in"]) keepKnown(name, "condition", labels);
  if (open && !here().has("in")) amend(CLOSED);
}

/** The first setting that fits the link and, if the link names a case, holds it. */
export async function findSetting(study) {
  const fitting = (name, all) => (here().has(name) ? [here().get(name)] : all);
  const settings = fitting("environment", study.environments).flatMap((environment) =>
    fitting("model", study.models).map((model) => ({ environment, model })),
  );
  if (here().has("case")) {
    // Every model plays the same cases, so one grid of each environment tells.
    const candidates = settings.filter(({ model }) => model === settings[0].model);
    for (const setting of candidates) {
      if (candidates.length === 1) return setting;
      if (rowOf(await ask("grid", setting), pair()) >= 0) return setting;
    }
  }
  return settings[0];
}

/** Complete the item that the link names. If there is no such item, say so and show its case. */
export function checkItem(columns) {
  if (!here().has("trial") && !here().has("at")) return;
  const column = columns.find(({ label }) => label === here().get("in")) ?? columns[0];
  const number = here().get("trial") ?? "1";
  const trial = column.played.find((each) => each.trial === +number);
  const opening = trial?.steps ? "step-0" : "calls";
  const at = here().get("at") ?? opening;
  amend({ in: column.label, trial: number, at });
  if (inspected(columns)) return;
  if (trial) notify(`Trial ${number} of ${column.title} has no '${at}'.`);
  else notify(`${column.title} has no trial '${number}' in this case.`);
  amend({ trial: null, at: null });
}
