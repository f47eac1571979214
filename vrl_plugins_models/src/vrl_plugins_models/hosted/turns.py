"""What the three APIs share in writing and reading a turn of a conversation."""

import base64
import json
from typing import Any

import attrs

from vrl_core import Message, Request, Tool


def pack_continuation(api: str, state: Any) -> str | None:
    """Return the `Reply.continuation` that holds what `api` wants back with this turn."""
    return json.dumps({api: state}) if state else None


def unpack_continuation(api: str, message: Message) -> Any:
    """Return what `pack_continuation` was given, or None if the turn came from another API."""
    try:
        return json.loads(message.continuation or "{}").get(api)
    except (ValueError, AttributeError):
        return None


def arguments_text(arguments: Any) -> str:
    """Return a tool call's arguments as text. Some servers send them parsed, or not at all."""
    if isinstance(arguments, str) and arguments.strip():
        return arguments
    return json.dumps(arguments or {}, ensure_ascii=False)


def arguments_object(text: str) -> dict[str, Any]:
    """Return a past call's arguments as an object, since servers refuse a history with others."""
    try:
        arguments = json.loads(text)
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"invalid_json": text}


def parameters_of(tool: Tool) -> dict[str, Any]:
    """Return the tool's schema, with the type that every API requires it to state."""
    return {"type": "object", "properties": {}, **tool.parameters}


def function_of(tool: Tool) -> dict[str, Any]:
    """Describe a tool as both of OpenAI's APIs do."""
    return {"name": tool.name, "description": tool.description, "parameters": parameters_of(tool)}


def image_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def asking_for_json(request: Request) -> Request:
    """Return the request with its output format put into words, in the system prompt."""
    assert request.output_format
    wish = "Reply with one JSON object and nothing else."
    if request.output_format.schema:
        wish += f" Its schema is {json.dumps(dict(request.output_format.schema))}"
    first, *rest = request.messages
    if first.role == "system":
        opening = [attrs.evolve(first, content=f"{first.content}\n\n{wish}")]
    else:
        opening = [Message("system", wish), first]
    return attrs.evolve(request, messages=(*opening, *rest))
