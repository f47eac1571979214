"""Replies for a rehearsal, in whichever form a request asks for."""

import json
from collections.abc import Mapping
from typing import Any

from vrl_core.contract.calls import Reply, Request, ToolCall, Usage

_MOST_NESTING = 6
_SIMPLEST = {"integer": 1, "number": 1, "boolean": True, "null": None}


def made_up_reply(request: Request, text: str, action: str | None) -> Reply:
    """Say `text`. An Actor, which is given an `action`, calls its tools in turn with it."""
    usage = Usage(10, 10)
    has_called = request.messages[-1].role == "tool"
    if request.tools and request.tool_choice != "none" and (action or not has_called):
        turn = sum(len(message.tool_calls) for message in request.messages)
        tools = [each for each in request.tools if each.name == request.tool_choice]
        tool = tools[0] if tools else request.tools[turn % len(request.tools)]
        arguments = _instance(tool.parameters, action or text)
        return Reply("", usage, tool_calls=(ToolCall(f"call_{turn}", tool.name, arguments),))
    if request.output_format:
        return Reply(_instance(request.output_format.schema or {}, action or text), usage)
    return Reply(text, usage)


def _instance(root: Mapping[str, Any], text: str) -> str:
    """Return a small JSON object that fits the schema `root`, with `text` for each string."""

    def value(schema: Any, depth: int) -> Any:
        if not isinstance(schema, Mapping) or depth > _MOST_NESTING:
            return None
        if reference := schema.get("$ref"):
            return value(root.get("$defs", {}).get(reference.rpartition("/")[2]), depth + 1)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return value(options[0], depth + 1)
        if "const" in schema or schema.get("enum"):
            return schema["const"] if "const" in schema else schema["enum"][0]
        kind = schema.get("type", "string" if depth else "object")
        if kind == "object":
            properties = schema.get("properties", {})
            return {name: value(each, depth + 1) for name, each in properties.items()}
        if kind == "array":
            return [value(schema.get("items", {}), depth + 1)]
        return _SIMPLEST.get(str(kind), text)

    return json.dumps(value(root, 0))
