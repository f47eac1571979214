"""Reads a table of text as spreadsheets and editors save it."""

import csv
import io
import itertools
import operator
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import SupportsIndex

import attrs
import numpy as np

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.plugins.files import read_text
from vrl_core.tools.report.analysis.outcomes import Ints, numbered

MAX_MB = 200
MAX_TITLE_LINES = 50
_WHOLE = re.compile(r"\+?[0-9]{1,9}(?:[.,](?![0-9]{3}$)[0-9]{0,20})?(?:[eE][-+]?0*[0-9])?")


@attrs.frozen
class Column:
    """A column, held as its distinct texts and a code for each row, so a text is parsed once."""

    texts: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: list[str]) -> "Column":
        return cls(list(map(str.strip, dict.fromkeys(cells))), numbered(cells)).merged(str)

    def merged(self, key: Callable[[str], Hashable]) -> "Column":
        """Merge the texts that have the same key, and keep the first spelling of each."""
        codes = numbered(map(key, self.texts))
        firsts = np.unique(codes, return_index=True)[1]
        return Column([self.texts[first] for first in firsts.tolist()], codes[self.codes])

    def map(self, function: Callable[[str], int]) -> Ints:
        return np.fromiter(map(function, self.texts), np.intp)[self.codes]

    def at(self, rows: Ints) -> list[str]:
        return [self.texts[code] for code in self.codes[rows].tolist()]

    def __getitem__(self, row: SupportsIndex) -> str:
        return self.texts[self.codes.item(row)]


@attrs.frozen
class Sheet:
    path: Path
    required: Sequence[str]
    optional: Sequence[str]

    def read(self) -> tuple[list[int], list[Column]]:
        """Return the line number of each row with content, and the columns, required first."""
        text = self._text()
        lines = io.StringIO(text, newline="")
        skipped, separator, typed = self._header(lines)
        header = _names(typed)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        present = [name for name in self._columns if name in header]
        wanted = operator.itemgetter(*map(header.index, present))
        width, numbers, cells = len(header), list[int](), list[str]()
        padding, repeated_header = [""] * width, wanted(typed)
        named_width = max(place for place, name in enumerate(header, 1) if name)
        short_lines = []
        try:
            for row in reader:
                if len(row) != width and "".join(row[width:]).strip():
                    cure = f"Quote any that hold {separator!r}."
                    line = skipped + reader.line_num
                    raise self.error(line, f"it has more cells than the header. {cure}")
                found = wanted(row if len(row) >= width else row + padding)
                if found != repeated_header and "".join(found).strip():
                    cells += found
                    numbers.append(skipped + reader.line_num)
                    if len(row) < named_width:
                        short_lines.append(numbers[-1])
        except csv.Error as error:
            line = max([skipped, *numbers[-1:]]) + 1
            raise self.error(line, f"{error}. Check its quotes.") from None
        if short_lines and short_lines[-1] == numbers[-1]:
            # Some programs leave out the empty cells that end a row. A file is taken to be one of
            # theirs only if an earlier row is short too, and the last row has its line end.
            left_out = len(short_lines) > 1 and text.endswith(("\n", "\r"))
            if not left_out:
                raise self.error(
                    numbers[-1],
                    "the last row has fewer cells than the header, so the file may be cut short. "
                    f"Copy it again or, if those cells are empty, add a {separator!r} for each.",
                )
        read = {name: Column.of(cells[n :: len(present)]) for n, name in enumerate(present)}
        blank = Column([""], np.zeros(len(numbers), np.intp))
        return numbers, [read.get(name, blank) for name in self._columns]

    def error(self, line: int, problem: str) -> ConfigError:
        return ConfigError(f"{self.path}, line {line}: {problem}")

    @property
    def _columns(self) -> list[str]:
        return [*self.required, *self.optional]

    def _text(self) -> str:
        text = read_text(self.path, MAX_MB)
        if "\0" in text:
            raise ConfigError(f"{self.path} is not text. Save the table as CSV, in UTF-8.")
        return text

    def _header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """Find the line that names the required columns. Return its number, separator and cells."""
        nearest: list[str] = []
        for number, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES), 1):
            for separator in ",;\t|":
                reader = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
                names = _names(cells := next(reader, []))
                if not self._lacking(names):
                    self._check(number, names)
                    return number, separator, cells
                nearest = min(nearest, names, key=lambda n: (len(self._lacking(n)), not n))
        raise ConfigError(
            f"{self.path} has no column {' or '.join(self._lacking(nearest))}. Its header needs "
            f"{', '.join(self.required)}, and may have {', '.join(self.optional)}; "
            f"it has {', '.join(filter(None, nearest))[:200] or 'nothing'}."
        )

    def _lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in self.required if name not in names]

    def _check(self, line: int, names: Sequence[str]) -> None:
        """An optional column that is misspelt would be ignored, and would change the result."""
        absent = [name for name in self.optional if name not in names]
        for name in names:
            if name in self._columns and names.count(name) > 1:
                raise self.error(line, f"two columns are called {name}. Remove one.")
            if name not in self._columns and get_close_matches(name, absent, cutoff=0.8):
                hint = f"{suggest(name, absent)} If not, remove it."
                raise self.error(line, f"{name!r} is not a column. {hint}")


def plain(text: str) -> str:
    """Normalise how the spaces, accents and character widths of a text are encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def whole_number(text: str) -> int | None:
    """3, 3.0, 3,0 and 3E+00 are all 3. 3.000 may be three thousand, so it is None, as words are."""
    if not _WHOLE.fullmatch(text := plain(text)):
        return None
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() and number < 10**9 else None


def _names(cells: Sequence[str]) -> list[str]:
    """`First Success`, `firstSuccess` and `first-success` are all `first_success`."""
    spaced = (re.sub("(?<=[a-z])(?=[A-Z])", " ", plain(cell)) for cell in cells)
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in spaced]
