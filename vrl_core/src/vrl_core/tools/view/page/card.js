// One trial at a glance. Each of its items opens in the inspector.

import { link } from "./address.js";
import { fill, h } from "./dom.js";
import { guidanceGlance } from "./guidance.js";
import { picture } from "./pictures.js";
import { count, dotted, spending, verdictWords } from "./words.js";

const [OPENING, CLOSING, FOLDED_AT_LEAST] = [6, 3, 4];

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

export const placeOf = (trial, at) => `${trial.arm} ${trial.trial} ${at}`;

export function trialCard(label, trial) {
  function item(at) {
    const [kind, number] = at.split("-");
    const address = { in: label, trial: trial.trial, at };
    const element = link(`item.${kind}`, address, GLANCES[kind](trial, +number));
    return Object.assign(element, { address, place: placeOf(trial, at) });
  }
  const names = itemsOf(trial).filter((at) => at.includes("-"));
  const long = names.length >= OPENING + FOLDED_AT_LEAST + CLOSING;
  const middle = long && fold(trial, names.splice(OPENING, names.length - OPENING - CLOSING), item);
  const items = names.map(item).toSpliced(OPENING, 0, middle);
  const standing = trial.ending ? (trial.ending === "success" ? "s" : "f") : "w";
  return h(
    "article.trial",
    trial.briefing && item("guidance"),
    h(`div.card.${standing}`, items, item("calls")),
  );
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
    const [standing, words] = verdictWords(verdict);
    return [
      h("p", h("span.label", "Verifier"), " ", h(`b.badge.${standing}`, words)),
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

export function flaw({ sent, valid }) {
  if (sent === false) return h("span.tag.warn", "no usable action");
  return valid === false && h("span.tag.warn", "rejected");
}
