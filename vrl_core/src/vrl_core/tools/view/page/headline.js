// The report's first sentence, above the grid. The report on a large run takes seconds, so it is
// asked for once the grid is drawn, and nothing waits for it.

import { $, setText } from "./dom.js";
import { ask } from "./server.js";

let wanted = null; // the stamp of the run as the grid shows it
let busy = false;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function drawHeadline(study) {
  if (wanted === study.stamp) return;
  wanted = study.stamp;
  if (busy) return;
  busy = true;
  let asked;
  do {
    asked = wanted;
    const began = performance.now();
    // A run with no report yet has no headline, and the grid tells of any other failure.
    show(await ask("headline").catch(() => null));
    // A large run is asked less often, so that watching it does not slow it down.
    await pause(10 * (performance.now() - began));
  } while (asked !== wanted);
  busy = false;
}

function show(answer) {
  $("headline").hidden = answer === null;
  if (answer === null) return;
  const { headline, warnings } = answer;
  $("verdict").classList.remove("quiet");
  setText($("verdict"), headline);
  setText($("warnings"), warnings ? `${warnings} warning${warnings === 1 ? "" : "s"}` : "");
}
