"""Mathematical equality, by Hugging Face's Math-Verify. Only a scoring process imports this.

Math-Verify reads LaTeX with a grammar, but it hands plain expressions and every numeral to SymPy's
`parse_expr`, which calls `eval`. So only its LaTeX reader is used, and `parse_expr` is replaced by
a function that reads a single numeral or name.
"""

import logging
import math
import re
import unicodedata
from dataclasses import replace
from typing import Any, NoReturn

import math_verify
import sympy
from sympy.parsing import sympy_parser

from vrl_plugins_envs.questions import numerals, units
from vrl_plugins_envs.questions.syntax import unwrapped

MAX_ANSWER_CHARS = 2000
MAX_DIGITS = 100_000
"""A power or a factorial with more digits than this is compared as it is written."""
_DECIMAL_PLACES = 6
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_FUNCTIONS = "(?:arc)?(?:sin|cos|tan)h?|sec|csc|cot|exp|ln|log"
_PLAIN_NOTATION = [
    (r"\*\*", "^"),
    (r"\^\s*(-\d+)", r"^{\1}"),
    (r"(?<![\\a-zA-Z])pi(?![a-zA-Z])", r"\\pi "),
    (rf"(?<![\\a-zA-Z])({_FUNCTIONS})(?=[(_^]| [a-z]\b)", r"\\\1 "),
    (r"∞", r"\\infty "),
    (r"°", r"^\\circ "),
    (r"(?<=\d)\s*x\s*(?=10\^)", r"\\times "),
    (r"√\s*(\d+(?:\.\d+)?|[a-zA-Z])", r"\\sqrt{\1}"),
    (r"√", "sqrt"),
    (r"^([-+]?[\d.]+)e([-+]?\d+)$", r"\1E\2"),
    (r"^(-?\d+) (\d+)/(\d+)$", r"\1\\frac{\2}{\3}"),
    (r"(?<![\w^.])(\d+)\s*\(", r"\1\\cdot("),  # Math-Verify reads 2(3) as a mixed number, 5.
]
"""Pairs of a pattern and its replacement, which turn plain notation into LaTeX."""
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALE = re.compile(rf"(?<=[\d}}])\s*(\\text\{{)?\s*({'|'.join(_SCALES)})\b", re.IGNORECASE)
_BOXED = re.compile(r".*\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}.*", re.DOTALL)
_TIME = re.compile(r"\d\d?:[0-5]\d")
_NUMBERS_IN_A_ROW = re.compile(r"-?[\d.]+(?: +[\d.]+)+")
_WORDS = re.compile(r"[A-Za-z ]{4,}")


def forbid_evaluation() -> None:
    """Take `eval` out of SymPy's reading of text, for the rest of this process."""
    logging.getLogger("math_verify").setLevel(logging.ERROR)
    sympy_parser.parse_expr = _atom  # `sympify` looks it up on each call.
    sympy_parser.eval_expr = _refuse  # This stops those who hold the original `parse_expr`.


def _atom(text: str, **_: Any) -> Any:
    if re.fullmatch(r"[-+]?\d+", text):
        return sympy.Integer(int(text))
    if re.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?", text):
        return sympy.Float(text)
    if text.isidentifier():
        return sympy.Symbol(text)
    return _refuse()


def _refuse(*_: object) -> NoReturn:
    raise SyntaxError("text is never run as code")


def same_maths(answer: str, expected: str) -> bool:
    """Return whether two answers are equal. Either may leave out the other's unit."""
    if len(answer) > MAX_ANSWER_CHARS:
        return False
    answer, expected = _final_answer(answer), _final_answer(expected)
    given, wanted = units.split(answer), units.split(expected)
    if given.suffix and wanted.suffix and (given.has_unit or wanted.has_unit):
        return units.same_unit(given.suffix, wanted.suffix) and _same_value(
            given.value, wanted.value
        )
    return _same_value(
        given.value if given.has_unit else answer, wanted.value if wanted.has_unit else expected
    )


