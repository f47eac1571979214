"""Parses CSV as spreadsheets and scripts save it, with any of the usual separators.

The caller says which columns it needs, so the header gives the separator and nothing is guessed
from the data. Libraries that guess a dialect take LaTeX's backslashes for escape characters.
"""

import csv
import io
import itertools
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.tables.table import Table, check_width, lacking, no_such_column

MAX_TITLE_LINES = 50
MAX_HEADER_CHARS = 100_000
MAX_CELL_CHARS = 10_000_000
_SEPARATORS = ",;\t|"


@attrs.frozen
class _Header:
    line: int
    separator: str
    names: list[str]

    @property
    def named_width(self) -> int:
        """The number of columns up to the last one that has a name."""
        return max(place for place, name in enumerate(self.names, 1) if name.strip())


def table_of_csv(path: Path, sha256: str, text: str, required: Sequence[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    lines = io.StringIO(text, newline=None)
    header = _find_header(path, lines, required)
    rows_by_line = _read_rows(path, lines, header)
    _refuse_split_cells(path, header, rows_by_line)
    rows, width = list(rows_by_line.values()), len(header.names)
    return Table(
        path,
        sha256,
        header.names,
        rows=[(row + [""] * (width - len(row)))[:width] for row in rows],
        numbers=list(rows_by_line),
        separator=header.separator,
        may_be_cut_short=_may_be_cut_short(text, header, rows),
    )


def _find_header(path: Path, lines: Iterator[str], required: Sequence[str]) -> _Header:
    """Find the first line that names the required columns. What is above it is a title."""
    candidates = []
    for number, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES), 1):
        for separator in _SEPARATORS:
            reader = csv.reader(
                [line[:MAX_HEADER_CHARS]], delimiter=separator, skipinitialspace=True
            )
            names = next(reader, [])
            if not lacking(required, names):
                check_width(path, names)
                return _Header(number, separator, names)
            candidates.append(names)
    # The error describes the line that looks most like the header.
    nearest = min(candidates, key=lambda names: (len(lacking(required, names)), len(names) < 2))
    raise no_such_column(path, lacking(required, nearest), nearest)


def _read_rows(path: Path, lines: Iterator[str], header: _Header) -> dict[int, list[str]]:
    """Return the cells of each row that is not empty, by the line on which the row begins."""
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    rows, line = {}, header.line + 1
    try:
        for row in reader:
            # The header comes again where two files have been joined.
            if row != header.names and "".join(row).strip():
                rows[line] = row
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"{path}, line {line}: {error}. Check its quotes.") from None
    return rows


def _refuse_split_cells(path: Path, header: _Header, rows: dict[int, list[str]]) -> None:
    """Refuse a row in which an unquoted separator may have split a cell, as in `1,000`.

    Such a row has text to the right of the last named column or, if its own last cell was empty,
    is longer than the others. Some programs end every row with a separator, and that is harmless.
    """
    if not rows:
        return
    named_width = header.named_width
    usual_width = max(len(header.names), min(statistics.multimode(map(len, rows.values()))))
    for line, row in rows.items():
        if "".join(row[named_width:]).strip():
            problem, other_cure = "more cells than the header has names", "name every column"
        elif len(row) > usual_width:
            problem, other_cure = "more cells than the other rows", "remove the empty ones"
        else:
            continue
        raise ConfigError(
            f"{path}, line {line}: it has {problem}. "
            f"Put quotes around any cell that holds {header.separator!r}, or {other_cure}."
        )


def _may_be_cut_short(text: str, header: _Header, rows: list[list[str]]) -> bool:
    """Return whether the last row lacks cells, and nothing shows that they were merely empty.

    Some programs leave out the empty cells that end a row. A file is taken to be one of theirs
    only if an earlier row is short too, and the last row has its line end.
    """
    width = header.named_width
    if not rows or len(rows[-1]) >= width:
        return False
    has_other_short_rows = any(len(row) < width for row in rows[:-1])
    return not (has_other_short_rows and text.endswith(("\n", "\r")))
