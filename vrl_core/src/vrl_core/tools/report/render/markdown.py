"""A report as Markdown. Its folds are `details` elements, which GitHub and GitLab show closed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from vrl_core.tools.report.render.blocks import (
    Block,
    Fold,
    Gallery,
    Notes,
    Opening,
    Sketch,
    TableBlock,
)
from vrl_core.tools.report.render.text import sketch_lines

_MARKUP = re.compile(r"[\\`*_|$~#]|](?=[(\[:])|^>|^[-+](?!\d)")
_LIST_NUMBER = re.compile(r"^(\d+)([.)] )")


def markdown(headline: str, blocks: Iterable[Block]) -> str:
    paragraphs = (paragraph for block in blocks for paragraph in _paragraphs(block))
    return "\n\n".join([f"# {_escaped(headline)}", *filter(None, paragraphs)])


def _paragraphs(block: Block) -> Iterator[str]:
    match block:
        case Opening(answer):
            first, *rest = map(_escaped, answer.summary)
            yield " ".join([f"**{first.strip()}**", *rest])
            yield _listed(answer.warnings, "Warnings")
            yield _listed([" ".join(each.sentences) for each in answer.findings], "Findings")
            yield _escaped(answer.key)
            yield _listed(answer.limits, "Limits")
        case Sketch():
            yield f"### {_escaped(block.title)}"
            yield "\n".join(f"    {line}" for line in sketch_lines(block))
        case Fold():
            yield f"<details>\n<summary><b>{block.title}</b>: {block.hint}</summary>"
            for inner in block.blocks:
                yield from _paragraphs(inner)
            yield "</details>"
        case Notes(items):
            yield _listed(items, "Notes")
        case Gallery(pictures):
            for picture in pictures:
                yield f"![Figure]({quote(picture.source)}.svg)"
                yield _escaped(picture.caption)
        case TableBlock():
            yield from _table(block)


def _listed(items: Sequence[str], title: str) -> str:
    lines = "\n".join(f"- {_escaped(item)}" for item in items)
    return f"### {title}\n\n{lines}" if items else ""


def _table(table: TableBlock) -> Iterator[str]:
    yield f"### {_escaped(table.title)}"
    sides = [":--" if n < table.word_columns else "--:" for n in range(len(table.columns))]
    for heading, rows in table.groups:
        if heading:
            yield f"**{_escaped(heading)}**"
        lines = [map(_escaped, table.columns), sides, *(map(_escaped, row) for row in rows)]
        yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    yield _escaped(table.legend)


def _escaped(words: str) -> str:
    words = words.strip().replace("&", "&amp;").replace("<", "&lt;")
    words = _MARKUP.sub(lambda match: "\\" + match[0], words)
    return _LIST_NUMBER.sub(r"\1\\\2", words)
