"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction

MAX_CHARS = 1000
_GROUPING = {".": r"[, '’]", ",": r"[. '’]"}
"""What may separate thousands, for each decimal mark."""
_NUMERALS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)"
        rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, group in _GROUPING.items()
}
_MIXED = re.compile(r"(-?)(\d+) (\d+)/([1-9]\d*)")
_FRACTION = re.compile(r"([^/]+)/([^/]+)|(-?)\\[dt]?frac\{([^{}]+)\}\{([^{}]+)\}")


def tidy(text: str) -> str:
    """Return the text with ASCII digits, spaces and minus signs."""
    plain = []
    for character in text:
        if character.isspace():
            plain.append(" ")
        elif character in "−–":
            plain.append("-")
        elif unicodedata.east_asian_width(character) == "F":
            plain.append(unicodedata.normalize("NFKC", character))
        else:
            plain.append(character)
    return "".join(plain).strip()


def standard_form(text: str, mark: str = ".") -> str | None:
    """Return a numeral with a decimal point and no grouping, or None if `text` is no numeral.

    `mark` is the decimal mark of `text`. With ",", `1.234,5` gives `1234.5`.
    """
    if len(text) > MAX_CHARS:
        return None
    text = tidy(text)
    if not _NUMERALS[mark].fullmatch(text):
        return None
    return re.sub(_GROUPING[mark], "", text).replace(mark, ".")


def marks_shown(texts: Iterable[str]) -> set[str]:
    """Return the decimal marks that some numeral must have: `0,5` shows one and `1,234` none."""
    shown = set()
    for text in texts:
        possible = [mark for mark in _GROUPING if standard_form(bare(text), mark)]
        if len(possible) == 1:
            shown.add(possible[0])
    return shown


def bare(text: str) -> str:
    """Return the text without signs of currency or percent, or LaTeX's dollars and spaces."""
    text = re.sub(r"\\[!,]|\\(?=[$%])", "", text.replace("{,}", ","))
    signs = {c for c in text if c == "%" or unicodedata.category(c) == "Sc"}
    for sign in signs:  # A sign between two digits stays, so that `5%5` is not 55.
        text = re.sub(rf"(?<!\d){re.escape(sign)}|{re.escape(sign)}(?!\d)", "", text)
    return text.strip()


def value(text: str) -> Fraction | None:
    """Return the value of a numeral or a fraction, or None if it is neither. `50%` is 50."""
    if len(text) > MAX_CHARS:
        return None
    text = bare(tidy(text))
    if numeral := standard_form(text):
        return Fraction(numeral)
    if mixed := _MIXED.fullmatch(text):
        size = int(mixed[2]) + Fraction(int(mixed[3]), int(mixed[4]))
        return -size if mixed[1] else size
    if not (match := _FRACTION.fullmatch(text)):
        return None
    above, below = standard_form(match[1] or match[4]), standard_form(match[2] or match[5])
    if not above or not below or not Fraction(below):
        return None
    quotient = Fraction(above) / Fraction(below)
    return -quotient if match[3] else quotient