def _final_answer(text: str) -> str:
    """Return what is in the text's only box, if it has one, with words for numbers as numbers."""
    if text.count("\\boxed") == 1 and (box := _BOXED.fullmatch(text)):
        text = box[1]
    text = numerals.tidy(unwrapped(text)).removesuffix(".")
    text = _SCALE.sub(_as_power_of_ten, text)
    text = re.sub(r"\s*(?:\\text\{\s*percent\s*\}|percent)$", r"\\%", text)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"^{{{m[0].translate(_SUPERSCRIPTS)}}}", text)
    return text.removesuffix("\\text{}")


def _as_power_of_ten(scale: re.Match[str]) -> str:
    opening, word = scale.groups("")  # A `\text{` may go on to a unit, so it is opened again.
    return f"\\cdot 10^{{{_SCALES[word.lower()]}}}{opening}"


def _same_value(answer: str, expected: str) -> bool:
    if answer.split() == expected.split():
        return True
    if _TIME.fullmatch(answer) and _TIME.fullmatch(expected):
        # As ratios, the times 2:30 and 1:15 would be equal.
        return answer.lstrip("0") == expected.lstrip("0")
    if _WORDS.fullmatch(answer) and _WORDS.fullmatch(expected):
        # As products of letters, "east" and "seat" would be equal.
        return answer.casefold().split() == expected.casefold().split()
    given, wanted = _parsed(answer), _parsed(expected)
    if any(map(_too_large, given + wanted)):
        return any(each in wanted for each in given)
    if not math_verify.verify(wanted, given, _DECIMAL_PLACES, timeout_seconds=None):
        return False
    return "%" in answer + expected or not _far_apart(given[0], wanted[0])


def _parsed(text: str) -> list[Any]:
    """Return the expression, if the text is one, and then the text in normal form."""
    if "%" not in text and (numeral := numerals.standard_form(numerals.bare(text))):
        text = numeral
    if _NUMBERS_IN_A_ROW.fullmatch(text):  # Math-Verify would add them up, as a mixed number.
        text = ", ".join(text.split())
    text = re.sub("[¼-¾⅐-⅞]", _as_fraction, text)
    for pattern, replacement in _PLAIN_NOTATION:
        text = re.sub(pattern, replacement, text)
    if "\\boxed" not in text:
        text = f"\\boxed{{{text}}}"
    config = math_verify.LatexExtractionConfig(boxed_match_priority=0)
    # Left to itself, it drops whatever looks like a unit, even the variables of 2m and 3t.
    normalization = replace(config.normalization_config, units=False)
    config = replace(config, normalization_config=normalization)
    return list(math_verify.parse(text, [config], "first_match", "first_match", None))


def _as_fraction(character: re.Match[str]) -> str:
    above, below = unicodedata.normalize("NFKC", character[0]).split("\N{FRACTION SLASH}")
    return f"\\frac{{{above}}}{{{below}}}"


def _too_large(expression: Any) -> bool:
    """Say whether working it out would give a huge number. Inner parts are looked at first."""
    if isinstance(expression, str):
        return False
    for part in sympy.postorder_traversal(expression):
        if isinstance(part, sympy.Pow):
            base = abs(math.log10(_size(part.base) or 1))
            if base * _size(part.exp) > MAX_DIGITS:
                return True
        grows_fast = isinstance(part, sympy.exp | sympy.factorial | sympy.gamma)
        if grows_fast and _size(part.args[0]) > MAX_DIGITS / 5:
            return True
    return False


def _size(expression: Any) -> float:
    """Return the absolute value of a finite number, at most 1e300, and 2 for anything else."""
    if not getattr(expression, "is_number", False):
        return 2.0
    size = abs(expression.evalf(5))
    return float(min(size, 1e300)) if size.is_Number and size.is_finite else 2.0


def _far_apart(given: Any, wanted: Any) -> bool:
    """Catch tiny numbers that differ. Math-Verify rounds, so that 1e-7 would equal 2e-7."""
    if not all(getattr(each, "is_number", False) for each in (given, wanted)):
        return False
    size = abs(wanted.evalf())
    if not (size.is_Number and size.is_finite and size < 1):
        return False
    gap = abs((given - wanted).evalf(chop=1e-100 if size == 0 else False))
    return bool(gap.is_Number and gap > size / 10**4)
