// Puts outcomes and amounts into words. No outcome is shown by its colour alone.

import { h } from "./dom.js";
import { FAILED, SOLVED, UNFINISHED, WAITING } from "./standings.js";

const numbers = new Intl.NumberFormat("en");
export const number = (value) => numbers.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.flat().filter(Boolean).join(" · ");

/** Which repeat a pair is or, with a memory across tasks, where it stands in which stream. */
export function whichRepeat(study, repeat, position) {
  if (Number.isInteger(position)) return `stream ${repeat} · position ${position}`;
  return study.repeats > 1 && `repeat ${repeat}`;
}

const SIGNS = { [SOLVED]: "✓", [FAILED]: "✗", [UNFINISHED]: "!", [WAITING]: "…" };
const OUTCOMES = { [FAILED]: "never solved", [UNFINISHED]: "unfinished", [WAITING]: "not played" };

/** The sign of a standing, with the trial of the success if there was one. */
export function badge(standing, trial) {
  const sign = standing === SOLVED ? `${SIGNS[SOLVED]} ${trial}` : SIGNS[standing];
  return h(`b.badge.${standing}`, { role: "img", ariaLabel: outcome(standing, trial) }, sign);
}

export function outcome(standing, trial) {
  return standing === SOLVED ? `solved on trial ${trial}` : OUTCOMES[standing];
}

const twoDigits = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 2,
  maximumSignificantDigits: 2,
});
const dollars = (amount) => `$${amount < 0.1 ? twoDigits.format(amount) : amount.toFixed(2)}`;

/** Tokens and dollars of some calls. What is not known is never shown as zero. */
export function spending(calls) {
  if (!calls.length) return "";
  const total = (name) => calls.reduce((sum, call) => sum + call[name], 0);
  const about = calls.some((call) => call.estimated) ? "about " : "";
  const cost = calls.every((call) => call.cost_usd !== null) && total("cost_usd");
  return dotted(
    about + count(total("input_tokens") + total("output_tokens"), "token"),
    cost && about + dollars(cost),
  );
}

/** The badge for a verdict of the progress verifier. */
export function verdictBadge({ on_course }) {
  if (on_course === null) return h(`b.badge.${UNFINISHED}`, "? No verdict");
  if (on_course) return h(`b.badge.${SOLVED}`, "✓ On course");
  return h(`b.badge.${FAILED}`, "✗ Off course");
}
