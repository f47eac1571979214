import { ask } from "./server.js";

/** Like `ask`, but it keeps its last answer until the parameters or the `version` change. */
export function cachedAsk(name) {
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
