"""The wire format of Anthropic's Messages API."""

import base64
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from vrl_core import Message, OutputFormat, Reply, Request, Tool, ToolCall
from vrl_plugins_models.hosted import turns
from vrl_plugins_models.hosted.usage import anthropic_usage

PATH = "/messages"

_THINKING = ("thinking", "redacted_thinking")
_TOOL_CHOICES = {"required": {"type": "any"}, "none": {"type": "none"}}


def write(request: Request, prompt_caching: bool) -> dict[str, Any]:
    """Return the fields that hold the prompt, the tools and the output format."""
    body: dict[str, Any] = {}
    if request.output_format:
        if schema := _enforceable_schema(request.output_format):
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        else:
            request = turns.asking_for_json(request)
    opening = takewhile(lambda message: message.role == "system", request.messages[:-1])
    system = [_text(message.content) for message in opening]
    if system:
        body["system"] = system
    body["messages"] = _turns(request.messages[len(system) :])
    # Writing to the cache costs extra, so a lone message, which nothing will extend, is not cached.
    if prompt_caching and len(request.messages) > 1:
        # The last two turns are marked, since an Actor may shorten an observation once it is past.
        history = [_last_lasting_block(turn) for turn in body["messages"][-2:]]
        for block in [*system[:1], *system[-1:], *history]:
            block["cache_control"] = {"type": "ephemeral"}
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
        if request.tool_choice != "auto":
            named = {"type": "tool", "name": request.tool_choice}
            body["tool_choice"] = _TOOL_CHOICES.get(request.tool_choice, named)
    return body


def _enforceable_schema(wanted: OutputFormat) -> dict[str, Any] | None:
    """Return the schema in the subset that the API enforces, if that keeps its meaning."""
    import anthropic

    if wanted.schema is None or _has_open_object(wanted.schema):
        return None
    try:
        return anthropic.transform_schema(dict(wanted.schema))
    except (ValueError, AssertionError):
        return None


def _has_open_object(schema: Any) -> bool:
    """Tell whether a schema has an object with keys of the model's own choosing."""
    if isinstance(schema, list):
        return any(map(_has_open_object, schema))
    if not isinstance(schema, Mapping):
        return False
    takes_any_key = schema.get("additionalProperties", "properties" not in schema)
    if schema.get("type") == "object" and takes_any_key:
        return True
    return any(map(_has_open_object, schema.values()))


def _tool(tool: Tool) -> dict[str, Any]:
    described = {"name": tool.name, "description": tool.description}
    strict = {"strict": True} if tool.strict else {}
    return {**described, "input_schema": turns.parameters_of(tool), **strict}


def _turns(messages: Sequence[Message]) -> list[dict[str, Any]]:
    written: list[dict[str, Any]] = []
    previous_role = None
    for message in messages:
        if message.role == previous_role == "tool":  # The results of one turn go together.
            written[-1]["content"] += _blocks(message)
        else:
            role = "assistant" if message.role == "assistant" else "user"
            written.append({"role": role, "content": _blocks(message)})
        previous_role = message.role
    return written


def _blocks(message: Message) -> list[dict[str, Any]]:
    blocks = []
    if message.content.strip() or not message.tool_calls:
        blocks.append(_text(message.content))
    if message.image is not None:
        data = base64.b64encode(message.image).decode()
        source = {"type": "base64", "media_type": "image/png", "data": data}
        blocks.append({"type": "image", "source": source})
    if message.role == "tool":
        call_id = _call_id(message.tool_call_id or "")
        return [{"type": "tool_result", "tool_use_id": call_id, "content": blocks}]
    for call in message.tool_calls:
        arguments = turns.arguments_object(call.arguments)
        blocks.append(
            {"type": "tool_use", "id": _call_id(call.id), "name": call.name, "input": arguments}
        )
    for position, thinking in turns.unpack_continuation("messages", message) or ():
        blocks.insert(min(position, len(blocks) - 1), thinking)
    return blocks


def _text(text: str) -> dict[str, Any]:
    # A blank block is refused, and an empty reply in the history must not stop the study.
    return {"type": "text", "text": text if text.strip() else "(empty)"}


def _call_id(given: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", given)


def _last_lasting_block(turn: dict[str, Any]) -> dict[str, Any]:
    """Return a turn's last block that later requests will repeat. Pictures are dropped."""
    blocks: list[dict[str, Any]] = turn["content"]
    return [block for block in blocks if block["type"] not in ("image", *_THINKING)][-1]


def read(answer: dict[str, Any]) -> tuple[Reply, object]:
    """Return the reply, and the server's word for why it ended."""
    blocks = answer["content"] or ()
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    reasoning = "".join(block["thinking"] for block in blocks if block["type"] == "thinking")
    calls = tuple(
        ToolCall(str(block["id"]), block["name"], turns.arguments_text(block["input"]))
        for block in blocks
        if block["type"] == "tool_use"
    )
    thinking = [(place, block) for place, block in enumerate(blocks) if block["type"] in _THINKING]
    reply = Reply(
        text,
        anthropic_usage(answer.get("usage")),
        "end",
        reasoning,
        calls,
        turns.pack_continuation("messages", thinking),
    )
    return reply, answer["stop_reason"] or "null"  # This API gives one for every whole reply.
