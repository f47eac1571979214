// Draws one trial in short, as a card. Its items are its guidance, each step, each verdict of the
// verifier, and its ending. Each item opens in the inspector.

import { link } from "./address.js";
import { fill, h } from "./dom.js";
import { guidanceGlance } from "./guidance.js";
import { picture } from "./pictures.js";
import { FAILED, SOLVED, WAITING } from "./standings.js";
import { count, dotted, spending, verdictBadge } from "./words.js";

// A long trial shows its opening and its closing items, and folds those between them.
const OPENING = 6;
const CLOSING = 3;
const FOLDED_AT_LEAST = 4;

/** A trial's items in reading order, by the names that they have in the address. */
export function itemsOf(trial) {
  const verdicts = Map.groupBy(
    (trial.verdicts ?? []).keys(),
    (index) => trial.verdicts[index].step,
  );
  const steps = (trial.steps ?? []).flatMap((_, step) => [
    `step-${step}`,
    ...(verdicts.get(step) ?? []).map((index) => `verdict-${index + 1}`),
  ]);
  return [...(trial.briefing ? ["guidance"] : []), ...steps, "calls"];
}

/** A name for an item that is unique within its case. */
export const placeOf = (trial, at) => `${trial.arm} ${trial.trial} ${at}`;

export function trialCard(label, trial) {
  function item(at) {
    const [kind, number] = at.split("-");
    const address = { in: label, trial: trial.trial, at };
    const element = link(`item.${kind}`, address, GLANCES[kind](trial, +number));
    return Object.assign(element, { address, place: placeOf(trial, at) });
  }
  const names = itemsOf(trial).filter((at) => at !== "guidance" && at !== "calls");
  const isLong = names.length >= OPENING + FOLDED_AT_LEAST + CLOSING;
  const items = isLong
    ? [
        names.slice(0, OPENING).map(item),
        fold(trial, names.slice(OPENING, -CLOSING), item),
        names.slice(-CLOSING).map(item),
      ]
    : names.map(item);
  return h(
    "article.trial",
    trial.briefing && item("guidance"),
    h(`div.card.${standingOf(trial)}`, items, item("calls")),
  );
}

function standingOf({ ending }) {
  if (!ending) return WAITING;
  return ending === "success" ? SOLVED : FAILED;
}

/** The middle of a long trial. Its items are made when it is first opened. */
function fold(trial, names, item) {
  const steps = names.filter((at) => at.startsWith("step")).length;
  const verdicts = names.length - steps;
  const summary = dotted(count(steps, "more step"), verdicts && count(verdicts, "verdict"));
  const element = h(
    "details.fold",
    { ontoggle: () => element.open && unfold() },
    h("summary", summary),
  );
  function unfold() {
    if (element.children.length === 1)
      element.append(fill(new DocumentFragment(), names.map(item)));
    element.open = true;
  }
  return Object.assign(element, { unfold, places: names.map((at) => placeOf(trial, at)) });
}

// The short form of each kind of item.
const GLANCES = {
  guidance: (trial) => guidanceGlance(trial.briefing),

  step(trial, number) {
    const { action, thought, observation } = trial.steps[number];
    return [
      h("span.number", number),
      h(
        "div.said",
        thought && h("p.thought", thought),
        h(
          "p.action",
          number ? action && h("code", action) : h("span.quiet", "Reset"),
          " ",
          flaw(trial.steps[number]),
        ),
      ),
      h("p.observation", observation ?? h("i", "The observation is unchanged.")),
      picture(trial, number),
    ];
  },

  verdict(trial, number) {
    const verdict = trial.verdicts[number - 1];
    return [
      h("p", h("span.label", "Verifier"), " ", verdictBadge(verdict)),
      h("p.observation", verdict.evidence),
    ];
  },

  calls(trial) {
    const calls = dotted(count(trial.calls.length, "call"), spending(trial.calls));
    if (!trial.ending) return [h("b", "… Not finished"), h("p.quiet", `${calls} so far`)];
    const sign = trial.ending === "success" ? "✓" : "✗";
    return [
      h("b", `${sign} ${trial.told}`),
      trial.error && h("p.raised", lastLine(trial.error)),
      h(
        "p.quiet",
        dotted(
          trial.scores.map((score) => score.join(" ")),
          count(trial.steps.length - 1, "step"),
          calls,
        ),
      ),
    ];
  },
};

const lastLine = (text) => text.trimEnd().split("\n").at(-1);

/** A tag for a step that had no action, or whose action the environment rejected. */
export function flaw({ sent, valid }) {
  if (sent === false) return h("span.tag.warn", "no usable action");
  return valid === false && h("span.tag.warn", "rejected");
}
