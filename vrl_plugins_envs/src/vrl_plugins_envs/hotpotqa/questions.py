"""Question files: the official JSON, Hugging Face's and FlashRAG's copies, and ReAct's list."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from vrl_core import ConfigError, read_table
from vrl_plugins_envs.hotpotqa.pages import tidy

MAX_MB = 2000  # The largest official file, the training set, has 600.
MOST_UNANSWERABLE = 0.02
"""The share of questions that may lack a page that they need. The distractor files have none."""
_COLUMNS = ("id", "question", "answer", "golden_answers", "context", "supporting_facts", "metadata")
_FORMATS = "Give HotPotQA's official JSON, or Hugging Face's parquet or JSON Lines."
_NEEDS_PARAGRAPHS = (
    'Use the distractor file, which `vrl data fetch hotpotqa` gets, or set corpus = "wikipedia".'
)


@attrs.frozen
class Question:
    """All that is kept of a record. Its supporting facts, type and level are left out."""

    id: str
    text: str
    answer: tuple[str, ...] = attrs.field(repr=False)
    """The answer, in each wording that counts as right."""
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
    # ReAct's list has no ids, and its code goes by position.
    columns.setdefault("id", list(range(len(table.rows))))
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    try:
        return QuestionFile(_questions(list(map(_flat, rows)), with_context), table.sha256)
    except ConfigError as error:
        raise ConfigError(f"data: {path}: {error}") from None


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """Return the row's fields, with those that FlashRAG keeps under `metadata` among them."""
    metadata = row.get("metadata")
    return metadata | row if isinstance(metadata, dict) else row


def _questions(records: Sequence[dict[str, Any]], with_context: bool) -> dict[str, Question]:
    questions: dict[str, Question] = {}
    for number, record in enumerate(records, 1):
        question = _question(record, number, with_context)
        if question.id in questions:
            raise ConfigError(f"record {number} repeats the id {question.id!r}. Remove one.")
        questions[question.id] = question
    if with_context:
        _check_paragraphs(list(questions.values()), records)
    return questions


def _question(record: dict[str, Any], number: int, with_context: bool) -> Question:
    def text(key: str, value: Any, cure: str) -> str:
        if type(value) not in (str, int) or not str(value).strip():
            raise ConfigError(f"record {number} has no text under {key!r}. {cure}")
        return str(value).strip()

    question = text("question", record.get("question"), _FORMATS)
    key = "golden_answers" if "golden_answers" in record and "answer" not in record else "answer"
    given = record.get(key)
    wordings = given if isinstance(given, list) and given else [given]
    cure = "The test split has no answers: use the dev or the training split."
    answer = tuple(text(key, wording, cure) for wording in wordings)
    name = text("id", record["id"], "Give an `_id` or an `id` to every question, or to none.")
    return Question(name, question, answer, _context(record.get("context")) if with_context else [])


def _check_paragraphs(questions: Sequence[Question], records: Sequence[dict[str, Any]]) -> None:
    """Refuse a file whose questions cannot be answered from their own paragraphs."""
    unanswerable = [
        question.id
        for question, record in zip(questions, records, strict=True)
        if _supporting_titles(record) - {tidy(title) for title, _ in question.context}
    ]
    has_paragraphs = any(question.context for question in questions)
    if has_paragraphs and len(unanswerable) > MOST_UNANSWERABLE * len(questions):
        raise ConfigError(
            f"{len(unanswerable):,} of its {len(questions):,} questions, such as "
            f"{unanswerable[0]}, lack a page that their answer needs, as in the fullwiki file. "
            + _NEEDS_PARAGRAPHS
        )
    for number, question in enumerate(questions, 1):
        if not question.context:
            raise ConfigError(
                f"record {number} ({question.id}) has no paragraphs under 'context', in the form "
                f"[[title, [sentence, ...]], ...]. {_NEEDS_PARAGRAPHS}"
            )


def _supporting_titles(record: dict[str, Any]) -> set[str]:
    """Return the titles of the pages that the answer rests on, if the record names them."""
    facts: Any = record.get("supporting_facts")
    try:
        titles = facts["title"] if isinstance(facts, dict) else [title for title, _ in facts]
        return {tidy(title) for title in titles}
    except (KeyError, TypeError, ValueError):
        return set()


def _context(value: Any) -> list[tuple[str, Sequence[str]]]:
    """Return each title with its sentences, from the official layout or Hugging Face's.

    A value in neither layout gives an empty list.
    """
    try:
        if isinstance(value, dict):
            value = zip(value["title"], value["sentences"], strict=True)
        pairs = [(title, sentences) for title, sentences in value]
    except (KeyError, TypeError, ValueError):
        return []
    for title, sentences in pairs:
        is_list_of_texts = isinstance(sentences, list) and set(map(type, sentences)) <= {str}
        if not (isinstance(title, str) and is_list_of_texts):
            return []
    return pairs
