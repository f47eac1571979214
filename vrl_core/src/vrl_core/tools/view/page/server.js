// Asks the server. An error's message is fit to show. A saved viewer has folder.js instead.

import { changed } from "./address.js";

const retries = new Set();
let answering; // the id of the server that last answered, or null while none does

export const live = true;

/** Call `retry` once, when the server is back or another has taken its place. */
export function afterRestart(retry) {
  retries.add(retry);
}

const url = (name, parameters = {}) => `api/${name}?${changed(new URLSearchParams(), parameters)}`;

async function request(name, parameters) {
  const response = await fetch(url(name, parameters)).catch(() => {
    answering = null;
    throw new Error("The viewer has stopped. This page carries on when `vrl view` runs again.");
  });
  const id = response.headers.get("Viewer-Id");
  if (id !== answering) {
    answering = id;
    const waiting = [...retries];
    retries.clear();
    for (const retry of waiting) retry();
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const ask = async (name, parameters) => (await request(name, parameters)).json();

/** With `check`, it fails with the reason if there is no such picture. */
export async function pictureSource(parameters, { check = false } = {}) {
  if (check) await request("picture", parameters);
  return url("picture", parameters);
}
