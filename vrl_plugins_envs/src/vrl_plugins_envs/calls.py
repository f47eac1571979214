"""Actions that are written as calls with plain values, such as `click("12")`.

They are parsed, and never executed.
"""

import ast
import re
import warnings
from collections.abc import Iterable
from typing import Any

import attrs

MAX_LENGTH = 10_000
STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_LEAD = r"(?:[-*>`\s]|\d+[.)])*"
"""What a chat model may put before a call: a bullet, a quote mark, a backtick or a number."""


@attrs.frozen
class Call:
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    @property
    def values(self) -> list[Any]:
        return [*self.arguments, *self.keywords.values()]


def first_call(text: str, names: Iterable[str]) -> list[str]:
    """Return the first call of one of `names` that begins a line, if there is one.

    One whose quotes do not match is returned too, so that the Actor is told what is wrong with it.
    """
    name = "|".join(map(re.escape, names))
    well_quoted = rf"""(?:{STRING}|[^"'()])*"""
    call = rf"(?:{name})\((?:{well_quoted}\)|.*\))"
    for line in text.splitlines():
        if found := re.match(rf"{_LEAD}({call})", line, re.IGNORECASE):
            return [found[1]]
    return []


def parse_call(action: str) -> Call | None:
    """Return None for anything but one call of a bare name whose arguments are plain values."""
    if len(action) > MAX_LENGTH:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d
            node = ast.parse(action.strip(), mode="eval").body
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return None
        arguments = tuple(_plain(each) for each in node.args)
        keywords = {str(each.arg): _plain(each.value) for each in node.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return Call(node.func.id.lower(), arguments, keywords)


def _plain(node: ast.expr) -> Any:
    """Return the text, number, truth value, None or list that a node spells, or raise
    `ValueError`."""
    if isinstance(node, ast.List):
        return [_plain(each) for each in node.elts]
    value = ast.literal_eval(node)
    if isinstance(value, str):  # this joins escapes such as \ud83d\ude00, and replaces a lone one
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if not isinstance(value, int | float | None):
        raise ValueError
    return value
