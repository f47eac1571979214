"""Opens a file, and hands it to the parser of its format.

The caller says which columns it needs, so the header gives the separator and nothing is guessed
from the data. Libraries that guess a dialect take LaTeX's backslashes for escape characters.
"""

import csv
import hashlib
import io
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vrl_core.contract.errors import ConfigError
from vrl_core.tables.table import Table, column_key, lacking, no_such_column

MAX_TITLE_LINES = 50
MAX_HEADER_CHARS = 100_000
MAX_CELL_CHARS = 10_000_000
MAX_COLUMNS = 1000
_SEPARATORS = ",;\t|"
_NOT_SPACE = re.compile(r"\S")


def read_table(path: Path, required: Sequence[str], *, most_mb: int = 200) -> Table:
    """Read a CSV, JSON, JSON Lines or parquet file that has the `required` columns.

    Raises `ConfigError`, with the place and the cure, for a file that cannot be read.
    """
    content = _content(path, most_mb)
    sha256 = hashlib.sha256(content).hexdigest()
    if content.startswith(b"PAR1"):
        return _of_records(path, sha256, _parquet_records(path, content), required)
    text = _decoded(path, content)
    if _is_json(path, text):
        records = _unwrapped(list(_json_records(path, text)), required)
        return _of_records(path, sha256, records, required)
    return _of_csv(path, sha256, text, required)


def _content(path: Path, most_mb: int) -> bytes:
    try:
        if path.stat().st_size > most_mb * 10**6:
            raise ConfigError(f"{path} is over the limit of {most_mb:,} MB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def _decoded(path: Path, content: bytes) -> str:
    cure = "Save the table as CSV, in UTF-8 (in Excel, as CSV UTF-8)."
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. {cure}") from None
    if "\0" in text:
        raise ConfigError(f"{path} is not text. {cure}")
    if not text.strip():
        raise ConfigError(f"{path} is empty. Export it again.")
    return text


def _is_json(path: Path, text: str) -> bool:
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return False
    return suffix in (".json", ".jsonl") or bool(re.match(r"\s*[\[{]", text))


def _of_csv(path: Path, sha256: str, text: str, required: Sequence[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    lines = io.StringIO(text, newline=None)
    header_line, separator, names = _header(path, lines, required)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, numbers, width = [], [], len(names)
    named_width = max(place for place, name in enumerate(names, 1) if name.strip())
    short_lines = []
    line = header_line + 1
    try:
        for row in reader:
            if len(row) > width and "".join(row[width:]).strip():
                raise ConfigError(
                    f"{path}, line {line}: it has more cells than the header. "
                    f"Quote any that hold {separator!r}."
                )
            # The header comes again where two files have been joined.
            if row != names and "".join(row).strip():
                rows.append(row if len(row) == width else (row + [""] * width)[:width])
                numbers.append(line)
                if len(row) < named_width:
                    short_lines.append(line)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"{path}, line {line}: {error}. Check its quotes.") from None
    # Some programs leave out the empty cells that end a row. A file is taken to be one of theirs
    # only if an earlier row is short too, and the last row has its line end.
    left_out = len(short_lines) > 1 and text.endswith(("\n", "\r"))
    may_be_cut_short = bool(short_lines) and short_lines[-1] == numbers[-1] and not left_out
    return Table(path, sha256, names, rows, numbers, separator, may_be_cut_short)


def _header(
    path: Path, lines: Iterator[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """Find the first line that names the required columns. What is above it is a title."""
    candidates = []
    for number, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES), 1):
        for separator in _SEPARATORS:
            reader = csv.reader(
                [line[:MAX_HEADER_CHARS]], delimiter=separator, skipinitialspace=True
            )
            names = next(reader, [])
            if not lacking(required, names):
                _check_width(path, names)
                return number, separator, names
            candidates.append(names)
    nearest = min(candidates, key=lambda names: (len(lacking(required, names)), len(names) < 2))
    raise no_such_column(path, lacking(required, nearest), nearest)


def _check_width(path: Path, names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise ConfigError(f"{path} has more than {MAX_COLUMNS:,} columns. Remove those not needed.")


def _json_records(path: Path, text: str) -> Iterator[Any]:
    """Yield the records of one JSON array, or of any number of JSON values in a row."""
    decoder, end = json.JSONDecoder(strict=False), 0
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            yield from value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise ConfigError(
            f"{path}: line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). "
            "Mend it there or, if the file is cut off, fetch it again."
        ) from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path}: it nests too deeply, or holds too long a number.") from None


def _unwrapped(records: list[Any], required: Sequence[str]) -> list[Any]:
    """Return the records of a file that is one object around them, or one object of columns."""
    if len(records) != 1 or not isinstance(whole := records[0], dict):
        return records
    values = list(whole.values())
    if lacking(required, whole):
        lists = [each for each in values if isinstance(each, list) and each]
        tables = [each for each in lists if isinstance(each[0], dict)]
        return tables[0] if len(tables) == 1 else records
    if all(isinstance(each, list) for each in values):
        return [dict(zip(whole, row, strict=True)) for row in itertools.zip_longest(*values)]
    if all(isinstance(each, dict) for each in values):  # This is how pandas writes a table.
        indexes = dict.fromkeys(itertools.chain(*values))
        return [{name: cells.get(index) for name, cells in whole.items()} for index in indexes]
    return records


def _parquet_records(path: Path, content: bytes) -> list[Any]:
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


def _of_records(path: Path, sha256: str, records: list[Any], required: Sequence[str]) -> Table:
    if not records:
        raise ConfigError(f"{path} is empty. Export it again.")
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ConfigError(f"{path}: record {number} is not an object of names and values.")
    spellings = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    _check_width(path, spellings)
    # Records may spell a name differently. Two spellings within one record stay two columns.
    firsts = {column_key(name): name for name in reversed(spellings)}
    if len(firsts) < len(spellings):
        records = [_respelt(record, firsts) for record in records]
    names = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    if missing := lacking(required, names):
        raise no_such_column(path, missing, names)
    rows = [list(map(record.get, names)) for record in records]
    return Table(path, sha256, names, rows, range(1, len(rows) + 1))


def _respelt(record: dict[str, Any], spellings: dict[str, str]) -> dict[str, Any]:
    respelt = {spellings[column_key(name)]: value for name, value in record.items()}
    return respelt if len(respelt) == len(record) else record
