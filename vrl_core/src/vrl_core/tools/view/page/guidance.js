// Draws the guidance before a trial, in short for its card and in full for the inspector.

import { callList, section, verbatim } from "./calls.js";
import { h } from "./dom.js";
import { count } from "./words.js";

const GLANCED_LINES = 4;
const EXPOSURES = {
  none: { label: "No guidance", meaning: "The update offered no advice, so the Actor saw none." },
  given: { label: "Guidance", meaning: "The Actor saw the update's advice as it was." },
  recalled: {
    label: "Recalled",
    meaning: "The memory recalled this for the case. It joins every trial's guidance.",
  },
  forgotten: { label: "Nothing recalled", meaning: "The memory recalled nothing for this case." },
  withheld: {
    label: "Guidance withheld",
    meaning: "The update had advice, and the scheduler let the Actor see none of it.",
  },
  altered: {
    label: "Guidance altered",
    meaning: "The scheduler gave the Actor something other than the update's advice.",
  },
};
const STYLED_AS = { recalled: "given", forgotten: "none" };

const marked = (changes, wanted) =>
  changes.filter(([mark, line]) => mark === wanted && line.trim());

/** Sum up how a text changed, as "new", "unchanged" or "+2 −1 lines". */
function summaryOf(changes) {
  const [added, removed, kept] = ["added", "removed", "kept"].map(
    (mark) => marked(changes, mark).length,
  );
  if (!added && !removed) return kept ? "unchanged" : "";
  if (!removed && !kept) return "new";
  return (
    [added && `+${added}`, removed && `−${removed}`].filter(Boolean).join(" ") +
    (added + removed > 1 ? " lines" : " line")
  );
}

/** What the Actor saw that it had not seen in the trial before. */
export function guidanceGlance(briefing) {
  const { exposure, outline, unusable, error, seenChanges } = briefing;
  const change = ["given", "altered"].includes(exposure) && summaryOf(seenChanges);
  const news = marked(seenChanges, "added").slice(0, GLANCED_LINES);
  return h(
    `div.${STYLED_AS[exposure] ?? exposure}`,
    h(
      "p",
      h("span.label", EXPOSURES[exposure].label),
      " ",
      change && h("span.tag", change),
      " ",
      unusable.length > 0 && h("span.tag.warn", `${unusable.length} unusable`),
      " ",
      (error || briefing.lesson?.error) && h("span.tag.warn", "raised an exception"),
    ),
    outline && exposure === "given" ? tree([outline]) : lines(news),
  );
}

export function guidanceInFull(trial) {
  const { exposure, outline, unusable, error, advice, guidance } = trial.briefing;
  const { changes, seenChanges } = trial.briefing;
  const calls = trial.calls.filter(({ phase }) => phase === "memory");
  const reasons = unusableCalls(trial.briefing, calls);
  const made =
    calls.length > 0 &&
    section(`${count(calls.length, "call")} before the trial`, callList(calls, reasons));
  const changedAlike = JSON.stringify(changes) === JSON.stringify(seenChanges);
  return [
    h("p", EXPOSURES[exposure].meaning),
    error && section("Exception", verbatim(error)),
    unusable.length > reasons.size &&
      section("Replies that could not be used", verbatim(unusable.join("\n"))),
    unusable.length > 0 && made,
    outline && section("Outline", tree([outline])),
    !changedAlike && guidance && difference("How the guidance changed", seenChanges),
    difference("How the advice changed", changes),
    guidance && section("What the Actor saw", verbatim(guidance)),
    advice && advice !== guidance && section("What the update advised", verbatim(advice)),
    unusable.length === 0 && made,
    learning(trial),
  ];
}

function difference(title, changes) {
  const change = summaryOf(changes);
  return change.includes("line") && section(`${title}: ${change}`, lines(changes));
}

/**
 * By call id, why its reply was unusable. A run records the reasons and not their calls, so they
 * are matched only if each call has one, or if the update gave up and left its advice as it was.
 */
function unusableCalls({ unusable, changes }, calls) {
  const gaveUp = unusable.length === 1 && changes.every(([mark]) => mark === "kept");
  const blamed = gaveUp ? calls.slice(-1) : calls;
  if (blamed.length !== unusable.length) return new Map();
  return new Map(blamed.map(({ id }, index) => [id, unusable[index]]));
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
