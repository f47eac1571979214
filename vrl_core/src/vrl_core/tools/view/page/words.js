// How outcomes and amounts are put. A sign always goes with a colour.

import { h } from "./dom.js";

const numbers = new Intl.NumberFormat("en");
export const number = (value) => numbers.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.flat().filter(Boolean).join(" · ");

/** Which repeat a pair is or, with a memory across tasks, where it stands in which stream. */
export function whichRepeat(study, repeat, position) {
  if (Number.isInteger(position)) return `stream ${repeat} · position ${position}`;
  return study.repeats > 1 && `repeat ${repeat}`;
}

/** A standing is s (solved), f (failed), u (unfinished) or w (waiting). */
export function badge(standing, trial) {
  const sign = { s: `✓ ${trial}`, f: "✗", u: "!", w: "…" }[standing];
  return h(`b.badge.${standing}`, { role: "img", ariaLabel: outcome(standing, trial) }, sign);
}

export function outcome(standing, trial) {
  return { s: `solved on trial ${trial}`, f: "never solved", u: "unfinished", w: "to come" }[
    standing
  ];
}

/** Tokens and dollars of some calls. What is not known is never shown as zero. */
export function spending(calls) {
  if (!calls.length) return "";
  const total = (name) => calls.reduce((sum, call) => sum + call[name], 0);
  const about = calls.some((call) => call.estimated) ? "about " : "";
  const cost = calls.every((call) => call.cost_usd !== null) && total("cost_usd");
  return dotted(
    about + count(total("input_tokens") + total("output_tokens"), "token"),
    cost && `${about}$${cost < 1 ? cost.toPrecision(2) : cost.toFixed(2)}`,
  );
}

export function verdictWords({ on_course }) {
  if (on_course === null) return ["u", "? No verdict"];
  return on_course ? ["s", "✓ On course"] : ["f", "✗ Off course"];
}
