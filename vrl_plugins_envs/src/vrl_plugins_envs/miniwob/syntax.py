"""Actions as text: finding them in a model's reply, and checking one. Nothing here is executed."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping

import attrs

from vrl_core import suggest

MAX_TEXT = 1000
"""The longest XPath or typed text, in characters."""
MAX_ACTIONS = 1000
"""The most actions that are read from one reply, however its loops multiply."""

PAPER_ACTIONS = {
    "click_xpath": ("xpath",),
    "type": ("text",),
    "press": ("key",),
    "click_option": ("xpath",),
    "movemouse": ("xpath",),
}
ALL_ACTIONS = PAPER_ACTIONS | {
    "click_at": ("x", "y"),
    "move_to": ("x", "y"),
    "drag": ("x1", "y1", "x2", "y2"),
    "mouse_down": (),
    "mouse_up": (),
    "scroll": ("xpath", "pixels"),
    "wait": ("seconds",),
}
_TEXTS = {"xpath", "text", "key"}
_FARTHEST = 100_000

_NAME = rf"(?:agent\.)?({'|'.join(ALL_ACTIONS)})"
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
PATTERN = rf"""{_NAME}\((?:{_STRING}|[^"'()])*+\)"""
_CALL = re.compile(PATTERN, re.I)
_ROUGH_CALL = re.compile(rf"{_NAME}\((.*)\)", re.I | re.DOTALL)
_ENDS_CALL = re.compile(r"[`*]*+(?:\s*+(?:[;,#]|$)|[\s.])")
_DECORATION = re.compile(r"(?:[-*>`\s]|\d+[.)]|action(?: ?\d+)?\**:|await\b)*+", re.I)
_BETWEEN = re.compile(r"[`;,\s]*+")
_WRAPPED = re.compile(r"\(\r?\n[ \t]*+([\"'].*[\"']),?\r?\n[ \t]*\)")
_LOOP = re.compile(r"for\s+\w+\s+in\s+range\(\s*(?:(\d{1,18})\s*,\s*)?(\d{1,18})\s*\)\s*:")


class Refusal(Exception):
    """Why an action cannot be done, in words for the Actor."""


@attrs.frozen
class Action:
    name: str
    text: str = ""
    numbers: tuple[float, ...] = ()


def read(text: str) -> list[str]:
    """The calls that begin a line, and any that follow them on it, with loops unrolled."""
    blocks: list[tuple[int, int, list[str]]] = [(-1, 1, [])]  # indent, repeats, actions

    def close_loops(indent: int) -> None:
        while blocks[-1][0] >= indent:
            _, repeats, body = blocks.pop()
            actions = blocks[-1][2]
            room = MAX_ACTIONS - len(actions)
            if body and room > 0:
                actions += (body * min(repeats, room // len(body) + 1))[:room]

    for line in _WRAPPED.sub(r"(\1)", text).split("\n"):
        start = _skip(_DECORATION, line, 0)
        loop = _LOOP.match(line, start)
        calls = list(_calls(line, _skip(_BETWEEN, line, loop.end()) if loop else start))
        indent = len(line) - len(line.lstrip())
        if loop or calls:
            # A body that lost its indentation is taken to be the one line after the `for`.
            first_of_body = len(blocks) > 1 and not blocks[-1][2] and not loop
            if not first_of_body:
                close_loops(indent)
        if loop:
            blocks.append((indent, int(loop[2]) - int(loop[1] or 0), []))
        blocks[-1][2].extend(calls)
    close_loops(0)
    return blocks[0][2][:MAX_ACTIONS]


def parse(action: str, offered: Mapping[str, tuple[str, ...]]) -> Action:
    if len(action) > 8 * MAX_TEXT:
        raise Refusal(f"A text or an XPath may have at most {MAX_TEXT} characters.")
    call = re.fullmatch(r"(?:agent\.)?(\w+)\s*\((.*)\)", action.strip(), re.I | re.DOTALL)
    if not call:
        raise Refusal('That is not an action. Write one like click_xpath("//button").')
    name = call[1].lower()
    if name not in offered:
        raise Refusal(f"There is no action {name!r} here. {suggest(name, offered)}")
    wanted = offered[name]
    values = _literals(call[2])
    if values is None or len(values) != len(wanted) or not all(map(_fits, wanted, values)):
        usage = ", ".join(f'"{each}"' if each in _TEXTS else each for each in wanted)
        raise Refusal(f"Write it as {name}({usage}), with plain values and matching quotes.")
    text = "".join(value for value in values if isinstance(value, str))
    if len(text) > MAX_TEXT:
        raise Refusal(f"A text or an XPath may have at most {MAX_TEXT} characters.")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins \ud83d\ude00
    return Action(name, text, tuple(value for value in values if isinstance(value, int | float)))


def _calls(line: str, start: int) -> Iterator[str]:
    while True:
        call = _CALL.match(line, start)
        if not call or not _ENDS_CALL.match(line, call.end()):
            call = _ROUGH_CALL.match(line, start)  # bad quoting, which `parse` mends or explains
        if not call:
            return
        yield call[1].lower() + line[call.end(1) : call.end()]
        start = _skip(_BETWEEN, line, call.end())


def _skip(pattern: re.Pattern[str], line: str, start: int) -> int:
    match = pattern.match(line, start)
    return match.end() if match else start


def _literals(arguments: str) -> list[object] | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d
            call = ast.parse(f"f({arguments})", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            return None
        nodes: Iterable[ast.expr] = (*call.args, *(each.value for each in call.keywords))
        return [ast.literal_eval(node) for node in nodes]
    except SyntaxError:
        # As in '//a[text()='x']', where the inner quotes are the outer ones too.
        nested = re.fullmatch(r"""\s*(["'])(\(*/.*)\1\s*""", arguments)
        return [nested[2]] if nested else None
    except (ValueError, TypeError, RecursionError, MemoryError):
        return None


def _fits(parameter: str, value: object) -> bool:
    if parameter in _TEXTS:
        return isinstance(value, str)
    return isinstance(value, int | float) and abs(value) <= _FARTHEST
