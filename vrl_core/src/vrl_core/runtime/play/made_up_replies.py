"""Replies for a rehearsal, in whichever form a request or a plugin asks for."""

import functools
import inspect
import json
import math
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any

from vrl_core.contract.calls import Reply, Request, ToolCall, Usage
from vrl_core.contract.vectors import Vector

DIMENSIONS = 384
MOST_NAMES = 60
_NAME = re.compile(r"[A-Za-z_]{2,30}")
_PATTERN_SYNTAX = re.compile(r"[\\(\[.*+?]")
_MOST_NESTING = 6
_SIMPLEST = {"integer": 1, "number": 1, "boolean": True, "null": None}


def made_up_reply(request: Request, text: str, action: str | None) -> Reply:
    """Return `text` as a reply: plain, as JSON or as a tool call, as the request asks.

    For an Actor, `action` is given. Its tools are then called in turn, with that action.
    """
    usage = Usage(10, 10)
    has_called = request.messages[-1].role == "tool"
    if request.tools and request.tool_choice != "none" and (action or not has_called):
        turn = sum(len(message.tool_calls) for message in request.messages)
        required = [tool for tool in request.tools if tool.name == request.tool_choice]
        tool = required[0] if required else request.tools[turn % len(request.tools)]
        arguments = _instance(tool.parameters, action or text)
        return Reply("", usage, tool_calls=(ToolCall(f"call_{turn}", tool.name, arguments),))
    if request.output_format:
        return Reply(_instance(request.output_format.schema or {}, action or text), usage)
    return Reply(text, usage)


def counted_words(text: str) -> Vector:
    """Return a stand-in for an embedding, by which texts are alike if they share words."""
    counts = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()) or [""]:
        counts[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = math.hypot(*counts)
    return tuple(count / length for count in counts)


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


def reply_shapes(cls: type[Any], prompt: str) -> Iterator[Callable[[str], Reply]]:
    """Yield a function for each shape of reply that a plugin may parse, such as JSON or tags.

    Each function takes the word of a made-up case. Its reply has a field for every name that the
    plugin's code or its prompt mentions.
    """
    names = list(dict.fromkeys([*_names_in_code(cls), *re.findall(r'["<](\w+)[">]', prompt)]))
    names = names[:MOST_NAMES]

    def fields(value: object) -> dict[str, object]:
        return dict.fromkeys(names, value)

    shapes: list[Callable[[str], str]] = [
        lambda lesson: json.dumps(fields(lesson)),
        lambda lesson: json.dumps(fields([lesson])),
        lambda lesson: json.dumps(fields([fields(lesson)])),
        lambda lesson: json.dumps([lesson]),
        lambda lesson: json.dumps([fields(lesson)]),
        lambda lesson: "\n".join(
            [f"- {lesson}", f"1. {lesson}"]
            + [f"{name}: {lesson}\n<{name}>{lesson}</{name}>" for name in names]
        ),
    ]
    shapes += [functools.partial("{} {}".format, start) for start in _expected_starts(cls)]
    for shape in shapes:

        def reply(word: str, shape: Callable[[str], str] = shape) -> Reply:
            return Reply(shape(f"Mind the {word}."), Usage(10, 10))

        yield reply


def _names_in_code(cls: type[Any]) -> Iterator[str]:
    """Yield the words in the short strings of a plugin's code."""
    for code in _code_of(cls):
        for text in _short_strings(code):
            yield from _NAME.findall(text)


def _expected_starts(cls: type[Any]) -> list[str]:
    """Return the texts, such as "Lesson:", with which a plugin may want a reply to begin."""
    starts = [
        _PATTERN_SYNTAX.split(text.removeprefix("^"))[0].strip()
        for code in _code_of(cls)
        if {"startswith", "match", "fullmatch"} & set(code.co_names)
        for text in _short_strings(code)
    ]
    return list(dict.fromkeys(filter(None, starts)))[:MOST_NAMES]


def _code_of(cls: type[Any]) -> list[CodeType]:
    """Return the code of the class's methods, its module's functions, and those within them."""
    members = [*vars(cls).values(), *vars(inspect.getmodule(cls) or cls).values()]
    functions = (each for each in members if inspect.isfunction(each))
    found = [each.__code__ for each in functions if each.__module__ == cls.__module__]
    for code in found:
        found.extend(each for each in code.co_consts if isinstance(each, CodeType))
    return found


def _short_strings(code: CodeType) -> list[str]:
    return [each for each in code.co_consts if isinstance(each, str) and len(each) < 60]
