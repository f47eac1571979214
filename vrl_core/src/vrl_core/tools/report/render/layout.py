"""Which blocks a report has, and in what order."""

from collections.abc import Callable, Iterable, Iterator

import attrs

from vrl_core.tools.report.analysis.methods import primary_methods
from vrl_core.tools.report.render import analyses, figures, learning, sections, verdicts
from vrl_core.tools.report.render.answer import cautions
from vrl_core.tools.report.render.blocks import (
    Block,
    Fold,
    Gallery,
    Notes,
    Opening,
    Picture,
    Sketch,
    TableBlock,
)
from vrl_core.tools.report.render.figures import Chart
from vrl_core.tools.report.render.findings import beside_the_table
from vrl_core.tools.report.render.glossary import spelt_out
from vrl_core.tools.report.render.parts import Part, parts
from vrl_core.tools.report.render.phrases import on_one_line, one_line
from vrl_core.tools.report.render.sketch import sketch
from vrl_core.tools.report.results.study import Results

Source = Callable[[Chart], str]
"""Gives the `source` of a chart's `Picture`."""


def headline(results: Results) -> str:
    marks = []
    if results.is_pilot:
        marks.append("a pilot")
    elif not results.complete:
        marks.append("incomplete")
    if results.diagnostic:
        marks.append("a diagnostic")
    name = one_line(results.name)
    return f"{name} ({', '.join(marks)})" if marks else name


def opening(results: Results) -> Opening:
    assert results.answer, "`explained` writes the answer before anything is rendered."
    return Opening(on_one_line(results.answer))


def brief(results: Results) -> list[Block]:
    """Lay out the answer around the table of verdicts, with nothing that the table repeats.

    The list is empty if that table has no comparison.
    """
    equal = Part(results, equal_budget=True)
    if not any(each.vs_baseline and each.analysed for each in equal.conditions):
        return []
    answer = opening(results).answer
    methods = primary_methods(results)
    lines = [beside_the_table(results, method) for method in methods]
    top = attrs.evolve(answer, findings=[], key="", limits=[])
    remarks = [*lines, *cautions(methods), *answer.limits, *_asides(results).items]
    return [Opening(top), *_tidied([verdicts.verdicts(equal), Notes(remarks)])]


def extras(results: Results) -> list[Block]:
    """Return what a terminal shows after the findings as far as there is room, the best first."""
    if results.is_pilot:
        return _tidied([_asides(results), *_pilot_tables(results)])
    return _tidied([sketch(results), _asides(results)])


def whole(results: Results, source: Source | None = None) -> list[Block]:
    """Lay out the full report: the answer, the forest plot, and the rest in folds."""
    if results.is_pilot:
        rest = [*_pilot_tables(results), sections.treatments(results), *_ledger(results)]
        return [opening(results), *_tidied([_asides(results), *rest])]
    equal = Part(results, equal_budget=True)
    forests = [*figures.forest(equal), *figures.at_equal_spend(results)]
    plot = sketch(results) if source is None else _gallery(forests, source)
    return [opening(results), *_tidied([plot, *_folds(results, source)])]


def _folds(results: Results, source: Source | None) -> Iterator[Fold]:
    equal = Part(results, equal_budget=True)
    yield Fold(
        "Verdicts",
        "every comparison, setting by setting",
        [*_verdicts(equal), sections.treatments(results)],
    )
    yield Fold("Success, cost and mishaps", "what each condition did", list(_sections(equal)))
    yield Fold(
        "Figures",
        "success against trials and spend",
        [_gallery(figures.of_settings(results), source)],
    )
    yield Fold(
        "Analyses",
        "other measures, overlap and families",
        [
            analyses.across(results),
            *_analyses(equal),
            analyses.overlaps(results),
            *analyses.families(results),
        ],
    )
    other = Part(results, equal_budget=False)
    if other.conditions:
        plot = _gallery(figures.forest(other), source)
        yield Fold(
            "Other budgets, reported apart",
            "equal spend, and other limits on trials or steps",
            [*_verdicts(other), plot, *_sections(other), *_analyses(other)],
        )
    yield Fold("Spending", "what the run paid for", list(_ledger(results)))
    yield Fold("Further notes", "none of them changes a verdict", [_asides(results)])


def _pilot_tables(results: Results) -> Iterator[Block]:
    for part in parts(results):
        for table in (sections.cost(part), learning.cost(part), sections.mishaps(part)):
            title = table.title if part.equal_budget else f"{table.title}, on other budgets"
            yield attrs.evolve(table, title=title)


def _verdicts(part: Part) -> Iterator[Block]:
    yield verdicts.matched(part)
    yield verdicts.verdicts(part)
    yield verdicts.missing(part)


def _sections(part: Part) -> Iterator[Block]:
    yield sections.success(part)
    yield learning.streams(part)
    yield learning.curve(part)
    yield sections.cost(part)
    yield learning.cost(part)
    yield sections.mishaps(part)
    yield sections.verifier(part)


def _analyses(part: Part) -> Iterator[Block]:
    yield analyses.differences(part)
    yield analyses.hazard(part)
    yield analyses.novelty(part)
    yield analyses.memory(part)
    yield learning.sizes(part)


def _ledger(results: Results) -> Iterator[Block]:
    if results.run and results.run.ledger:
        yield analyses.ledger(results.run)


def _asides(results: Results) -> Notes:
    answer = results.answer
    told = [*answer.warnings, *answer.limits] if answer else []
    return Notes([note for note in results.notes if note not in told])


def _gallery(charts: list[Chart], source: Source | None) -> Gallery:
    if source is None:
        return Gallery([])
    return Gallery([Picture(chart.name, chart.caption, source(chart)) for chart in charts])


def _tidied(blocks: Iterable[Block]) -> list[Block]:
    """Drop the empty blocks, and put each text on one line, free of control characters.

    A reader may open any fold first, so measures are spelt out afresh in each.
    """
    kept: list[Block] = []
    for block in blocks:
        match block:
            case Fold() if inner := _tidied(block.blocks):
                kept.append(attrs.evolve(block, blocks=inner))
            case TableBlock() if block.rows:
                groups = [(heading, rows) for heading, rows in block.groups if rows]
                kept.append(on_one_line(attrs.evolve(block, groups=groups)))
            case Notes(items=[_, *_]) | Sketch(bars=[_, *_]):
                kept.append(on_one_line(block))
            case Gallery(pictures=[_, *_]):
                kept.append(block)
    return spelt_out(kept)
