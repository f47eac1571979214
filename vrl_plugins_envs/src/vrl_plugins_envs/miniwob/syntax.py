"""One action as text, and how it is checked. Nothing here is executed."""

import ast
import re
import warnings
from collections.abc import Mapping

import attrs

from vrl_core import suggest
from vrl_plugins_envs.calls import STRING, parse_call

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
PATTERN = rf"""{NAME}\((?:{STRING}|[^"'()])*\)"""
_NESTED_QUOTES = re.compile(r"""\s*(["'])(\(*/.*)\1\s*""")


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
    values = _values(call[2], wanted)
    if values is None or len(values) != len(wanted) or not all(map(_fits, wanted, values)):
        usage = ", ".join(f'"{each}"' if each in _TEXTS else each for each in wanted)
        raise Refusal(f"Write it as {name}({usage}), with plain values and matching quotes.")
    text = "".join(value for value in values if isinstance(value, str))
    if len(text) > MAX_TEXT:
        raise Refusal(_TOO_LONG)
    return Action(name, text, tuple(value for value in values if isinstance(value, int | float)))


def _values(arguments: str, wanted: tuple[str, ...]) -> list[object] | None:
    """Return a call's values in the order of its parameters, or None if they are not plain."""
    call = parse_call(f"f({arguments})")
    if call is None:
        # As in '//a[text()='x']', where the inner quotes are the outer ones too.
        nested = _NESTED_QUOTES.fullmatch(arguments)
        return [nested[2]] if nested and not _is_python(arguments) else None
    if len(wanted) == 1:  # Whatever the model calls it, it can only be the one parameter.
        return [*call.arguments, *call.keywords.values()]
    named = wanted[len(call.arguments) :]
    if set(named) != set(call.keywords):
        return None
    return [*call.arguments, *(call.keywords[name] for name in named)]


def _is_python(arguments: str) -> bool:
    """Return whether arguments are well formed, as `"//a[" + n + "]"` is, so need no mending."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d
            ast.parse(f"f({arguments})", mode="eval")
    except SyntaxError:
        return False
    except (ValueError, RecursionError, MemoryError):
        pass
    return True


def _fits(parameter: str, value: object) -> bool:
    if parameter in _TEXTS:
        return isinstance(value, str)
    return isinstance(value, int | float) and abs(value) <= _LARGEST_NUMBER
