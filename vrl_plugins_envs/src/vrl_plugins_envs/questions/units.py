"""Separates an answer such as `5 \\text{ cm}` into its value and its unit.

Math-Verify drops whatever looks like a unit, so that 5 cm would equal 5 km, and 5 a.m. 5 p.m.
"""

import functools
import re

import attrs
import pint
from latex2sympy2_extended import NormalizationConfig, normalize_latex

_TEXT = r"\\(?:text|textrm|mbox|mathrm)\s*\{[^{}\d]*\}"
_POWER = r"\^(?:-?\d|\{-?\d\})"
_SPACE = r"(?:\s|~|\\[,;! ])"
_DEGREES = re.compile(rf"(?:\^\s*\\circ|\^\{{\\circ\}}|°)\s*([CF]?)(?=$|{_TEXT}$)")
_LATEX_UNIT = re.compile(rf"{_SPACE}*((?:{_TEXT}(?:{_POWER})?(?:{_SPACE}|/|\\cdot)*)+)$")
_PLAIN_UNIT = re.compile(rf"(?<=[\d}})])\s+([A-Za-z](?:[A-Za-z ./]|{_POWER})*)$")
_BASE = re.compile(r"(\d[\dA-F]*)_\{?(\d+)\}?")
_CURRENCY = re.compile(r"(-?)\\?([$€£¥])\s*([^$]+)")
_CURRENCY_NAMES = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yen"}
_POWER_WORDS = {"square": 2, "sq": 2, "squared": 2, "cubic": 3, "cu": 3, "cubed": 3}
_CHANGES_THE_VALUE = re.compile(
    r"""^(?:i|e|squared|cubed)$
    | \b(?:or|not|least|most|than|plus|minus|times\ \w+|factorial|pi
          | half|halves|thirds?|(?:four|fif|six|seven|eigh|nin|ten)ths?
          | dozens?|(?:hundred|thousand|[a-z]+illion)(?:th)?s?)\b""",
    re.IGNORECASE | re.VERBOSE,
)
"""Words after a number that are no unit, since `5 or more` and `5 dozen` are not 5."""


@attrs.frozen
class Quantity:
    value: str
    suffix: str = ""
    """The words that follow the value."""
    is_marked: bool = False
    """The suffix is set apart as text, as in `5\\text{ m}`. In `5 m` it may be a variable."""

    @property
    def has_unit(self) -> bool:
        """Whether the suffix is surely a unit, and not a product of variables, as in `2 xy`."""
        if _CHANGES_THE_VALUE.search(self.suffix):
            return False
        if self.is_marked:
            return True
        words = re.findall(r"[A-Za-z]+", self.suffix.replace(".", ""))
        return len(self.suffix) > 1 and _is_name_of_a_unit(words[0])


def split(text: str) -> Quantity:
    """Return the value and the unit. A currency, degrees and a numeral's base count as units."""
    if base := _BASE.fullmatch(text):
        return Quantity(base[1], f"base{base[2]}", is_marked=True)
    if money := _CURRENCY.fullmatch(text):
        amount = split(money[1] + money[3])
        if amount.suffix and not amount.has_unit:
            return amount
        return Quantity(amount.value, _CURRENCY_NAMES[money[2]], is_marked=True)
    in_words = _DEGREES.sub(r"\\text{degree \1}", text)
    if (unit := _LATEX_UNIT.search(in_words)) and unit.start():
        words = re.sub(r"\\[a-z]*|[{}~,;!]", " ", unit[1])
        return Quantity(in_words[: unit.start()], words.strip(), is_marked=True)
    if unit := _PLAIN_UNIT.search(text):
        return Quantity(text[: unit.start()], unit[1])
    return Quantity(text)


def same_unit(first: str, second: str) -> bool:
    """Return whether two spellings name one unit, as `cm^2` and `square centimetres` do."""
    return _normal_form(first) == _normal_form(second)


def _is_name_of_a_unit(word: str) -> bool:
    """Return whether Math-Verify lists a word, or Pint knows it. Pint takes `ab` for a unit."""
    if normalize_latex(f"1 {word}", NormalizationConfig(units=True)).strip() == "1":
        return True
    return (
        len(word) > 3 and word not in ("alpha", "gamma", "sigma") and _pints_name(word) is not None
    )


def _normal_form(unit: str) -> list[str]:
    """Return a unit's words under their standard names, followed by its powers."""
    names, powers = [], []
    for word in re.findall(r"-?\d+|/|[^\W\d]+", unit.replace(".", "")):
        if word[-1].isdigit():
            powers.append(word)
        elif word.lower() in _POWER_WORDS:
            powers.append(str(_POWER_WORDS[word.lower()]))
        elif word == "/":
            names.append("per")
        else:
            names += _standard_name(word).split("_")  # Pint calls mph "mile_per_hour".
    return names + powers


def _standard_name(word: str) -> str:
    """Return Pint's name for a unit, or else the word in lower case and in the singular."""
    if word in ("AM", "PM"):  # Elsewhere letter case matters, as it does in mW and MW.
        word = word.lower()
    singular = word.lower().removesuffix("s")
    return _pints_name(word) or _pints_name(singular) or singular


def _pints_name(word: str) -> str | None:
    try:
        return _registry().get_name(word)
    except pint.PintError:
        return None


@functools.cache
def _registry() -> "pint.UnitRegistry[float]":
    return pint.UnitRegistry()
