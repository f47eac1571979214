// A model call, word for word. Its text is fetched when it is opened.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { count, dotted, number, spending } from "./words.js";

const OPEN_MESSAGES = 3;

export const section = (title, ...children) => h("section", h("h3", title), children);
export const verbatim = (text) => (text ? h("pre", text) : h("p.quiet", "Empty."));

/** By id. A list that grows during a run reuses them, so that an open call stays open. */
export const callViews = new Map();

/** A lone call starts open. */
export function callList(calls) {
  for (const call of calls) {
    if (!callViews.has(call.id)) callViews.set(call.id, callView(call, calls.length === 1));
  }
  return calls.map(({ id }) => callViews.get(id));
}

function callView(call, open) {
  const body = h("div.exchange");
  async function ontoggle({ target }) {
    if (!target.open || body.querySelector(".message")) return;
    const shown = (exchange) => exchangeView(call, exchange);
    fill(
      body,
      await ask("call", { id: call.id }).then(shown, (error) => h("p.notice", error.message)),
    );
  }
  return h(
    "details.call",
    { open, ontoggle },
    h(
      "summary",
      h("b", call.role),
      " ",
      h(
        "span.quiet",
        dotted(`model ${call.model}`, spending([call]), `${call.seconds.toFixed(1)} s`),
      ),
      " ",
      call.stop_reason !== "end" && h("span.tag.warn", call.stop_reason.replace("_", " ")),
    ),
    body,
  );
}

function exchangeView(call, { messages, choices, tools, reply, toolCalls, reasoning }) {
  const parts = [
    messages.map(({ role, content, image, tool_calls }, index) => {
      const open =
        index === messages.length - 1 || (messages.length <= OPEN_MESSAGES && role !== "system");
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
