"""A user's table as columns of text, for the analyses that read one."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import SupportsIndex

import attrs
import numpy as np

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.inference.intervals import Ints
from vrl_core.inference.units import numbered
from vrl_core.tables.reading import read_table
from vrl_core.tables.table import Table, column_key, lacking

EMPTY_WORDS = {"", "na", "n/a", "<na>", "nan", "null", "none", "never", "inf", "-", "–", "—"}
"""How programs and people write an empty cell."""

_WHOLE = re.compile(r"\+?[0-9]{1,15}(?:[.,](?![0-9]{3}$)[0-9]{0,20})?(?:[eE][-+]?0*[0-9])?")


@attrs.frozen
class Column:
    """A column, held as its distinct texts and a code for each row, so a text is parsed once."""

    texts: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: list[str]) -> "Column":
        """Spaces around a text do not count."""
        return cls([text.strip() for text in dict.fromkeys(cells)], numbered(cells)).merged(str)

    def merged(self, key: Callable[[str], Hashable]) -> "Column":
        """Merge the texts that have the same key, and keep the first spelling of each."""
        codes = numbered(map(key, self.texts))
        firsts = np.unique(codes, return_index=True)[1]
        return Column([self.texts[first] for first in firsts.tolist()], codes[self.codes])

    def map(self, function: Callable[[str], int]) -> Ints:
        """Return the function's value for each row."""
        return np.fromiter(map(function, self.texts), np.intp)[self.codes]

    def at(self, rows: Ints) -> list[str]:
        return [self.texts[code] for code in self.codes[rows].tolist()]

    def __getitem__(self, row: SupportsIndex) -> str:
        return self.texts[self.codes.item(row)]


@attrs.frozen
class Sheet:
    """The columns that an analysis wants of a table."""

    table: Table
    optional: Sequence[str]
    columns: list[Column]
    """The required ones and then the optional ones. One that the table lacks is all empty."""

    @classmethod
    def read(cls, path: Path, required: Sequence[str], optional: Sequence[str]) -> "Sheet":
        return cls.of(read_table(path, required), required, optional)

    @classmethod
    def of(cls, table: Table, required: Sequence[str], optional: Sequence[str]) -> "Sheet":
        _check_spelling(table, [*required, *optional])
        require_whole(table)
        blank = Column([""], np.zeros(len(table.rows), np.intp))
        columns = [
            Column.of(texts(table, name)) if table.has(name) else blank
            for name in [*required, *optional]
        ]
        return cls(table, optional, columns)


def require_whole(table: Table) -> None:
    if table.may_be_cut_short:
        raise table.error(
            -1,
            "the last row has fewer cells than the header, so the file may be cut short. Copy "
            f"it again or, if those cells are empty, add a {table.separator!r} for each.",
        )


def with_rows(table: Table, kept: Sequence[int]) -> Table:
    """Return the table with only some of its rows, which keep their line numbers."""
    rows, numbers = [table.rows[n] for n in kept], [table.numbers[n] for n in kept]
    return attrs.evolve(table, rows=rows, numbers=numbers)


def texts(table: Table, name: str) -> list[str]:
    """Return a column as a CSV file would have it, whatever the table's format."""
    cells = table.column(name)
    return cells if table.separator else ["" if cell is None else str(cell) for cell in cells]


def _check_spelling(table: Table, wanted: Sequence[str]) -> None:
    """An optional column that is misspelt would be ignored, and would change the result."""
    absent = lacking(wanted, table.names)
    for name in lacking(table.names, wanted):
        if get_close_matches(column_key(name), absent, cutoff=0.8):
            hint = f"{suggest(name, absent)} If not, remove it."
            raise ConfigError(f"{table.path}: {name!r} is not a column. {hint}")


def plain(text: str) -> str:
    """Normalise how the spaces, accents and character widths of a text are encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def whole_number(text: str, digits: int = 9) -> int | None:
    """3, 3.0, 3,0 and 3E+00 are all 3. 3.000 may be three thousand, so it is None, as words are."""
    if not _WHOLE.fullmatch(text := plain(text)):
        return None
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() and number < 10**digits else None
