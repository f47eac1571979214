"""Question files: the official JSON, and Hugging Face's parquet and JSON Lines."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from vrl_core import ConfigError, read_table

MAX_MB = 2000  # The largest official file, the training set, has 600.
_COLUMNS = ("id", "question", "answer", "context")
_FORMATS = "Give HotPotQA's official JSON, or Hugging Face's parquet or JSON Lines."


@attrs.frozen
class Question:
    """All that is kept of a record. Its supporting facts, type and level are dropped."""

    id: str
    text: str
    answer: str = attrs.field(repr=False)
    context: Sequence[tuple[str, Sequence[str]]] = attrs.field(repr=False)
    """Titles, each with its sentences."""


@attrs.frozen
class QuestionFile:
    questions: Mapping[str, Question]
    sha256: str


def read_questions(path: Path, *, with_context: bool) -> QuestionFile:
    try:
        table = read_table(path, ["question"], most_mb=MAX_MB)
        # `id` also finds the official files' `_id`.
        columns = {name: table.column(name) for name in _COLUMNS if table.has(name)}
    except ConfigError as error:
        raise ConfigError(f"data: {error} {_FORMATS}") from None
    questions: dict[str, Question] = {}
    try:
        for number, cells in enumerate(zip(*columns.values(), strict=True), 1):
            question = _question(dict(zip(columns, cells, strict=True)), number, with_context)
            if questions.setdefault(question.id, question) is not question:
                raise ConfigError(f"record {number} repeats the id {question.id!r}. Remove one.")
    except ConfigError as error:
        raise ConfigError(f"data: {path}: {error}") from None
    return QuestionFile(questions, table.sha256)


def _question(row: Mapping[str, Any], number: int, with_context: bool) -> Question:
    def text(key: str, cure: str) -> str:
        if type(row.get(key)) not in (str, int) or not (value := str(row[key]).strip()):
            raise ConfigError(f"record {number} has no text under {key!r}. {cure}")
        return value

    question = text("question", _FORMATS)
    answer = text("answer", "The test split has no answers: use the dev or the training split.")
    name = text("id", "Give each question an `_id` or an `id`.")
    context = _context(row.get("context")) if with_context else []
    if with_context and not context:
        raise ConfigError(
            f"record {number} ({name}) has no paragraphs under 'context'. Give it "
            '[[title, [sentence, ...]], ...], or set corpus = "wikipedia".'
        )
    return Question(name, question, answer, context)


def _context(value: Any) -> list[tuple[str, Sequence[str]]]:
    """Titles with their sentences from either layout; nothing if `value` is in neither."""
    try:
        if isinstance(value, dict):
            value = zip(value["title"], value["sentences"], strict=True)
        pairs = [(title, sentences) for title, sentences in value]
    except (KeyError, TypeError, ValueError):
        return []
    sound = all(
        type(title) is str and type(sentences) is list and {str}.issuperset(map(type, sentences))
        for title, sentences in pairs
    )
    return pairs if sound else []
