"""A report as a reader meets it, before any format: all of it plain text."""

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
    source: str
    """In HTML the SVG itself, and elsewhere the path of its files, without their endings."""


@attrs.frozen
class Gallery:
    pictures: list[Picture]


Block = Heading | Table | Notes | Gallery
