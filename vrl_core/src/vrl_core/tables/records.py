"""Parses the formats that hold one record of names and values for each row: JSON and parquet."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vrl_core.contract.errors import ConfigError
from vrl_core.tables.table import Table, check_width, column_key, lacking, no_such_column

_NOT_SPACE = re.compile(r"\S")


def json_records(path: Path, text: str, required: Sequence[str]) -> list[Any]:
    """Return the records of a JSON array, of JSON Lines, or of one object that holds a table."""
    values = list(_json_values(path, text))
    if len(values) == 1 and isinstance(values[0], dict):
        return _records_in_object(values[0], required)
    return values


def _json_values(path: Path, text: str) -> Iterator[Any]:
    """Yield each JSON value in the text. An array yields its items."""
    decoder, end = json.JSONDecoder(strict=False), 0
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            if isinstance(value, list):
                yield from value
            else:
                yield value
    except json.JSONDecodeError as error:
        raise ConfigError(
            f"{path}: line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). "
            "Mend it there or, if the file is cut off, fetch it again."
        ) from None
    except (RecursionError, ValueError):
        raise ConfigError(
            f"{path}: it nests too deeply, or holds too long a number. Save it as a flat table."
        ) from None


def _records_in_object(whole: dict[str, Any], required: Sequence[str]) -> list[Any]:
    """Return the records of a file that is one JSON object. By default it is the only record."""
    values = list(whole.values())
    if lacking(required, whole):  # {"version": 2, "data": [{"question": ...}, ...]}
        lists = [each for each in values if isinstance(each, list) and each]
        tables = [each for each in lists if isinstance(each[0], dict)]
        return tables[0] if len(tables) == 1 else [whole]
    if all(isinstance(each, list) for each in values):  # {"question": [...], "answer": [...]}
        return [dict(zip(whole, row, strict=True)) for row in itertools.zip_longest(*values)]
    if all(isinstance(each, dict) for each in values):  # {"question": {"0": ...}}, as pandas writes
        indexes = dict.fromkeys(itertools.chain(*values))
        return [{name: cells.get(index) for name, cells in whole.items()} for index in indexes]
    return [whole]


def parquet_records(path: Path, content: bytes) -> list[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ConfigError(f"{path} is a parquet file. Install pyarrow to read it.") from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        return list(file.read(use_threads=False).to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError):
        raise ConfigError(
            f"{path}: this parquet file is cut off or damaged. Fetch it again."
        ) from None


def table_of_records(path: Path, sha256: str, records: list[Any], required: Sequence[str]) -> Table:
    if not records:
        raise ConfigError(f"{path} is empty. Export it again.")
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ConfigError(
                f"{path}: record {number} is not an object of names and values. "
                'Write each as {"column": "value", ...}.'
            )
    check_width(path, _names_in(records))
    records = _with_one_spelling(records)
    names = _names_in(records)
    if missing := lacking(required, names):
        raise no_such_column(path, missing, names)
    rows = [[record.get(name) for name in names] for record in records]
    return Table(path, sha256, names, rows, range(1, len(rows) + 1))


def _names_in(records: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(records)))


def _with_one_spelling(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Spell each name as the first record that has it does, so `Answer` and `answer` are one.

    Two spellings within one record stay two columns.
    """
    first_by_key: dict[str, str] = {}
    spelling = {
        name: first_by_key.setdefault(column_key(name), name) for name in _names_in(records)
    }
    result = []
    for record in records:
        respelt = {spelling[name]: value for name, value in record.items()}
        result.append(respelt if len(respelt) == len(record) else record)
    return result
