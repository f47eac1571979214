"""Turns the rows of a table into questions with stable ids."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from vrl_core import ConfigError, Table
from vrl_plugins_envs.questions.answers import accepted_answers
from vrl_plugins_envs.questions.cells import text_of
from vrl_plugins_envs.questions.choices import AnswerIs, read_choices, right_letters
from vrl_plugins_envs.questions.scorers import LETTERS, STRAIGHT_QUOTES, plain

_LIST_AS_TEXT = re.compile(r"""\[\s*['"].*['"]\s*\]""", re.DOTALL)
_CHOICE_LETTER = re.compile(r"\(?[A-Ja-j][).]?")
_SECOND_CHOICE = re.compile(r"\bB\b|\bb[).:]")
_TOTAL = re.compile(r"(?:grand )?total:?", re.IGNORECASE)


@attrs.frozen
class Layout:
    """Which column holds what, and how the answers are written."""

    question: str
    answer: str
    id: str | None
    family: str | None
    choices: str | Sequence[str] | None
    scorer: str
    """The name of a built-in scorer, or "own"."""
    decimal: str | None
    answer_is: AnswerIs | None


@attrs.frozen
class Question:
    id: str
    text: str
    choices: tuple[str, ...]
    family: str | None
    answers: tuple[Any, ...] = attrs.field(repr=False)
    """Any one of these is right. A scorer of the user's own gets the cell as it is."""
    row: int
    """Its index in the table."""

    @property
    def task(self) -> str:
        lettered = [
            f"{letter}. {choice}" for letter, choice in zip(LETTERS, self.choices, strict=False)
        ]
        return "\n".join([self.text, *lettered])

    @property
    def digest(self) -> str:
        """A name that depends on the wording alone, and not on its spacing or its row."""
        words = " ".join(self.task.translate(STRAIGHT_QUOTES).split())
        return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:12]


@attrs.frozen
class QuestionFile:
    questions: Mapping[str, Question]
    notes: Sequence[str]


def read_questions(table: Table, layout: Layout) -> QuestionFile:
    """Return the table's questions, with notes on the rows that are left out or look odd."""
    left_out = _rows_to_leave_out(table, layout)
    rows = sorted(set(range(len(table.rows))).difference(*left_out.values()))
    if not rows:
        raise ConfigError(
            f"{table.path} has no row with both a question and an answer. Fill in the columns "
            f"{layout.question} and {layout.answer}, or name others."
        )
    questions, repeated = _distinct(table, _questions(table, layout, rows))
    left_out["left out, as duplicates of an earlier question"] = repeated
    remarks = left_out | _odd_rows(table, layout, rows)
    notes = [_note(table, remark, found) for remark, found in remarks.items() if found]
    return QuestionFile(questions, notes)


def _rows_to_leave_out(table: Table, layout: Layout) -> dict[str, list[int]]:
    """Return the rows that hold no question to play, under the remark that says why."""
    texts = [text_of(cell) for cell in table.column(layout.question)]
    answers = table.column(layout.answer)
    unasked = [row for row, text in enumerate(texts) if not text]
    unanswered = [row for row, text in enumerate(texts) if text and _is_empty(answers[row])]
    ends_in_total = texts and _TOTAL.fullmatch(texts[-1])
    return {
        "left out, as having no question": unasked,
        "left out, as having an empty answer": unanswered,
        "left out, as a spreadsheet's total": [len(texts) - 1] if ends_in_total else [],
    }


def _odd_rows(table: Table, layout: Layout, rows: Sequence[int]) -> dict[str, list[int]]:
    """Return the rows that may not be read as their author meant, under a remark on each kind."""
    answers = table.column(layout.answer)
    several, flattened = [], []
    if layout.scorer != "own":
        several = [row for row in rows if _lists_answers(answers[row])]
        flattened = [row for row in rows if _is_list_as_text(answers[row])]
    cut_short = [len(table.rows) - 1] if table.may_be_cut_short else []
    return {
        "with a list of answers, of which any one counts": several,
        "with a list saved as text, which counts only as a whole (JSON keeps lists)": flattened,
        "with cells missing, as if the file were cut off": cut_short,
    }


