"""One action as text, and how it is checked. Nothing here is executed."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping

import attrs

from vrl_core import suggest

MAX_TEXT = 1000
"""The longest XPath or typed text, in characters."""

# These give each action's parameters.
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
"""The parameters that are strings. The others are numbers."""
_LARGEST_NUMBER = 100_000
_TOO_LONG = f"A text or an XPath may have at most {MAX_TEXT} characters."

NAME = rf"(?:agent\.)?({'|'.join(ALL_ACTIONS)})"
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
PATTERN = rf"""{NAME}\((?:{_STRING}|[^"'()])*\)"""


class Refusal(Exception):
    """Why an action cannot be done, in words for the Actor."""


@attrs.frozen
class Action:
    name: str
    text: str = ""
    numbers: tuple[float, ...] = ()


def parse(action: str, offered: Mapping[str, tuple[str, ...]]) -> Action:
    """Return the action that a text spells, or raise `Refusal`."""
    if len(action) > 8 * MAX_TEXT:  # A character may be written as a long escape.
        raise Refusal(_TOO_LONG)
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
        raise Refusal(_TOO_LONG)
    # This joins the halves of a character that was written as in JSON, such as \ud83d\ude00.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Action(name, text, tuple(value for value in values if isinstance(value, int | float)))


def _literals(arguments: str) -> list[object] | None:
    """Return the values of a call's arguments, or None if they are not all plain values."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of escapes such as \d.
            call = ast.parse(f"f({arguments})", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            return None
        nodes: Iterable[ast.expr] = (*call.args, *(each.value for each in call.keywords))
        return [ast.literal_eval(node) for node in nodes]
    except SyntaxError:
        # An XPath may use the same quotes inside as outside, as in '//a[text()='x']'.
        nested = re.fullmatch(r"""\s*(["'])(\(*/.*)\1\s*""", arguments)
        return [nested[2]] if nested else None
    except (ValueError, TypeError, RecursionError, MemoryError):
        return None


def _fits(parameter: str, value: object) -> bool:
    if parameter in _TEXTS:
        return isinstance(value, str)
    return isinstance(value, int | float) and abs(value) <= _LARGEST_NUMBER
