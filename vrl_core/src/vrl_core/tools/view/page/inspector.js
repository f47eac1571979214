// The panel beside a case, which shows one item in full.

import { CLOSED, go, pair } from "./address.js";
import { callList, callViews, section, verbatim } from "./calls.js";
import { flaw } from "./card.js";
import { inspected } from "./columns.js";
import { $, fill, h } from "./dom.js";
import { guidanceInFull } from "./guidance.js";
import { moveAlong } from "./moves.js";
import { picture, replaying } from "./pictures.js";
import { cachedAsk } from "./cache.js";
import { afterRestart } from "./server.js";
import { count, dotted, verdictBadge } from "./words.js";

const panel = $("inspector");
const fetchTrial = cachedAsk("trial");
let columns = [];
let drawn; // which item is shown, and with what contents
let drawnPlace; // which item is shown

export async function drawInspector(newColumns) {
  columns = newColumns;
  const item = inspected(columns);
  panel.hidden = !item;
  const place = item && JSON.stringify([pair(), item.column.label, item.trial.trial, item.at]);
  const key = item && JSON.stringify([place, item.trial, replaying()]);
  if (key === drawn) return;
  const moved = place !== drawnPlace;
  [drawn, drawnPlace] = [key, place];
  if (moved) callViews.clear();
  const scrollTop = moved ? 0 : panel.lastChild?.scrollTop;
  if (!item) return fill(panel);
  const { column, trial, at } = item;
  const [kind, number] = at.split("-");
  const whole = () => fetchTrial({ ...pair(), arm: trial.arm, trial: trial.trial }, trial.seconds);
  function failed(error) {
    afterRestart(() => {
      if (key !== drawn) return;
      drawn = null;
      drawInspector(columns);
    });
    return ["Not available", h("p.notice", error.message)];
  }
  const [title, ...body] = await VIEWS[kind](trial, +number, whole).catch(failed);
  if (key !== drawn) return;
  fill(panel, header(title, column, trial), h("div.body", { tabIndex: -1 }, body));
  panel.lastChild.scrollTop = scrollTop;
  panel.lastChild.focus({ preventScroll: true });
}

function header(title, column, trial) {
  const button = (ariaLabel, key, sign, onclick) =>
    h("button", { ariaLabel, title: `${ariaLabel} (${key})`, onclick }, sign);
  return h(
    "header",
    h("div", h("h2", title), h("div.quiet", dotted(column.title, `trial ${trial.trial}`))),
    button("Previous item", "k", "↑", () => moveAlong(-1, inspected(columns))),
    button("Next item", "j", "↓", () => moveAlong(1, inspected(columns))),
    button("Close", "Esc", "✕", () => go(CLOSED)),
  );
}

/** The call with this id or, if the record does not tell which it was, all that it could be. */
function callsBehind(trial, id, role, title) {
  const calls = trial.calls.filter((call) =>
    id ? call.id === id : call.phase === "play" && call.role === role,
  );
  return calls.length > 0 && section(id ? title : `The trial's ${role} calls`, callList(calls));
}

// The full form of each kind of item: a title, then the body. `whole` fetches the trial's texts.
const VIEWS = {
  guidance: async (trial) => ["Guidance", guidanceInFull(trial)],

  async step(trial, number, whole) {
    const step = (await whole()).steps[number];
    const seen = [picture(trial, number), verbatim(step.observation)];
    if (!number)
      return ["Reset", section("Task", verbatim(trial.task)), section("Observation", seen)];
    return [
      `Step ${number} of ${trial.steps.length - 1}`,
      step.thought && section("Thought", h("p.prose", step.thought)),
      section(["Action ", flaw(step)], step.action && verbatim(step.action)),
      section(step.sent ? "Observation" : "What the Actor was told", seen),
      callsBehind(trial, step.call, "actor", "The call that chose it"),
    ];
  },

  async verdict(trial, number, whole) {
    const verdict = trial.verdicts[number - 1];
    return [
      `Verdict after step ${verdict.step}`,
      h("p", verdictBadge(verdict), " ", h("span.quiet", `In the end: ${trial.told}`)),
      section("Evidence", verbatim(verdict.evidence)),
      callsBehind(
        trial,
        (await whole()).verdictCalls[number - 1],
        "verifier",
        "What the verifier was given",
      ),
    ];
  },

  calls: async (trial) => [
    trial.ending ? "Ending and calls" : "Calls so far",
    trial.ending &&
      h(
        "p",
        trial.told,
        " ",
        h("span.quiet", dotted(count(trial.turns, "turn"), `${trial.seconds.toFixed(1)} s`)),
      ),
    trial.error && section("Exception", verbatim(trial.error)),
    section(count(trial.calls.length, "call"), callList(trial.calls)),
  ],
};
