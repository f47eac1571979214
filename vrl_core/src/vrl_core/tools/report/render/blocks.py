"""The blocks that a report is laid out in. They hold plain text, which each format escapes."""

from typing import ClassVar

import attrs

from vrl_core.tools.report.results.answer import StudyAnswer

Row = list[str]


@attrs.frozen
class Opening:
    kind: ClassVar[str] = "opening"

    answer: StudyAnswer


@attrs.frozen
class TableBlock:
    kind: ClassVar[str] = "table"

    title: str
    columns: Row
    groups: list[tuple[str, list[Row]]]
    """Rows under a heading, such as a setting's name. The heading may be empty."""
    legend: str = ""
    word_columns: int = 1
    """How many columns hold words, and are set to the left. Those after them hold numbers."""

    @property
    def rows(self) -> list[Row]:
        return [row for _, rows in self.groups for row in rows]


@attrs.frozen
class Notes:
    kind: ClassVar[str] = "notes"

    items: list[str]


@attrs.frozen
class Bar:
    """A difference and its interval. Places run from 0 at the plot's left to 1 at its right."""

    name: str
    numbers: str
    verdict: str
    low: float
    middle: float
    high: float


@attrs.frozen
class Sketch:
    """A forest plot of the primary comparisons, for a report that has no figures."""

    kind: ClassVar[str] = "sketch"

    title: str
    bars: list[Bar]
    zero: float


@attrs.frozen
class Picture:
    name: str
    caption: str
    source: str
    """For HTML this is the SVG itself. Otherwise it is the path of the files, with no ending."""


@attrs.frozen
class Gallery:
    kind: ClassVar[str] = "gallery"

    pictures: list[Picture]


@attrs.frozen
class Fold:
    """A part of the report that is closed at first, in the formats that can do so."""

    kind: ClassVar[str] = "fold"

    title: str
    hint: str
    blocks: list["Block"]


Block = Opening | TableBlock | Notes | Sketch | Gallery | Fold
