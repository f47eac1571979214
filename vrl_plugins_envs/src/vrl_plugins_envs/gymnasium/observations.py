"""Observations and renders, in forms that a language model can take."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from vrl_plugins_envs.workers.wire import tensor_as_array

MAX_NUMBERS = 1000
_COLOUR_NAMES = ("grey", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_COLOURS: dict[int | None, str] = {code: _COLOUR_NAMES[code % 8] for code in range(16)}
"""The names of the ANSI colours. The codes from 8 on are bright forms of the first eight."""


def as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{key}: {_inline(each)}" for key, each in value.items())
    return _inline(value)


def _inline(value: Any) -> str:
    value = tensor_as_array(value)
    if isinstance(value, np.ndarray) and value.size > MAX_NUMBERS:
        return f"(an array of shape {value.shape})"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def too_large(value: Any) -> bool:
    """Return whether an observation holds an array that `as_text` would leave out."""
    value = tensor_as_array(value)
    if isinstance(value, Mapping):
        return any(map(too_large, value.values()))
    if isinstance(value, list | tuple):
        return any(map(too_large, value))
    return isinstance(value, np.ndarray) and value.size > MAX_NUMBERS


def without_colour_codes(render: Any) -> str:
    """Return an "ansi" render as plain text, with a line below it for each coloured part.

    Colour is often all that marks the agent's place.
    """
    from rich.style import Style
    from rich.text import Text

    raw = render.getvalue() if isinstance(render, io.StringIO) else str(render)
    text = Text.from_ansi(raw.strip("\n"))
    lines = [text.plain]
    for start, end, style in text.spans:
        assert isinstance(style, Style)
        colours = [
            _COLOURS.get(colour.number, colour.name) + where
            for colour, where in [(style.color, ""), (style.bgcolor, " background")]
            if colour and not colour.is_default
        ]
        if colours:
            line = text.plain.count("\n", 0, start) + 1
            column = start - text.plain.rfind("\n", 0, start)
            place = f"line {line}, column {column}"
            lines.append(f"{text.plain[start:end]!r} at {place}: {' on '.join(colours)}")
    return "\n".join(lines)
