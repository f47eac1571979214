"""A report as one HTML file, or as a fragment for a notebook."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.cells import cell_len

from vrl_core.contract.errors import ConfigError
from vrl_core.tools.report.render import colours, latex, layout
from vrl_core.tools.report.render.blocks import Block, Fold, Notes, TableBlock
from vrl_core.tools.report.render.figures import Painter
from vrl_core.tools.report.render.page import policy
from vrl_core.tools.report.render.phrases import on_one_line, title
from vrl_core.tools.report.render.text import sketch_lines
from vrl_core.tools.report.results.study import Results

LONGEST_WORD = 14
"""A longer word in a name may be broken, so that one label does not decide a table's width."""
CELL_PADDING = 1.3
"""In characters, as in report.css."""


def html(results: Results, page: bool) -> str:
    """Return a whole page, or else a fragment. Without matplotlib it has no figures."""
    import jinja2

    try:
        blocks = layout.whole(results, Painter(results).svg)
    except ConfigError as error:
        blocks = [*layout.whole(results), Notes([f"There are no figures: {error}"])]
    tables = list(_tables(blocks))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(width_of=_width, sketch_lines=sketch_lines)
    return environment.get_template("report.html").render(
        page=page,
        headline=layout.headline(results),
        blocks=blocks,
        title_of=lambda label: on_one_line(title(results, label)),
        table_widths=sorted(set(map(_width, tables))),
        dark_colours=colours.ON_DARK,
        spellings=latex.spellings("".join(map(_text, tables))),
        policy=policy,
    )


def _tables(blocks: Iterable[Block]) -> Iterator[TableBlock]:
    for block in blocks:
        if isinstance(block, Fold):
            yield from _tables(block.blocks)
        elif isinstance(block, TableBlock):
            yield block


def _text(table: TableBlock) -> str:
    headings = [heading for heading, _ in table.groups]
    return "".join([*table.columns, *headings, *(cell for row in table.rows for cell in row)])


def _width(table: TableBlock) -> int:
    """Return how many characters wide a table is when every cell is wrapped, rounded up to 5.

    In less room than that, the page lists each row's cells under their own column names.
    """
    total = 0.0
    for number, cells in enumerate(zip(table.columns, *table.rows, strict=True)):
        longest = max((cell_len(word) for cell in cells for word in cell.split()), default=0)
        if number < table.word_columns:
            longest = min(longest, LONGEST_WORD) + 2
        total += longest + CELL_PADDING
    return 5 * math.ceil(total / 5)
