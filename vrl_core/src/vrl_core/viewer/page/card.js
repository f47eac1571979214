// One trial at a glance. Each of its items opens in the inspector.

import { link } from "./address.js";
import { h } from "./dom.js";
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

export function trialCard(label, trial) {
  const items = itemsOf(trial).map((at) => {
    const [kind, number] = at.split("-");
    const item = link(
      `item.${kind}`,
      { in: label, trial: trial.trial, at },
      GLANCES[kind](trial, +number),
    );
    return Object.assign(item, { place: `${trial.arm} ${trial.trial} ${at}` });
  });
  const calls = items.pop();
  const guidance = trial.briefing && items.shift();
  if (items.length >= OPENING + FOLDED_AT_LEAST + CLOSING) {
    const middle = items.splice(OPENING, items.length - OPENING - CLOSING);
    const steps = middle.filter((item) => item.matches(".step")).length;
    const verdicts = middle.length - steps;
    const summary = dotted(count(steps, "more step"), verdicts && count(verdicts, "verdict"));
    items.splice(OPENING, 0, h("details.fold", h("summary", summary), middle));
  }
  const standing = trial.ending ? (trial.ending === "success" ? "s" : "f") : "w";
  return h("article.trial", guidance, h(`div.card.${standing}`, items, calls));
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
