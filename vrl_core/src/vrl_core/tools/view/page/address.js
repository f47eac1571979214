// What the page shows is kept in its address, after the #, by names that outlast a restart. In
// "#case=7&in=vex2&trial=2&at=step-1", `in` is a condition, and `at` is an item of that trial.

import { h } from "./dom.js";

// Changes to the address that close the inspector, leave the case, and clear the filters.
export const CLOSED = { in: null, trial: null, at: null };
export const NO_CASE = { ...CLOSED, case: null, repeat: null };
export const NO_FILTER = {
  search: null,
  stream: null,
  family: null,
  only: null,
  solved: null,
  unsolved: null,
};

/** The parameters in the present address. */
export const here = () => new URLSearchParams(location.hash.slice(1));

/** `changes` maps a name to a value, to a list of values, or to null to drop it. */
export function changed(parameters, changes) {
  for (const [name, values] of Object.entries(changes)) {
    const wanted = [values].flat().filter((value) => value !== null);
    if (wanted.length === 1) parameters.set(name, wanted[0]);
    else {
      parameters.delete(name);
      for (const value of wanted) parameters.append(name, value);
    }
  }
  return parameters;
}

const href = (changes) => `#${changed(here(), changes)}`.replaceAll("%2F", "/");

/** Correct the address, without drawing again or adding to the browser's history. */
export function amend(changes) {
  const wanted = href(changes);
  if (wanted !== href({})) history.replaceState(null, "", wanted);
}

/** Change the address and draw. Small moves `replace` it, so Back does not retrace each one. */
export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href(changes));
  dispatchEvent(new Event("hashchange"));
}

/** A real link, which can be copied or opened in a tab. */
export function link(classes, changes, ...children) {
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes, { replace: here().has("at") });
  }
  return h(`a.${classes}`, { href: href(changes), onclick, draggable: false }, children);
}

export const setting = () => ({
  environment: here().get("environment"),
  model: here().get("model"),
});

export const pair = () => ({
  ...setting(),
  case: here().get("case"),
  repeat: here().get("repeat") ?? "1",
});
