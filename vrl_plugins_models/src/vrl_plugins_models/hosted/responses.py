"""The wire format of OpenAI's Responses API, used with nothing stored at the provider."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from vrl_core import Message, OutputFormat, Reply, Request, ToolCall
from vrl_plugins_models.hosted import turns
from vrl_plugins_models.hosted.usage import openai_usage

PATH = "/responses"
LEAST_OUTPUT_LIMIT = 16

_MOVED_SETTINGS = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}


def is_needed_by(model: str) -> bool:
    """Tell whether one of OpenAI's models exists on this API alone."""
    from openai.types.shared import ResponsesModel

    named_by_sdk = get_args(get_args(ResponsesModel)[-1])
    return model in named_by_sdk or bool(re.search(r"-pro\b|codex|deep-research", model))


def translated(settings: dict[str, Any]) -> dict[str, Any]:
    """Rename the settings that this API spells otherwise, so that one config suits both APIs."""
    result = dict(settings)
    for old, (table, new) in _MOVED_SETTINGS.items():
        if old in result:
            result[table] = {new: result.pop(old), **result.get(table, {})}
    return result


def write(request: Request) -> dict[str, Any]:
    """Return the fields that hold the prompt, the tools and the output format."""
    items = [item for message in request.messages for item in _items(message)]
    body: dict[str, Any] = {"input": items, "store": False}
    if request.tools:
        body["include"] = ["reasoning.encrypted_content"]
        body["tools"] = [
            {"type": "function", **turns.function_of(tool), "strict": tool.strict}
            for tool in request.tools
        ]
        if request.tool_choice in ("required", "none"):
            body["tool_choice"] = request.tool_choice
        elif request.tool_choice != "auto":
            body["tool_choice"] = {"type": "function", "name": request.tool_choice}
    if request.output_format:
        body["text"] = {"format": _format(request.output_format)}
    return body


def _format(wanted: OutputFormat) -> dict[str, Any]:
    if wanted.schema is None:
        return {"type": "json_object"}
    schema = dict(wanted.schema)
    return {"type": "json_schema", "name": wanted.name, "schema": schema, "strict": wanted.strict}


def _items(message: Message) -> Iterator[dict[str, Any]]:
    content: str | list[dict[str, Any]] = message.content
    if message.image is not None:
        picture = {"type": "input_image", "image_url": turns.image_url(message.image)}
        content = [{"type": "input_text", "text": message.content}, picture]
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": content}
        return
    state = turns.unpack_continuation("responses", message) or {}
    yield from state.get("reasoning", ())
    if content or not message.tool_calls:
        phase = {"phase": state["phase"]} if "phase" in state else {}
        yield {"role": message.role, "content": content, **phase}
    for call in message.tool_calls:
        yield {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        }


def read(answer: dict[str, Any]) -> tuple[Reply, object]:
    """Return the reply, and the server's word for why it ended."""
    finish = (answer.get("incomplete_details") or {}).get("reason") or answer["status"]
    messages = [item for item in answer["output"] if item["type"] == "message"]
    thoughts = [item for item in answer["output"] if item["type"] == "reasoning"]
    calls = [item for item in answer["output"] if item["type"] == "function_call"]
    # Commentary on the way to a final answer is no part of that answer.
    messages = [item for item in messages if item.get("phase") == "final_answer"] or messages
    parts = [part for item in messages for part in item["content"]]
    refused = any(part["type"] == "refusal" for part in parts)
    thinking = [part for item in thoughts for part in item.get("content") or item["summary"]]
    reply = Reply(
        "\n".join(part["text"] for part in parts if part["type"] == "output_text"),
        openai_usage(answer.get("usage"), "input_tokens", "output_tokens"),
        "end",
        "\n\n".join(part["text"] for part in thinking),
        tuple(
            ToolCall(str(call["call_id"]), call["name"], turns.arguments_text(call["arguments"]))
            for call in calls
        ),
        _continuation(thoughts, messages),
    )
    return reply, "refusal" if refused else finish


def _continuation(thoughts: list[dict[str, Any]], messages: list[dict[str, Any]]) -> str | None:
    state: dict[str, Any] = {}
    # An item with nothing but its id refers to a stored response, and none is stored.
    if whole := [item for item in thoughts if item.get("encrypted_content") or item.get("content")]:
        state["reasoning"] = whole
    if messages and messages[-1].get("phase"):
        state["phase"] = messages[-1]["phase"]
    return turns.pack_continuation("responses", state)
