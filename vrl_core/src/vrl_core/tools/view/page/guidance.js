// What crossed the reset before a trial: at a glance, and in full.

import { callList, section, verbatim } from "./calls.js";
import { h } from "./dom.js";
import { count } from "./words.js";

const GLANCED_LINES = 4;
const EXPOSURES = {
  none: ["No guidance", "The update offered no advice, so the Actor saw none."],
  given: ["Guidance", "The Actor saw the update's advice as it was."],
  recalled: ["Recalled", "The memory recalled this for the case. It joins every trial's guidance."],
  forgotten: ["Nothing recalled", "The memory recalled nothing for this case."],
  withheld: [
    "Guidance withheld",
    "The update had advice, and the scheduler let the Actor see none of it.",
  ],
  altered: [
    "Guidance altered",
    "The scheduler gave the Actor something other than the update's advice.",
  ],
};
const STYLED_AS = { recalled: "given", forgotten: "none" };

const marked = (briefing, mark) =>
  briefing.changes.filter((line) => line[0] === mark && line[1].trim());

function novelty(briefing) {
  const [added, removed, kept] = ["added", "removed", "kept"].map(
    (mark) => marked(briefing, mark).length,
  );
  if (!added && !removed) return kept ? "unchanged" : "";
  if (!removed && !kept) return "new";
  return (
    [added && `+${added}`, removed && `−${removed}`].filter(Boolean).join(" ") +
    (added + removed > 1 ? " lines" : " line")
  );
}

export function guidanceGlance(briefing) {
  const { exposure, outline, unusable, error } = briefing;
  const change = exposure !== "recalled" && novelty(briefing);
  const altered = exposure === "altered";
  const news = altered ? [["kept", briefing.guidance]] : marked(briefing, "added");
  return h(
    `div.${STYLED_AS[exposure] ?? exposure}`,
    h(
      "p",
      h("span.label", EXPOSURES[exposure][0]),
      " ",
      change && h("span.tag", change),
      " ",
      unusable.length > 0 && h("span.tag.warn", `${unusable.length} unusable`),
      " ",
      (error || briefing.lesson?.error) && h("span.tag.warn", "raised an exception"),
    ),
    outline && !altered ? tree([outline]) : lines(news.slice(0, GLANCED_LINES)),
  );
}

export function guidanceInFull(trial) {
  const { exposure, outline, unusable, error, advice, guidance, changes } = trial.briefing;
  const change = novelty(trial.briefing);
  const calls = trial.calls.filter(({ phase }) => phase === "memory");
  return [
    h("p", EXPOSURES[exposure][1]),
    error && section("Exception", verbatim(error)),
    unusable.length > 0 &&
      section("Replies that could not be used", verbatim(unusable.join("\n"))),
    outline && section("Outline", tree([outline])),
    change.includes("line") && section(`How the advice changed: ${change}`, lines(changes)),
    guidance && section("What the Actor saw", verbatim(guidance)),
    advice && advice !== guidance && section("What the update advised", verbatim(advice)),
    calls.length > 0 && section(`${count(calls.length, "call")} before the trial`, callList(calls)),
    learning(trial),
  ];
}

/** What followed the case: its judge and, after a window's last case, the memory's lesson. */
function learning({ briefing: { lesson }, calls }) {
  const own = calls.filter(({ phase }) => phase === "judge" || phase === "learn");
  const title = lesson ? `Learning, after ${count(lesson.cases, "case")}` : "Learning";
  return (
    (lesson || own.length > 0) &&
    section(
      title,
      lesson?.size > 0 && h("p", `The memory then held ${count(lesson.size, "character")}.`),
      lesson?.error && verbatim(lesson.error),
      lesson?.unusable.length > 0 && verbatim(`Unusable: ${lesson.unusable.join("; ")}`),
      callList(own),
    )
  );
}

function lines(changes) {
  const tags = { added: "ins", removed: "del", kept: "div" };
  return (
    changes.length > 0 &&
    h(
      "div.changes",
      changes.map(([mark, line]) => h(tags[mark], line || " ")),
    )
  );
}

function tree(nodes) {
  return h(
    "ul.tree",
    nodes.map(({ text, tag, children }) =>
      h(
        "li",
        h("p", tag && h("span.tag.strong", tag), " ", text),
        children.length > 0 && tree(children),
      ),
    ),
  );
}
