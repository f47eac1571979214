"""Opens a file, works out its format, and hands it to the parser of that format."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from vrl_core.contract.errors import ConfigError
from vrl_core.tables.delimited import table_of_csv
from vrl_core.tables.records import json_records, parquet_records, table_of_records
from vrl_core.tables.table import Table


def read_table(path: Path, required: Sequence[str], *, most_mb: int = 200) -> Table:
    """Read a CSV, JSON, JSON Lines or parquet file that has the `required` columns.

    Raises `ConfigError`, with the place and the cure, for a file that cannot be read.
    """
    content = _read_bytes(path, most_mb)
    sha256 = hashlib.sha256(content).hexdigest()
    if content.startswith(b"PAR1"):
        return table_of_records(path, sha256, parquet_records(path, content), required)
    text = _decode(path, content)
    if _is_json(path, text):
        return table_of_records(path, sha256, json_records(path, text, required), required)
    return table_of_csv(path, sha256, text, required)


def _read_bytes(path: Path, most_mb: int) -> bytes:
    try:
        if path.stat().st_size > most_mb * 10**6:
            raise ConfigError(f"{path} is over the limit of {most_mb:,} MB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def _decode(path: Path, content: bytes) -> str:
    cure = "Save the table as CSV, in UTF-8 (in Excel, as CSV UTF-8)."
    try:
        text = content.decode(json.detect_encoding(content))  # It tells UTF-8, 16 and 32 apart.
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
