// A step's picture: the one that the run stored, or on request one made by replay.

import { here, pair } from "./address.js";
import { url } from "./api.js";
import { $, h, say } from "./dom.js";

let occasion, asked;

export const replaying = () => here().has("pictures");

export function picture(trial, step) {
  const stored = trial.pictures.length > 0;
  if (stored ? !trial.pictures.includes(step) : !replaying()) return null;
  const src = url("picture", { ...pair(), arm: trial.arm, trial: trial.trial, step });
  const alt = `Trial ${trial.trial} after step ${step}`;
  const figure = h(
    "figure.loading",
    h("img", {
      loading: "lazy",
      alt,
      onload: () => figure.classList.remove("loading"),
      onerror,
      src,
    }),
    h(
      "figcaption.quiet",
      stored ? "Stored with the trial" : "Made by replay; the Actor did not see it",
    ),
  );
  const made = occasion;
  async function onerror() {
    figure.remove();
    if (asked || made !== occasion) return;
    asked = true;
    const response = await fetch(src).catch(() => null);
    const why = response?.ok === false ? await response.text() : "A picture could not be shown.";
    if (made === occasion) say($("unpictured"), why);
  }
  return figure;
}

/** Why pictures are missing is said once for each occasion, not at every step. */
export function forgetProblems(newOccasion) {
  if (newOccasion === occasion) return;
  [occasion, asked] = [newOccasion, false];
  say($("unpictured"), "");
}
