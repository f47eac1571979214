"""A table that has been read, whatever its format was."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from vrl_core.contract.errors import ConfigError, suggest

MAX_COLUMNS = 1000


@attrs.frozen
class Table:
    """The rows of a file, with what is needed to point the user to any of them."""

    path: Path
    sha256: str
    """The digest of the file's bytes."""
    names: Sequence[str]
    """The column names, as the file spells them."""
    rows: Sequence[Sequence[Any]]
    """A cell of a CSV file is text. Other formats also give None, numbers, lists and objects."""
    numbers: Sequence[int]
    """For each row, its line in a CSV file, or its position among the records of another."""
    separator: str | None = None
    """What separates the cells, if it is a CSV file."""
    may_be_cut_short: bool = False
    """The last row of a CSV file lacks cells, and nothing shows that they were merely empty."""

    def has(self, name: str) -> bool:
        return not lacking([name], self.names)

    def column(self, name: str) -> list[Any]:
        """Return the cells of the column with this name, in whichever letter case."""
        key = column_key(name)
        found = [index for index, each in enumerate(self.names) if column_key(each) == key]
        if not found:
            raise no_such_column(self.path, [name], self.names)
        if len(found) > 1:
            raise ConfigError(f"{self.path}: two columns are called {name}. Remove one.")
        return [row[found[0]] for row in self.rows]

    def place(self, row: int) -> str:
        """Say where the user finds the row with this index, such as "line 7"."""
        unit = "line" if self.separator else "record"
        return f"{unit} {self.numbers[row]}"

    def error(self, row: int, problem: str) -> ConfigError:
        return ConfigError(f"{self.path}, {self.place(row)}: {problem}")


def column_key(name: str) -> str:
    """Return one key for `First Success`, `firstSuccess` and `first_success`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


def lacking(required: Iterable[str], names: Iterable[str]) -> list[str]:
    """Return the required columns that are not among `names`, however they are spelt."""
    present = set(map(column_key, names))
    return [name for name in required if column_key(name) not in present]


def check_width(path: Path, names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise ConfigError(f"{path} has more than {MAX_COLUMNS:,} columns. Remove those not needed.")


def no_such_column(path: Path, missing: Sequence[str], names: Sequence[str]) -> ConfigError:
    shown = [name.strip()[:40] for name in names if name.strip()]
    message = f"{path} has no column {' or '.join(missing)}; it has {', '.join(shown[:20])}."
    hint = suggest(missing[0], shown)
    return ConfigError(f"{message} {hint}" if hint.endswith("?") else message)
