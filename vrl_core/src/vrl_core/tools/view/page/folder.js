// Takes the place of server.js in a saved viewer. saving.py wrote the answers that it reads.

import { h } from "./dom.js";

const KEPT_FILES = 8;
const files = new Map(); // by name, the most recently used last

export const live = false;

/** A folder does not restart, so there is never a reason to try again. */
export function afterRestart() {}

export async function ask(name, { show, ...parameters } = {}) {
  const { environment, model, case: id, repeat } = parameters;
  let file = "study";
  if (environment !== undefined) file = await lookUp(file, "file", { environment, model });
  if (id !== undefined) {
    file = await lookUp(file, "file", { environment, model, case: id, repeat });
    if (name !== "case") file += "-full";
  }
  return lookUp(file, name, parameters);
}

export const pictureSource = async (parameters) => `data/${await ask("picture", parameters)}`;

const keyOf = (name, parameters) =>
  JSON.stringify([name, Object.entries(parameters).map(String).sort()]);

async function lookUp(file, name, parameters) {
  const loading = files.get(file) ?? load(file);
  files.delete(file);
  files.set(file, loading);
  if (files.size > KEPT_FILES) files.delete(files.keys().next().value);
  const answer = (await loading).get(keyOf(name, parameters));
  if (answer !== undefined) return answer;
  if (name !== "file") throw new Error(`This setting has no such ${name}.`);
  const which = parameters.repeat === "1" ? "" : ` with a repeat ${parameters.repeat}`;
  throw new Error(`This setting has no case '${parameters.case}'${which}.`);
}

function load(file) {
  return new Promise((resolve, reject) => {
    const src = `data/${file}.js`;
    const missing = `The file ${src} is missing or damaged. Unpack or copy the whole folder.`;
    function finish() {
      script.remove();
      if (script.packed) resolve(unpack(script.packed));
      else reject(new Error(missing));
    }
    const script = h("script", { src, onload: finish, onerror: finish });
    document.head.append(script);
  });
}

/** A list or a table holds the places of earlier values. The last value lists the answers. */
function unpack(values) {
  for (const value of values) {
    if (value === null || typeof value !== "object") continue;
    for (const name of Object.keys(value)) value[name] = values[value[name]];
  }
  const answers = values.at(-1);
  return new Map(answers.map(([name, parameters, answer]) => [keyOf(name, parameters), answer]));
}
