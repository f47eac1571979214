"""A report as plain text: one screen of it for a terminal, or the whole."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import attrs
from rich.cells import cell_len

from vrl_core.tools.report.render.blocks import (
    Bar,
    Block,
    Fold,
    Notes,
    Opening,
    Row,
    Sketch,
    TableBlock,
)
from vrl_core.tools.report.results.answer import StudyAnswer

WIDTH = 100
SCREEN_LINES = 40
MOST_FINDINGS = 8
"""One screen has no more findings than this. The summary above them covers all."""
PLOT_WIDTH = 41
_THE_REST = "`vrl report --full` has the rest, and `-o report.html` adds the figures."


def text(headline: str, blocks: Iterable[Block]) -> str:
    return "\n\n".join([headline, *map(_paragraph, blocks)])


def screen(headline: str, brief: Sequence[Block], opening: Opening, extras: Iterable[Block]) -> str:
    """Return the `brief` layout if it fits, or else the opening and the `extras` that fit.

    No warning or limit is ever cut.
    """

    def page(blocks: Sequence[Block], footer: str = _THE_REST) -> str:
        return f"{text(headline, blocks)}\n\n{_wrapped(footer)}"

    if brief and _screen_lines(page(brief)) <= SCREEN_LINES:
        return page(brief)

    findings, footer = opening.answer.findings, _THE_REST
    if len(findings) > MOST_FINDINGS:
        footer = f"These are {MOST_FINDINGS} of {len(findings):,} findings. {footer}"
    shown: list[Block] = [Opening(attrs.evolve(opening.answer, findings=findings[:MOST_FINDINGS]))]
    for block in extras:
        if _screen_lines(page([*shown, block], footer)) <= SCREEN_LINES:
            shown.append(block)
    return page(shown, footer)


def sketch_lines(sketch: Sketch) -> list[str]:
    rows = [[bar.name, bar.verdict, _drawn(bar, sketch.zero), bar.numbers] for bar in sketch.bars]
    widths = _widths(rows)
    return [_aligned(row, widths, word_columns=3) for row in rows]


def _screen_lines(page: str) -> int:
    """Count the lines that a page takes in a terminal, which folds those that are too wide."""
    return sum(math.ceil(cell_len(line) / WIDTH) or 1 for line in page.splitlines())


def _paragraph(block: Block) -> str:
    return "\n".join(_lines(block))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Opening(answer):
            yield "\n\n".join(filter(None, _answer_parts(answer)))
        case Sketch():
            yield f"{block.title} (| is zero)"
            yield from (f"  {line}" for line in sketch_lines(block))
        case Fold():
            yield text(f"{block.title}\n{'=' * len(block.title)}", block.blocks)
        case Notes(items):
            yield _listed("Notes", items)
        case TableBlock():
            yield from _table_lines(block)


def _answer_parts(answer: StudyAnswer) -> Iterator[str]:
    yield _wrapped(" ".join(answer.summary))
    yield _listed("Warnings", answer.warnings, bullet="!")
    findings = [_wrapped(" ".join(each.sentences), "- ", "  ") for each in answer.findings]
    yield "\n".join([*findings, _wrapped(answer.key)]).strip()
    yield _listed("Limits", answer.limits)


def _listed(title: str, items: Sequence[str], bullet: str = "-") -> str:
    lines = [_wrapped(item, f"  {bullet} ", "    ") for item in items]
    return "\n".join([title, *lines]) if items else ""


def _drawn(bar: Bar, zero: float) -> str:
    """Draw an interval as dashes, with `o` at the difference."""

    def column(place: float) -> int:
        return round(place * (PLOT_WIDTH - 1))

    cells = [" "] * PLOT_WIDTH
    for at in range(column(bar.low), column(bar.high) + 1):
        cells[at] = "-"
    cells[column(zero)] = "|"
    cells[column(bar.middle)] = "o"
    return "".join(cells)


def _table_lines(table: TableBlock) -> Iterator[str]:
    widths = _widths([table.columns, *table.rows])
    yield table.title
    groups = table.groups
    if len(groups) == 1 and groups[0][0]:  # The heading of an only group goes above the columns.
        [(heading, rows)] = groups
        yield f"  {heading}"
        groups = [("", rows)]
    indent = "    " if any(heading for heading, _ in groups) else "  "
    yield indent + _aligned(table.columns, widths, table.word_columns)
    for heading, rows in groups:
        if heading:
            yield f"  {heading}"
        yield from (indent + _aligned(row, widths, table.word_columns) for row in rows)
    if table.legend:
        yield _wrapped(table.legend, "  ", "  ")


def _widths(rows: Sequence[Row]) -> list[int]:
    return [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]


def _aligned(row: Row, widths: Sequence[int], word_columns: int) -> str:
    cells = []
    for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
        padding = " " * (width - cell_len(cell))
        cells.append(cell + padding if column < word_columns else padding + cell)
    return "  ".join(cells).rstrip()


def _wrapped(words: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(
        words,
        WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
        break_long_words=False,
    )
