// A step's picture: the one that the run stored, or on request one made by replay.

import { here, pair } from "./address.js";
import { $, h, setText } from "./dom.js";
import { afterRestart, live, pictureSource } from "./server.js";
import { keepingPlace } from "./sheet.js";

let offered = false;
let attempt = {}; // lasts until the case changes, or pictures are turned on or off

export const replaying = () => offered && here().has("pictures");

/** A replay takes a server and an environment that draws, and is no use beside stored pictures. */
export function offerPictures(data) {
  offered = live && data.replayable && !data.trials.some((trial) => trial.pictures?.length);
  $("pictures").hidden = !offered;
  $("pictures").ariaPressed = replaying();
  const name = JSON.stringify([pair(), replaying()]);
  if (name !== attempt.name) beginAttempt(name);
}

/** In each attempt, one picture is tried before the rest, and a problem is told only once. */
function beginAttempt(name) {
  attempt = { name, firstTry: null, explained: false };
  setText($("unpictured"), "");
}

export function picture(trial, step) {
  const stored = trial.pictures.length > 0;
  if (stored ? !trial.pictures.includes(step) : !replaying()) return null;
  const parameters = { ...pair(), arm: trial.arm, trial: trial.trial, step };
  const image = h("img", { loading: "lazy", alt: `Trial ${trial.trial} after step ${step}` });
  const origin = stored ? "Stored with the trial" : "Made by replay; the Actor did not see it";
  const figure = h("figure.loading", image, h("figcaption.quiet", origin));
  image.onload = () => figure.classList.remove("loading");

  async function load() {
    const own = attempt;
    image.onerror = () => fail(own, () => pictureSource(parameters, { check: true }));
    try {
      if (!stored) own.firstTry ??= pictureSource({ ...parameters, step: 0 }, { check: true });
      await own.firstTry;
      image.src = await pictureSource(parameters);
    } catch (error) {
      fail(own, () => Promise.reject(error));
    }
  }
  function fail(own, tryAgain) {
    hideSoon(figure);
    if (own !== attempt) return;
    afterRestart(() => {
      if (attempt === own) beginAttempt(own.name);
      if (!figure.isConnected) return;
      keepingPlace(() => (figure.hidden = false));
      load();
    });
    explain(tryAgain);
  }
  load();
  return figure;
}

async function explain(tryAgain) {
  const own = attempt;
  if (own.explained) return;
  own.explained = true;
  const why = await tryAgain().then(
    () => "A picture could not be shown.",
    (error) => error.message,
  );
  if (own === attempt) keepingPlace(() => setText($("unpictured"), why));
}

const failed = [];

/** Pictures fail by the dozen, and are hidden together so that the page is laid out once. */
function hideSoon(figure) {
  if (failed.push(figure) > 1) return;
  setTimeout(keepingPlace, 0, () => {
    for (const each of failed.splice(0)) each.hidden = true;
  });
}
