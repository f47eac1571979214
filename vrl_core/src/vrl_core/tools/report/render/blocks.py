"""The blocks that a report is laid out in. They hold plain text, which each format escapes."""

import attrs

Row = list[str]


@attrs.frozen
class Heading:
    text: str


@attrs.frozen
class TableBlock:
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
    """For HTML this is the SVG itself. Otherwise it is the path of the files, with no ending."""


@attrs.frozen
class Gallery:
    pictures: list[Picture]


Block = Heading | TableBlock | Notes | Gallery
