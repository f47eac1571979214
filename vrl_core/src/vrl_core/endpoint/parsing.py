"""Reads the parts that requests to Chat Completions and to Responses have in common."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from vrl_core.contract.calls import Message, OutputFormat, Request, Tool
from vrl_core.endpoint.service import Refusal, Unsupported

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]

DEFAULT_MAX_TOKENS = 4096
MOST_TOKENS = 10_000_000
_PNG = "data:image/png;base64,"
_ROLES: Mapping[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}


def as_text(value: object) -> str:
    """Return a field of a request that has to be a string."""
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not {value!r:.40}")
    return value


def refuse_options(body: Json, *names: str) -> None:
    """Refuse options whose effect a client would count on, rather than ignore them."""
    for name in names:
        if body.get(name):
            raise Unsupported(f"the option `{name}` is not supported. Leave it out.")


def messages_of(role: str, content: Any, tool_call_id: str | None = None) -> list[Message]:
    """Return the messages for one turn of a conversation.

    A `Message` holds one picture, so each further picture follows in a message of its own.
    """
    if content is None or isinstance(content, str):
        return [Message(_ROLES[role], content or "", tool_call_id=tool_call_id)]
    texts: list[str] = []
    images: list[bytes | None] = []
    for part in content:
        match part["type"]:
            case "text" | "input_text" | "output_text":
                texts.append(as_text(part["text"]))
            case "refusal":
                texts.append(as_text(part["refusal"]))
            case "image_url":
                images.append(_png(part["image_url"]["url"]))
            case "input_image":
                images.append(_png(part.get("image_url") or ""))
            case kind:
                raise Unsupported(f"content of type {kind!r} is not supported. Send text or a PNG.")
    first, *further_images = images or [None]
    turn = Message(_ROLES[role], "\n".join(texts), first, tool_call_id=tool_call_id)
    return [turn, *(Message("user", "", image) for image in further_images)]


def _png(url: str) -> bytes:
    if not url.startswith(_PNG):
        raise Unsupported(f"a picture has to be a PNG, in a URL that starts with {_PNG}")
    return base64.b64decode(url.removeprefix(_PNG))


def tools_of(body: Json) -> tuple[Tool, ...]:
    tools = []
    for tool in body.get("tools") or ():
        if tool["type"] != "function":
            raise Unsupported(f"the tool type {tool['type']!r} is not supported. Use a function.")
        function = tool.get("function", tool)  # Chat Completions nests what Responses does not.
        name, description = as_text(function["name"]), as_text(function.get("description") or "")
        parameters = dict(function.get("parameters") or {})
        tools.append(Tool(name, description, parameters, bool(function.get("strict"))))
    return tuple(tools)


def tool_choice_of(body: Json) -> str:
    choice = body.get("tool_choice") or "auto"
    if isinstance(choice, str):
        return choice
    if choice["type"] != "function":
        raise Unsupported(
            f"a tool_choice of type {choice['type']!r} is not supported. Name a function."
        )
    return as_text(choice.get("function", choice)["name"])


def output_format_of(output_format: Json | None) -> OutputFormat | None:
    if not output_format or output_format["type"] == "text":
        return None
    if output_format["type"] == "json_object":
        return OutputFormat()
    schema = output_format.get("json_schema", output_format)
    name = as_text(schema.get("name") or "reply")
    return OutputFormat(dict(schema["schema"]), name, bool(schema.get("strict")))


def request_of(
    body: Json, messages: Sequence[Message], limit: Any, output_format: Json | None
) -> Request:
    """Put a request together. What a provider would reject is rejected here, as the agent's error.

    Sampling options such as `temperature` are dropped, because the study's config sets them.
    """
    tools, choice = tools_of(body), tool_choice_of(body)
    if not messages:
        raise Refusal("the request has no messages.")
    if limit is not None and not (type(limit) is int and limit > 0):
        raise Refusal(f"the token limit has to be a positive whole number, not {limit!r:.40}.")
    if limit and limit > MOST_TOKENS:
        raise Unsupported(f"a token limit of over {MOST_TOKENS:,} is not supported. Lower it.")
    if choice not in ("auto", "required", "none", *(tool.name for tool in tools)):
        raise Refusal(f"tool_choice names {choice!r}, which is not among the tools.")
    _check_tool_results(messages)
    return Request(
        tuple(messages),
        limit or DEFAULT_MAX_TOKENS,
        tools=tools,
        tool_choice=choice if tools else "auto",
        output_format=output_format_of(output_format),
    )


def _check_tool_results(messages: Sequence[Message]) -> None:
    """Require that each tool call is followed by its result, and each result follows its call."""
    awaited: list[str | None] = []
    for message in [*messages, Message("user", "")]:  # The last one stands for the end.
        if message.role == "tool":
            if message.tool_call_id not in awaited:
                raise Refusal(f"the tool result {message.tool_call_id!r} follows no such call.")
            awaited.remove(message.tool_call_id)
        elif awaited:
            raise Refusal(f"the tool call {awaited[0]!r} is not followed by its result.")
        else:
            awaited = [call.id for call in message.tool_calls]
