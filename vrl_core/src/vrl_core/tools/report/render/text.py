"""A report for the terminal, and as markdown."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from rich.cells import cell_len

from vrl_core.tools.report.render.blocks import Block, Gallery, Heading, Notes, Row, TableBlock

WIDTH = 100
_MARKUP = re.compile(r"[\\`*_|$~#]|](?=[(\[:])|^>|^[-+](?= )")


def text(headline: str, blocks: Iterable[Block]) -> str:
    return "\n\n".join([headline, *("\n".join(_lines(block)) for block in blocks)])


def markdown(headline: str, blocks: Iterable[Block]) -> str:
    parts = ("\n".join(_markdown_lines(block)) for block in blocks)
    return "\n\n".join([f"# {_escaped(headline)}", *parts])


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(words):
            yield from (words, "=" * len(words))
        case Notes(items):
            yield "Notes"
            for item in items:
                yield _wrapped(item, "  - ", "    ")
        case TableBlock(title, columns, groups, legend, words):
            rows = [row for _, rows in groups for row in rows]
            widths = [max(map(cell_len, cells)) for cells in zip(columns, *rows, strict=True)]
            alone = len(groups) == 1 and groups[0][0]
            yield title
            if alone:
                yield f"  {alone}"
            indent = " " * (4 if any(name for name, _ in groups) and not alone else 2)
            yield indent + _aligned(columns, widths, words)
            for name, rows in groups:
                if name and not alone:
                    yield f"  {name}"
                yield from (indent + _aligned(row, widths, words) for row in rows)
            if legend:
                yield _wrapped(legend, "  ", "  ")


def _aligned(row: Row, widths: Sequence[int], words: int) -> str:
    cells = []
    for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
        padding = " " * (width - cell_len(cell))
        cells.append(cell + padding if column < words else padding + cell)
    return "  ".join(cells).rstrip()


def _wrapped(words: str, first: str, later: str) -> str:
    return textwrap.fill(
        words,
        WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _markdown_lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(words):
            yield f"## {_escaped(words)}"
        case Notes(items):
            yield "### Notes\n"
            yield from (f"- {_escaped(item)}" for item in items)
        case Gallery(pictures):
            yield "\n\n".join(
                f"![Figure]({quote(picture.source)}.svg)\n\n{_escaped(picture.caption)}"
                for picture in pictures
            )
        case TableBlock(title, columns, groups, legend, words):
            yield f"### {_escaped(title)}"
            for name, rows in groups:
                yield f"\n**{_escaped(name)}**\n" if name else ""
                yield _piped(map(_escaped, columns))
                yield _piped(":--" if column < words else "--:" for column in range(len(columns)))
                yield from (_piped(map(_escaped, row)) for row in rows)
            if legend:
                yield f"\n{_escaped(legend)}"


def _piped(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(words: str) -> str:
    words = words.replace("&", "&amp;").replace("<", "&lt;")
    return _MARKUP.sub(lambda match: "\\" + match[0], words)
