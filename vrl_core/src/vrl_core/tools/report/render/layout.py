"""Which tables a report has, and in what order."""

from collections.abc import Callable, Iterable, Iterator

from vrl_core.tools.report.render import analyses, learning, sections, verdicts
from vrl_core.tools.report.render.blocks import (
    Block,
    Gallery,
    Heading,
    Notes,
    Picture,
    Row,
    TableBlock,
)
from vrl_core.tools.report.render.figures import Chart, forest, of_settings
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.render.phrases import one_line
from vrl_core.tools.report.results.study import Results


def headline(results: Results) -> str:
    marks = []
    if _is_pilot(results):
        marks.append("a pilot")
    elif not results.complete:
        marks.append("incomplete")
    if results.diagnostic:
        marks.append("a diagnostic")
    name = one_line(results.name)
    return f"{name} ({', '.join(marks)})" if marks else name


def brief(results: Results) -> list[Block]:
    """Lay out the short report. The notes come last, where a terminal leaves them in view."""
    blocks: list[Block] = []
    for part in parts(results):
        if _is_pilot(results):
            blocks += [sections.cost(part), learning.cost(part), sections.mishaps(part, full=True)]
            continue
        blocks += [*_verdicts(part), *_sections(part, full=False)]
    return _tidied([*blocks, sections.treatments(results), Notes(results.notes)])


def whole(results: Results, source: Callable[[Chart], str] | None = None) -> list[Block]:
    """Lay out the full report. It has figures if `source` is there to give their content."""

    def gallery(figures: list[Chart]) -> Gallery:
        return Gallery([Picture(f.caption, source(f)) for f in figures] if source else [])

    if results.run and results.run.pilot:
        return brief(results) + _tidied(
            [analyses.ledger(results.run)] if results.run.ledger else []
        )
    equal, *others = parts(results)
    blocks = [*_verdicts(equal), Notes(results.notes), gallery(forest(equal))]
    blocks += [sections.treatments(results), *_sections(equal, full=True)]
    if (drawn := gallery(of_settings(results))).pictures:
        blocks += [Heading("Figures"), drawn]
    blocks += [Heading("Analyses"), analyses.across(results), *_analyses(equal)]
    blocks += [analyses.overlaps(results), *analyses.families(results)]
    for part in others:
        blocks += [*_verdicts(part), gallery(forest(part))]
        blocks += [*_sections(part, full=True), *_analyses(part)]
    if results.run and results.run.ledger:
        blocks += [Heading("Spending"), analyses.ledger(results.run)]
    return _tidied(blocks)


def parts(results: Results) -> list[Part]:
    both = [Part(results, equal_budget=True), Part(results, equal_budget=False)]
    return [part for part in both if part.conditions]


def _is_pilot(results: Results) -> bool:
    return results.run is not None and results.run.pilot


def _verdicts(part: Part) -> Iterator[Block]:
    if not part.equal_budget:
        yield Heading("Other budgets, reported apart")
    yield from (verdicts.verdicts(part), verdicts.matched(part), verdicts.missing(part))


def _sections(part: Part, full: bool) -> Iterator[Block]:
    yield sections.success(part)
    yield learning.streams(part, full)
    yield learning.curve(part)
    yield sections.cost(part)
    yield learning.cost(part)
    yield sections.mishaps(part, full)
    yield sections.verifier(part)


def _analyses(part: Part) -> Iterator[Block]:
    yield analyses.differences(part)
    yield analyses.hazard(part)
    yield analyses.novelty(part)
    yield analyses.memory(part)
    yield learning.sizes(part)


def _tidied(blocks: Iterable[Block]) -> list[Block]:
    """Drop the empty blocks, and put each text on one line, free of control characters."""
    kept: list[Block] = []
    for block in blocks:
        match block:
            case TableBlock(title, columns, groups, legend) if any(rows for _, rows in groups):
                groups = [(one_line(name), _lines(rows)) for name, rows in groups if rows]
                [title, legend], columns = _lines([[title, legend], columns])
                kept.append(TableBlock(title, columns, groups, legend, block.words))
            case Notes([_, *_] as items):
                kept.append(Notes(list(map(one_line, items))))
            case Heading() | Gallery([_, *_]):
                kept.append(block)
    following = [*kept[1:], Heading("")]
    return [
        block
        for block, after in zip(kept, following, strict=True)
        if not (isinstance(block, Heading) and isinstance(after, Heading))
    ]


def _lines(rows: list[Row]) -> list[Row]:
    return [list(map(one_line, row)) for row in rows]
