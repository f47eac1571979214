// Asks the server. An error's message is fit to show.

import { changed } from "./address.js";

export const url = (name, parameters = {}) =>
  `api/${name}?${changed(new URLSearchParams(), parameters)}`;

export async function ask(name, parameters) {
  const response = await fetch(url(name, parameters)).catch(() => {
    throw new Error("The viewer has stopped. This page carries on when `vrl view` runs again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Like `ask`, but it keeps its last answer until the parameters or the `version` change. */
export function remembering(name) {
  let key, answer;
  return (parameters, version) => {
    const wanted = JSON.stringify([parameters, version]);
    if (key !== wanted) {
      key = wanted;
      answer = ask(name, parameters);
      answer.catch(() => key === wanted && (key = null));
    }
    return answer;
  };
}
