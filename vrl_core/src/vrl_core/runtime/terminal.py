"""Text from models, pages and users must not steer the terminal that shows it."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` with control characters, other than tab and newline, written as escapes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def columns(rows: list[list[str]]) -> str:
    """Align rows of cells. Nothing is wrapped or cut, so that the output can be searched."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
