"""The choices of multiple-choice questions, and which of them an answer column means."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from vrl_core import ConfigError, Table
from vrl_plugins_envs.questions.cells import text_of
from vrl_plugins_envs.questions.scorers import LETTERS, by_letter, by_text

AnswerIs = Literal["letter", "text", "index", "position"]
MAX_LIST_CHARS = 100_000
_LABEL = re.compile(r"\(?([A-Za-z])[).:]\s+(.+)", re.DOTALL)
_ESCAPES = set("\\\"'/nxuU")
"""What follows a backslash in a list that a program wrote. Anything else is LaTeX, as typed."""
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def read_choices(table: Table, columns: str | Sequence[str]) -> list[tuple[str, ...]]:
    """Return each row's choices, from one column of lists or from a column for each choice."""
    if isinstance(columns, str):
        listed = [_listed(cell) for cell in table.column(columns)]
    else:
        listed = [list(cells) for cells in zip(*map(table.column, columns), strict=True)]
    return [_without_labels([text_of(cell) for cell in cells]) for cells in listed]


def _listed(cell: Any) -> list[Any]:
    """Return the choices in one cell, which holds a list, a table, or text with separators."""
    if isinstance(cell, Mapping):  # Either {"text": [...], "label": [...]} or {"A": ..., "B": ...}.
        return list(cell["text"] if isinstance(cell.get("text"), list) else cell.values())
    if isinstance(cell, list):
        return [each.get("text") if isinstance(each, Mapping) else each for each in cell]
    text = text_of(cell)
    if text.startswith("[") and len(text) <= MAX_LIST_CHARS and (items := _written_list(text)):
        return items
    return text.split("\n" if "\n" in text else "|")


def _written_list(text: str) -> list[Any] | None:
    """Read a list as JSON, Python or numpy writes it. This parses the text and runs nothing."""
    if set(re.findall(r"\\(.)", text)) - _ESCAPES:
        text = text.replace("\\", "\\\\")
    try:
        if not _QUOTED.sub("", text).strip("[] \n"):  # numpy puts no commas between the items.
            return [ast.literal_eval(item) for item in _QUOTED.findall(text)]
        items = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return items if isinstance(items, list) else None


def _without_labels(choices: list[str]) -> tuple[str, ...]:
    """Drop empty choices at the end, and the labels of `A) Paris`, `B) Rome` and so on."""
    while choices and not choices[-1]:
        choices.pop()
    labelled = [match for choice in choices if (match := _LABEL.fullmatch(choice))]
    if "".join(match[1] for match in labelled).upper() == LETTERS[: len(choices)]:
        return tuple(match[2] for match in labelled)
    return tuple(choices)


def _by_number(first: int) -> Callable[[str, Sequence[str]], int | None]:
    """Return a function that reads an answer as a choice's number, counting from `first`."""

    def index_of(answer: str, choices: Sequence[str]) -> int | None:
        match = re.fullmatch(r"(\d{1,2})(?:[.,]0*)?", answer)
        if match and 0 <= int(match[1]) - first < len(choices):
            return int(match[1]) - first
        return None

    return index_of


_WAYS_TO_NAME_A_CHOICE: dict[AnswerIs, Callable[[str, Sequence[str]], int | None]] = {
    "letter": by_letter,
    "text": by_text,
    "index": _by_number(0),
    "position": _by_number(1),
}


def right_letters(
    table: Table, answers: Mapping[int, tuple[str, Sequence[str]]], answer_is: AnswerIs | None
) -> list[str]:
    """Return the letter of each right choice, given each row's answer and choices.

    Answers may be letters, texts, indexes or positions, but one of these has to fit the whole
    column. If two fit and disagree, the user is asked to set `answer_is`.
    """
    readings = {
        name: [read(answer, choices) for answer, choices in answers.values()]
        for name, read in _WAYS_TO_NAME_A_CHOICE.items()
        if answer_is in (None, name)
    }
    fitting = {name: indexes for name, indexes in readings.items() if None not in indexes}
    if not fitting:
        nearest = min(readings, key=lambda name: readings[name].count(None))
        row = list(answers)[readings[nearest].index(None)]
        raise table.error(
            row,
            f"the answer {answers[row][0][:40]!r} is not the {nearest} of one of its choices. "
            "Mend it, or check the column that `choices` names.",
        )
    if len(set(map(tuple, fitting.values()))) > 1:
        options = " or ".join(f'"{name}"' for name in fitting)
        raise ConfigError(
            f"{table.path}: its answers can name the choices in more than one way. Set answer_is "
            f"= {options}. An index counts from 0, and a position from 1."
        )
    return [LETTERS[index or 0] for index in next(iter(fitting.values()))]
