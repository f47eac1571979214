"""Spells out each abbreviated measure under the first table that uses it."""

import re
from collections.abc import Iterable

import attrs

from vrl_core.tools.report.render.blocks import Block, TableBlock

MEASURES = {
    "SR": "SR, the success rate, is the share of cases solved.",
    "SR@": "SR@t is the success rate by the end of trial t.",
    "T": "T is the most trials that a case gets.",
    "RR": "RR, the recovery rate, is the share of first-trial failures that are solved later.",
    "AvgT": "AvgT is the average trial of first success, counting a failure as one past the last.",
    "AUC": "AUC, the area under the curve, is the success rate averaged over the trials.",
}
_WORD = re.compile(r"[A-Za-z]+@?")


def spelt_out(blocks: Iterable[Block]) -> list[Block]:
    """Return the blocks, with the meaning of each measure added to one table's legend."""
    unexplained, found = dict(MEASURES), []
    for block in blocks:
        if isinstance(block, TableBlock):
            used = _words(block)
            meanings = [unexplained.pop(name) for name in list(unexplained) if name in used]
            block = attrs.evolve(block, legend=" ".join([*meanings, block.legend]).strip())
        found.append(block)
    return found


def _words(table: TableBlock) -> set[str]:
    headings = [heading for heading, _ in table.groups]
    return set(_WORD.findall(" ".join([table.title, *table.columns, *headings, table.legend])))
