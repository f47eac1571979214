"""Keeps a name as text in a CSV file, where a spreadsheet would run it or pandas respell it."""

import re

GUARD = "'"

_INTEGER = re.compile(r"0|[1-9][0-9]{0,8}")
_FLOAT_OF_INTEGER = re.compile(r"(0|[1-9][0-9]{0,8})[.,]0{1,2}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,6}(?<=[yhletr]))?"
_AT_RISK = re.compile(
    r"[=+\-@'#＝＋－＠\s].*"  # A formula, an error value, or the guard itself.
    r"|(?=.*\d)[\d\W]+(?:[et][\d\W]+z?|[ap]m)?"  # A number, a date or a time.
    rf"|(?=.*\d)[\d\W]*{_MONTH}[\d\W]*"
    r"|true|false|nan?|n/a|<na>|null|(?-i:None)|inf(?:inity)?",
    re.IGNORECASE | re.DOTALL,
)


def guarded(text: str) -> str:
    """Put an apostrophe before a text such as `=1+1`, `007`, `3-4` or `NA`."""
    if _AT_RISK.fullmatch(text) and not _INTEGER.fullmatch(text):
        return GUARD + text
    return text


def unguarded(text: str) -> str:
    """Undo `guarded`. A bare `2.0` was `2` before it was saved again, or it would have a guard."""
    if number := _FLOAT_OF_INTEGER.fullmatch(text):
        return number[1]
    if text.startswith(GUARD) and _AT_RISK.fullmatch(text[1:]):
        return text[1:]
    return text
