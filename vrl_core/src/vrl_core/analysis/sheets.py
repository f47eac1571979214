"""Reads a table of text as spreadsheets and editors save it."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

import attrs
import charset_normalizer

from vrl_core.errors import ConfigError, suggest

MAX_BYTES = 200_000_000
MAX_TITLE_LINES = 50
_WHOLE = re.compile(r"\+?[0-9]{1,9}(?:[.,](?![0-9]{3}$)[0-9]{0,20})?(?:[eE][-+]?0*[0-9])?")


@attrs.frozen
class Sheet:
    path: Path
    required: Sequence[str]
    optional: Sequence[str]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and its cells: the required columns, then the optional ones."""
        lines = io.StringIO(self._text(), newline="")
        skipped, separator, header = self._header(lines)
        width = len(header)
        places = [header.index(name) if name in header else width for name in self._columns]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                line = skipped + reader.line_num
                if len(row) != width and "".join(row[width:]).strip():
                    raise self.error(
                        line,
                        f"it has more cells than the header. Quote any that hold {separator!r}.",
                    )
                row[width:] = [""] * (1 + max(0, width - len(row)))
                cells = [row[place].strip() for place in places]
                again = cells[0].lower() == self.required[0] and _names(row[:width]) == header
                if any(cells) and not again:
                    yield line, cells
        except csv.Error as error:
            raise self.error(skipped + reader.line_num, f"{error}. Check its quotes.") from None

    def error(self, line: int, problem: str) -> ConfigError:
        return ConfigError(f"{self.path}, line {line}: {problem}")

    @property
    def _columns(self) -> list[str]:
        return [*self.required, *self.optional]

    def _text(self) -> str:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ConfigError(f"cannot read {self.path}: {error.strerror}.") from None
        if len(data) > MAX_BYTES:
            raise ConfigError(f"{self.path} is over {MAX_BYTES // 10**6} MB. Split it by setting.")
        text = charset_normalizer.from_bytes(
            data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
        ).best()
        if text is None or "\0" in str(text):
            raise ConfigError(f"{self.path} is not text. Save the table as CSV, in UTF-8.")
        return str(text)

    def _header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """The first line that names the required columns, under any separator."""
        nearest: list[str] = []
        for number, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES), 1):
            for separator in ",;\t|":
                cells = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
                names = _names(next(cells, []))
                if not self._lacking(names):
                    self._check(number, names)
                    return number, separator, names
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