def _questions(table: Table, layout: Layout, rows: Sequence[int]) -> list[Question]:
    texts, cells = table.column(layout.question), table.column(layout.answer)
    if layout.choices is None and layout.scorer != "own":
        _require_shown_choices(table, [(text_of(texts[row]), text_of(cells[row])) for row in rows])
    choices = _choices(table, layout, rows)
    answers = _answers(table, layout, {row: cells[row] for row in rows}, choices)
    ids = table.column(layout.id) if layout.id else None
    families = _families(table, layout.family)
    questions = []
    for row, accepted in zip(rows, answers, strict=True):
        if isinstance(texts[row], list | dict):
            raise table.error(row, f"{layout.question} is a list or an object. Make it text.")
        question = Question("", text_of(texts[row]), choices[row], families[row], accepted, row)
        name = text_of(ids[row]) if ids else question.digest
        if not name:
            raise table.error(row, f'{layout.id} is empty. Fill it in, or set id = "" to make ids.')
        questions.append(attrs.evolve(question, id=name))
    return questions


def _is_empty(cell: Any) -> bool:
    return not any(map(text_of, cell if isinstance(cell, list) else [cell]))


def _lists_answers(cell: Any) -> bool:
    return isinstance(cell, list) and len(cell) > 1 and all(isinstance(each, str) for each in cell)


def _is_list_as_text(cell: Any) -> bool:
    """Tell whether this is what becomes of a list of answers when pandas saves it as CSV."""
    return isinstance(cell, str) and bool(_LIST_AS_TEXT.fullmatch(cell.strip()))


def _require_shown_choices(table: Table, questions: Sequence[tuple[str, str]]) -> None:
    """Refuse questions whose answers are letters of choices that the Actor would never see."""
    has_letters = all(_CHOICE_LETTER.fullmatch(answer) for _, answer in questions)
    shows_choices = any(_SECOND_CHOICE.search(text) for text, _ in questions)
    if has_letters and not shows_choices and len(table.names) > 2:
        raise ConfigError(
            f"{table.path}: its answers are letters, but its questions show no choices. Name "
            'their columns, as in choices = ["A", "B", "C", "D"]. If there are none, set '
            'choices = "".'
        )


def _choices(table: Table, layout: Layout, rows: Sequence[int]) -> list[tuple[str, ...]]:
    if not layout.choices:
        return [()] * len(table.rows)
    choices = read_choices(table, layout.choices)
    for row in rows:
        if not 2 <= len(choices[row]) <= len(LETTERS) or not all(choices[row]):
            raise table.error(
                row,
                f"it needs from 2 to {len(LETTERS)} choices, none of them empty. Give a list, or "
                'put each on a line, or write | between them. To show none, set choices = "".',
            )
    return choices


def _answers(
    table: Table, layout: Layout, cells: Mapping[int, Any], choices: Sequence[Sequence[str]]
) -> Sequence[tuple[Any, ...]]:
    if layout.scorer == "own":
        return [(cell,) for cell in cells.values()]
    if layout.scorer == "choice":
        answers = {row: (text_of(cell), choices[row]) for row, cell in cells.items()}
        return [(letter,) for letter in right_letters(table, answers, layout.answer_is)]
    return accepted_answers(table, cells, layout.scorer, layout.decimal)


def _families(table: Table, column: str | None) -> list[str | None]:
    """Return each row's family. `Algebra` and `algebra.` are one, spelt as it first was."""
    if not column:
        return [None] * len(table.rows)
    spellings: dict[str, str] = {}
    names = map(text_of, table.column(column))
    return [spellings.setdefault(plain(name).rstrip("."), name) or None for name in names]


def _distinct(table: Table, questions: list[Question]) -> tuple[dict[str, Question], list[int]]:
    """Return the questions by id, and the rows that only repeat an earlier one.

    A repeated question would count as a further case, and so make the intervals too narrow.
    """
    by_id: dict[str, Question] = {}
    by_wording: dict[str, Question] = {}
    repeated = []
    for question in questions:
        earlier = by_wording.setdefault(question.digest, question)
        if earlier is question:
            if (owner := by_id.setdefault(question.id, question)) is not question:
                raise table.error(
                    question.row,
                    f"the id {question.id!r} is already that of {table.place(owner.row)}. "
                    'Give each question its own, or set id = "" to make ids.',
                )
        elif plain(str(earlier.answers)) == plain(str(question.answers)):
            repeated.append(question.row)
        else:
            raise table.error(
                question.row,
                f"it is a duplicate of the question on {table.place(earlier.row)}, with another "
                "answer. Remove one, or put what tells them apart in the question.",
            )
    return by_id, repeated


def _note(table: Table, remark: str, rows: Sequence[int]) -> str:
    places = ", ".join(map(table.place, rows[:5]))
    if len(rows) > 5:
        places += f" and {len(rows) - 5:,} more"
    return f"Rows of {table.path.name} {remark}: {places}."
