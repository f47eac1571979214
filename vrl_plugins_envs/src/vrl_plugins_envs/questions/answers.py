"""Reads the answer column, undoing what a spreadsheet's locale does to numbers."""

import re
from collections.abc import Mapping
from typing import Any

from vrl_core import Table
from vrl_plugins_envs.questions import numerals
from vrl_plugins_envs.questions.cells import text_of
from vrl_plugins_envs.questions.syntax import unwrapped

_SPREADSHEET_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|N/A|ERROR!|#{3,})")
_SHORTENED = re.compile(r"-?\d[.,]\d{5}E\+1\d")
"""Excel saves a number of 12 or more digits like this, and so loses the rest of them."""
_DATE = re.compile(r"\d\d?[-. ]+[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d|\d\d?/\d\d?/\d{4}|\d{4}-\d\d-\d\d")


def accepted_answers(
    table: Table, cells: Mapping[int, Any], scorer: str, decimal: str | None
) -> list[tuple[str, ...]]:
    """Return the texts that count as right for each row, given its cell in the answer column."""
    written = {row: _written(table, row, cell, scorer) for row, cell in cells.items()}
    every_text = [text for texts in written.values() for text in texts]
    mark = decimal or _decimal_mark(table, every_text, scorer)
    accepted = []
    for row, texts in written.items():
        # A number in JSON or parquet has a decimal point whatever the text around it has.
        own_mark = mark if isinstance(cells[row], str | list) else "."
        forms = [form for text in texts for form in _forms(table, row, text, scorer, own_mark)]
        accepted.append(tuple(forms))
    return accepted


def _written(table: Table, row: int, cell: Any, scorer: str) -> list[str]:
    """Return the answers in a cell as texts. Refuse one that a spreadsheet has damaged."""
    if isinstance(cell, dict):
        raise table.error(
            row, "its answer is an object. Make it text, or use a scorer of your own."
        )
    several = isinstance(cell, list) and all(isinstance(each, str) for each in cell)
    texts = [text for each in (cell if several else [cell]) if (text := text_of(each))]
    for text in texts:
        is_date = scorer != "exact" and _DATE.fullmatch(text)
        if is_date or _SPREADSHEET_ERROR.fullmatch(text) or _SHORTENED.fullmatch(text):
            raise table.error(
                row,
                f"the answer {text!r} looks like what a spreadsheet makes of a fraction, a long "
                "number or a formula. Format the column as text, and type it again.",
            )
        if scorer == "exact" and "\\boxed" in unwrapped(text):
            raise table.error(
                row,
                "its answer is a worked solution, which no reply would equal. "
                'Set scorer = "math", or name the column of final answers.',
            )
    return [_final_answer(text, scorer) for text in texts]


def _final_answer(text: str, scorer: str) -> str:
    """Return what follows `####`, with which GSM8K ends a worked solution."""
    final = text.rpartition("####")[2].strip()
    return final if scorer != "exact" or numerals.standard_form(final) else text


def _decimal_mark(table: Table, texts: list[str], scorer: str) -> str | None:
    """Return the file's decimal mark, or None if it is in doubt.

    Spreadsheets separate cells with semicolons where the decimal mark is a comma. Elsewhere `1,2`
    is taken for a list, unless the answers have to be numbers.
    """
    shown = numerals.marks_shown(texts)
    if table.separator != ";" and not ("," in shown and scorer == "number"):
        return "."
    return shown.pop() if len(shown) == 1 else None


def _forms(table: Table, row: int, text: str, scorer: str, mark: str | None) -> list[str]:
    """Return the spellings of an answer that count as right.

    A numeral is rewritten with a decimal point. It also counts as it was written, unless a reader
    would take that for another number. `mark` is the file's decimal mark, or None if that is in
    doubt.
    """
    bare = numerals.bare(text) if scorer == "number" else text
    with_point, with_comma = numerals.standard_form(bare, "."), numerals.standard_form(bare, ",")
    if with_point and with_comma and with_point != with_comma and not mark:
        raise table.error(
            row,
            f"the answer {text!r} may be {with_point} or {with_comma}. "
            'Say which decimal mark the file has: decimal = "." or ",".',
        )
    numeral = (with_comma or with_point) if mark == "," else with_point
    if not numeral and (scorer == "number" or not mark):
        numeral = with_comma
    if scorer == "number":
        if not numeral and numerals.value(text) is None:
            raise table.error(
                row, f'the answer {text[:40]!r} is not a number. Mend it, or use scorer = "math".'
            )
        percent = "%" if "%" in text else ""
        return [numeral + percent if numeral else text]
    if not numeral or numeral == text:
        return [text]
    is_misleading = with_point and with_point != numeral
    return [numeral] if is_misleading else [numeral, text]
