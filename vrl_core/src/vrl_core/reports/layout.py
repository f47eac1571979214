"""Which tables a report has, and in what order."""

from collections.abc import Iterator

import attrs

from vrl_core.analysis.outcomes import Data
from vrl_core.reports import analyses, sections
from vrl_core.reports.blocks import Block, Heading, Notes, Table
from vrl_core.reports.phrases import one_line
from vrl_core.reports.sections import Part


def headline(report: Data) -> str:
    marks = ["incomplete"] * (not report["complete"]) + ["a diagnostic"] * report["diagnostic"]
    return one_line(report["name"]) + (f" ({', '.join(marks)})" if marks else "")


def opening(report: Data, full: bool) -> list[Block]:
    return _tidied(_opening(report, full))


def deeper(report: Data) -> list[Block]:
    return _tidied(_deeper(report))


def _opening(report: Data, full: bool) -> Iterator[Block]:
    run, other = "ledger" in report, Part(report, "other_budgets")
    yield from _results(Part(report, "conditions"), full)
    if other.entries:
        yield Heading("Other budgets: not comparable with the results above")
        yield from _results(other, full)
    if run:
        yield sections.treatments(report)
    yield Notes([*report["notes"], *([sections.spending(report)] if run else [])])


def _results(part: Part, full: bool) -> Iterator[Block]:
    yield sections.verdicts(part)
    yield sections.matched(part)
    yield sections.missing(part)
    yield sections.success(part)
    if "ledger" in part.report:
        yield sections.scores(part)
        yield sections.cost(part)
        yield sections.mishaps(part, full)
        yield sections.verifier(part)


def _deeper(report: Data) -> Iterator[Block]:
    equal, other = Part(report, "conditions"), Part(report, "other_budgets")
    yield Heading("Analyses")
    yield analyses.across(report)
    yield from _analyses(equal)
    yield analyses.overlaps(report)
    yield from analyses.families(report)
    if other.entries:
        yield Heading("Analyses of the other budgets")
        yield from _analyses(other)
    if "ledger" in report:
        yield Heading("Spending")
        yield analyses.ledger(report)


def _analyses(part: Part) -> Iterator[Block]:
    yield analyses.differences(part)
    yield analyses.hazard(part)
    if "ledger" in part.report:
        yield analyses.novelty(part)
        yield analyses.memory(part)


def _tidied(blocks: Iterator[Block]) -> list[Block]:
    """Without what is empty, and with each text on one line and free of control characters."""
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Table):
            groups = [
                (one_line(name), [list(map(one_line, row)) for row in rows])
                for name, rows in block.groups
                if rows
            ]
            columns, legend = list(map(one_line, block.columns)), one_line(block.legend)
            block = attrs.evolve(
                block, title=one_line(block.title), columns=columns, groups=groups, legend=legend
            )
            kept += [block] if groups else []
        elif isinstance(block, Notes):
            kept += [Notes(list(map(one_line, block.items)))] if block.items else []
        else:
            kept.append(block)
    return kept
