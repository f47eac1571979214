"""A report as a reader meets it, before any format: headings, tables and notes of plain text."""

from pathlib import Path

import attrs

Row = list[str]


@attrs.frozen
class Heading:
    text: str


@attrs.frozen
class Table:
    title: str
    columns: Row
    groups: list[tuple[str, list[Row]]]
    """Rows under a heading, such as a setting's name. The heading may be empty."""
    legend: str = ""
    words: int = 1
    """How many columns hold words, and are set to the left. Those after them hold numbers."""


@attrs.frozen
class Notes:
    items: list[str]


@attrs.frozen
class Picture:
    caption: str
    path: Path
    """Of its files, without their endings."""


Block = Heading | Table | Notes | Picture
