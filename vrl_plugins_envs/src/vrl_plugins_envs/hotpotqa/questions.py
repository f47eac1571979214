"""Question files: the official JSON, and Hugging Face's parquet and JSON Lines."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from vrl_core import ConfigError

MAX_BYTES = 2 * 10**9  # the largest official file, the training set, has 0.6 GB
_COLUMNS = ("_id", "id", "question", "answer", "context")
_NOT_SPACE = re.compile(r"\S")
_FORMATS = "Give HotPotQA's official JSON, or Hugging Face's parquet or JSON Lines."


@attrs.frozen
class Question:
    """All that is kept of a record. Its supporting facts, type and level are never read."""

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
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"it is larger than {MAX_BYTES // 10**9} GB. Split it.")
        content = path.read_bytes()
        rows = _parquet_rows(content) if content.startswith(b"PAR1") else _json_rows(content)
        questions: dict[str, Question] = {}
        for number, row in enumerate(rows, 1):
            question = _question(row, number, with_context)
            if questions.setdefault(question.id, question) is not question:
                raise ConfigError(f"record {number} repeats the id {question.id!r}. Remove one.")
        if not questions:
            raise ConfigError(f"it holds no questions. {_FORMATS}")
    except OSError as error:
        raise ConfigError(f"data: {path}: {error.strerror}. Name a readable file.") from None
    except ConfigError as error:
        raise ConfigError(f"data: {path}: {error}") from None
    return QuestionFile(questions, hashlib.sha256(content).hexdigest())


def _parquet_rows(content: bytes) -> list[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ConfigError(
            "reading parquet needs pyarrow. Install the extra vrl-plugins-envs[hotpotqa]."
        ) from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        return list(file.read(columns=list(_COLUMNS), use_threads=False).to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError):
        raise ConfigError("this parquet file is cut off or damaged. Download it again.") from None


def _json_rows(content: bytes) -> Iterator[Any]:
    """The records of one JSON array, or of any number of JSON values in a row."""
    decoder, end = json.JSONDecoder(), 0
    try:
        text = content.decode(json.detect_encoding(content))
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            yield from value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise ConfigError(
            f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). "
            f"If the file is cut off, download it again. {_FORMATS}"
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"it is not UTF-8 text. {_FORMATS}") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"it nests too deeply, or holds too long a number. {_FORMATS}") from None


def _question(row: Any, number: int, with_context: bool) -> Question:
    if not isinstance(row, dict):
        raise ConfigError(f"record {number} is not an object. {_FORMATS}")

    def text(key: str, cure: str) -> str:
        if type(row.get(key)) not in (str, int) or not (value := str(row[key]).strip()):
            raise ConfigError(f"record {number} has no text under {key!r}. {cure}")
        return value

    question = text("question", _FORMATS)
    answer = text("answer", "The test split has no answers: use the dev or the training split.")
    name = text("id" if "id" in row else "_id", "Give each question an `_id` or an `id`.")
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
