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
    """Its distinct texts, and which of them each row has, so that each is looked at once."""

    texts: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: list[str]) -> "Column":
        return cls(list(map(str.strip, dict.fromkeys(cells))), numbered(cells)).merged(str)

    def merged(self, key: Callable[[str], Hashable]) -> "Column":
        """Texts with one key become one, as it was first spelt."""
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
        """The line of each row that has content, and the required and the optional columns."""
        lines = io.StringIO(self._text(), newline="")
        skipped, separator, typed = self._header(lines)
        header = _names(typed)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        present = [name for name in self._columns if name in header]
        wanted = operator.itemgetter(*map(header.index, present))
        width, numbers, cells = len(header), list[int](), list[str]()
        padding, again = [""] * width, wanted(typed)
        try:
            for row in reader:
                if len(row) != width and "".join(row[width:]).strip():
                    cure = f"Quote any that hold {separator!r}."
                    line = skipped + reader.line_num
                    raise self.error(line, f"it has more cells than the header. {cure}")
                found = wanted(row if len(row) >= width else row + padding)
                if found != again and "".join(found).strip():
                    cells += found
                    numbers.append(skipped + reader.line_num)
        except csv.Error as error:
            line = max([skipped, *numbers[-1:]]) + 1
            raise self.error(line, f"{error}. Check its quotes.") from None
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
        """The first line that names the required columns, under any separator."""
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
    """One form for text that differs only in how its spaces, accents or widths are encoded."""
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
