"""The scorers that are quick enough to run in the study's own process."""

import re
import string
import unicodedata
from collections.abc import Sequence
from fractions import Fraction

from vrl_plugins_envs.questions import numerals
from vrl_plugins_envs.questions.syntax import unwrapped

LETTERS = string.ascii_uppercase
_ROUNDING = Fraction(1, 10**8)
"""A spreadsheet saves 1/3 as 0.333333333, so a decimal is trusted to about eight digits."""
_MOST_ROUNDING = Fraction(1, 1000)
"""However large a sum of money is, a cent is no rounding."""
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_LETTER = re.compile(r"(?:option |choice )?\(?([a-z])(?:(?:[).:]+| - )\s*(.*))?", re.DOTALL)


def plain(text: str) -> str:
    """Return one form for texts that differ only in letter case, spacing or kind of quote."""
    text = unicodedata.normalize("NFC", numerals.tidy(text)).translate(STRAIGHT_QUOTES)
    return " ".join(text.casefold().split())


def _without_markup(text: str) -> str:
    """Return the plain text without a final full stop, or markup or quotes around it."""
    text = unwrapped(_without_full_stop(plain(text)))
    if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return _without_full_stop(text)


def _without_full_stop(text: str) -> str:
    """Remove one full stop at the end. Several are kept, since `...` means something."""
    return text if text == "." or text.endswith("..") else text.removesuffix(".")


def same_text(answer: str, expected: str) -> bool:
    """Compare as text, except that `4` equals `4.0`, since spreadsheets rewrite numbers."""
    answer, expected = _without_markup(answer), _without_markup(expected)
    if answer == expected:
        return True
    given, wanted = numerals.standard_form(answer), numerals.standard_form(expected)
    if not given or not wanted:
        return False
    is_code = any(re.match(r"0\d", each) for each in (given, wanted))  # 007 is not 7.
    return not is_code and Fraction(given) == Fraction(wanted)


def same_number(answer: str, expected: str, tolerance: float) -> bool:
    answer = _without_markup(answer)
    given, wanted = numerals.value(answer), numerals.value(expected)
    if given is None or wanted is None:
        return False
    readings = [(given, wanted)]
    # Against a bare number, 50% may be 50 or 0.5. Against another percentage it may not.
    if "%" in answer and "%" not in expected:
        readings.append((given / 100, wanted))
    if "%" in expected and "%" not in answer:
        readings.append((given, wanted / 100))
    return any(_is_close(*reading, tolerance) for reading in readings)


def _is_close(given: Fraction, wanted: Fraction, tolerance: float) -> bool:
    rounding = 0 if wanted.denominator == 1 else min(_ROUNDING * abs(wanted), _MOST_ROUNDING)
    return abs(given - wanted) <= max(rounding, Fraction(str(tolerance)) * abs(wanted))


def by_letter(answer: str, choices: Sequence[str]) -> int | None:
    """Return the index that `B`, `(b)` or `B. Paris` names. Without `choices`, any letter does."""
    match = _LETTER.fullmatch(_without_markup(answer))
    if not match:
        return None
    index = LETTERS.index(match[1].upper())
    if not choices:
        return None if match[2] else index
    if index >= len(choices) or (match[2] and not same_text(match[2], choices[index])):
        return None
    return index


def by_text(answer: str, choices: Sequence[str]) -> int | None:
    """Return the index of the choice that `answer` spells out."""
    if answer in choices:  # Choices may differ in letter case alone, as `Co` and `CO` do.
        return choices.index(answer)
    for index, choice in enumerate(choices):
        if same_text(answer, choice):
            return index
    return None


def same_choice(answer: str, expected: str, choices: Sequence[str]) -> bool:
    """Say whether `answer` names the choice whose letter is `expected`."""
    index = by_letter(answer, choices)
    if index is None:
        index = by_text(answer.strip(), choices)
    if index is None:
        return False
    wanted = LETTERS.index(expected)
    return choices[index] == choices[wanted] if choices else index == wanted
