"""The wire format of OpenAI's Chat Completions API."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from vrl_core import Message, OutputFormat, Reply, Request, ToolCall
from vrl_plugins_models.hosted import turns
from vrl_plugins_models.hosted.faults import Rejection
from vrl_plugins_models.hosted.usage import openai_usage

PATH = "/chat/completions"

_REASONING_FIELDS = (
    "reasoning_content",  # DeepSeek, Z.ai, llama.cpp
    "reasoning",  # vLLM, Ollama
    "reasoning_details",  # OpenRouter
    "extra_content",  # Gemini's thought signatures
)
"""Servers want these fields of a reply sent back with it, in a conversation with tools."""


def write(request: Request) -> dict[str, Any]:
    """Return the fields that hold the prompt, the tools and the output format."""
    body: dict[str, Any] = {"messages": _messages(request.messages)}
    if request.tools:
        body["tools"] = []
        for tool in request.tools:
            strict = {"strict": True} if tool.strict else {}
            body["tools"].append({"type": "function", "function": turns.function_of(tool) | strict})
        if request.tool_choice in ("required", "none"):
            body["tool_choice"] = request.tool_choice
        elif request.tool_choice != "auto":
            body["tool_choice"] = {"type": "function", "function": {"name": request.tool_choice}}
    if request.output_format:
        body["response_format"] = _response_format(request.output_format)
    return body


def _response_format(wanted: OutputFormat) -> dict[str, Any]:
    if wanted.schema is None:
        return {"type": "json_object"}
    schema = {"name": wanted.name, "schema": dict(wanted.schema), "strict": wanted.strict}
    return {"type": "json_schema", "json_schema": schema}


def _messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    written = []
    for role, group in groupby(messages, key=lambda message: message.role):
        if role != "tool":
            written += [_turn(message) for message in group]
            continue
        # A tool's result holds text alone, so its picture follows the last of the results.
        pictures = []
        for result in group:
            written.append(
                {"role": "tool", "tool_call_id": result.tool_call_id, "content": result.content}
            )
            if result.image is not None:
                pictures.append(_picture(result.image))
        if pictures:
            written.append({"role": "user", "content": pictures})
    return written


def _turn(message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.image is not None:
        text = [{"type": "text", "text": message.content}] if message.content else []
        turn["content"] = [*text, _picture(message.image)]
    state = turns.unpack_continuation("chat", message) if message.continuation else None
    if message.tool_calls:
        turn["content"] = turn["content"] or None
        turn["tool_calls"] = [_past_call(call) for call in message.tool_calls]
    if state:
        turn |= state["message"]
        for call, signature in zip(turn.get("tool_calls", ()), state["calls"], strict=False):
            call.update(signature)
    return turn


def _past_call(call: ToolCall) -> dict[str, Any]:
    arguments = turns.arguments_object(call.arguments)
    text = json.dumps(arguments) if "invalid_json" in arguments else call.arguments
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": text}}


def _picture(png: bytes) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": turns.image_url(png)}}


def read(answer: dict[str, Any]) -> tuple[Reply, object]:
    """Return the reply, and the server's word for why it ended."""
    choice = answer["choices"][0]
    if choice.get("error"):  # OpenRouter
        raise Rejection.read(200, choice, {})
    message = choice.get("message") or {}
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    calls = message.get("tool_calls") or ()
    reply = Reply(
        text,
        openai_usage(answer.get("usage"), "prompt_tokens", "completion_tokens"),
        "end",
        reasoning if isinstance(reasoning, str) else "",
        tuple(map(_tool_call, calls)),
        _continuation(message, calls),
    )
    return reply, "refusal" if message.get("refusal") else choice.get("finish_reason")


def _tool_call(call: dict[str, Any]) -> ToolCall:
    function = call["function"]
    arguments = turns.arguments_text(function.get("arguments"))
    return ToolCall(str(call.get("id") or ""), function["name"], arguments)


def _continuation(message: dict[str, Any], calls: Sequence[dict[str, Any]]) -> str | None:
    def reasoning_of(part: dict[str, Any]) -> dict[str, Any]:
        return {name: part[name] for name in _REASONING_FIELDS if part.get(name) is not None}

    of_message, of_calls = reasoning_of(message), [reasoning_of(call) for call in calls]
    if not of_message and not any(of_calls):
        return None
    return turns.pack_continuation("chat", {"message": of_message, "calls": of_calls})
