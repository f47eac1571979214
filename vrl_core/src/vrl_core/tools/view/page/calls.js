// A model call, word for word. Its text is fetched when it is opened.

import { pair } from "./address.js";
import { fill, h } from "./dom.js";
import { afterRestart, ask } from "./server.js";
import { count, dotted, number, spending } from "./words.js";

const OPEN_MESSAGES = 3;
const OPEN_CHARS = 1000; // a longer message starts folded, so that the reply is in sight

export const section = (title, ...children) => h("section", h("h3", title), children);
export const verbatim = (text) => (text ? h("pre", text) : h("p.quiet", "Empty."));

/** Each call's element, by its id. A list that grows reuses them, so an open call stays open. */
export const callViews = new Map();

/** A lone call starts open, and so does one whose reply was unusable. */
export function callList(calls, reasons = new Map()) {
  for (const [index, call] of calls.entries()) {
    if (callViews.has(call.id)) continue;
    const name = calls.length > 1 ? `${index + 1}. ${call.role}` : call.role;
    const reason = reasons.get(call.id);
    callViews.set(call.id, callView(call, name, calls.length === 1 || Boolean(reason), reason));
  }
  return calls.map(({ id }) => callViews.get(id));
}

function callView(call, name, open, reason) {
  const body = h("div.exchange");
  const parameters = { ...pair(), id: call.id };
  async function load() {
    if (!view.open || body.querySelector(".message")) return;
    try {
      fill(body, exchangeView(call, await ask("call", parameters)));
    } catch (error) {
      fill(body, h("p.notice", error.message));
      afterRestart(load);
    }
  }
  const view = h(
    reason ? "details.call.unusable" : "details.call",
    { open, ontoggle: load },
    h(
      "summary",
      h("b", name),
      " ",
      h(
        "span.quiet",
        dotted(`model ${call.model}`, spending([call]), `${call.seconds.toFixed(1)} s`),
      ),
      " ",
      call.stop_reason !== "end" && h("span.tag.warn", call.stop_reason.replace("_", " ")),
      reason && h("p.raised", `Unusable: ${reason}`),
    ),
    body,
  );
  return view;
}

function exchangeView(call, { messages, choices, tools, reply, toolCalls, reasoning }) {
  const parts = [
    messages.map(({ role, content, image, tool_calls }, index) => {
      const prominent =
        index === messages.length - 1 || (messages.length <= OPEN_MESSAGES && role !== "system");
      const open = prominent && (content.length <= OPEN_CHARS || Boolean(image));
      const picture =
        image &&
        h("img", { src: `data:image/png;base64,${image}`, alt: "The picture in this message" });
      return message(role, withCalls(content, tool_calls), open, picture);
    }),
    choices && message("choices", choices.join("\n"), false),
    tools.length > 0 && message("tools", JSON.stringify(tools, null, 2), false),
    reasoning && message("reasoning", reasoning, false),
    message("reply", withCalls(reply, toolCalls), true),
  ]
    .flat()
    .filter(Boolean);
  parts.at(-1).classList.add("reply");
  const tokens = { in: "input", cached: "cached", out: "output", reasoning: "reasoning" };
  const used = Object.entries(tokens).map(
    ([word, name]) => call[`${name}_tokens`] && `${number(call[`${name}_tokens`])} ${word}`,
  );
  const copy = async ({ target }) => {
    await navigator.clipboard.writeText(
      JSON.stringify(messages, (_, value) => (isAbsent(value) ? undefined : value), 2),
    );
    target.textContent = "Copied";
  };
  return [
    h(
      "div.tools",
      h(
        "span.quiet",
        dotted(count(messages.length, "message"), used, call.estimated && "estimated"),
      ),
      h("button", { onclick: () => parts.forEach((part) => (part.open = true)) }, "Open all"),
      h("button", { onclick: copy }, "Copy prompt"),
    ),
    parts,
  ];
}

const isAbsent = (value) => value === null || (Array.isArray(value) && !value.length);

function withCalls(text, toolCalls) {
  const calls = toolCalls.map((call) => `${call.name}(${call.arguments})`);
  return [text, ...calls].filter(Boolean).join("\n");
}

function message(role, text, open, picture) {
  const summary = h("summary", h("span.label", role), " ", h("span.opening", text.slice(0, 160)));
  return h("details.message", { open }, summary, verbatim(text), picture);
}
