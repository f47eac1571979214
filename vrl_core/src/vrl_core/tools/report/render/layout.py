"""Which tables a report has, and in what order."""

from collections.abc import Callable, Iterable, Iterator

from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import analyses, sections, verdicts
from vrl_core.tools.report.render.blocks import Block, Gallery, Heading, Notes, Picture, Row, Table
from vrl_core.tools.report.render.figures import Figure, forest, of_settings
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.render.phrases import one_line


def headline(report: Data) -> str:
    marks = ["incomplete"] * (not report["complete"]) + ["a diagnostic"] * report["diagnostic"]
    return one_line(report["name"]) + (f" ({', '.join(marks)})" if marks else "")


def brief(report: Data) -> list[Block]:
    """The notes come last, where a terminal leaves them in view."""
    blocks: list[Block] = []
    for part in parts(report):
        blocks += [*_verdicts(part), *_results(part, full=False)]
    return _tidied([*blocks, *_treatments(report), Notes(report["notes"])])


def whole(report: Data, source: Callable[[Figure], str] | None = None) -> list[Block]:
    """With figures if there is a `source` for them."""

    def gallery(figures: list[Figure]) -> Gallery:
        return Gallery([Picture(f.caption, source(f)) for f in figures] if source else [])

    equal, *others = parts(report)
    blocks = [*_verdicts(equal), Notes(report["notes"]), gallery(forest(equal))]
    blocks += [*_treatments(report), *_results(equal, full=True)]
    if (drawn := gallery(of_settings(report))).pictures:
        blocks += [Heading("Figures"), drawn]
    blocks += [Heading("Analyses"), analyses.across(report), *_analyses(equal)]
    blocks += [analyses.overlaps(report), *analyses.families(report)]
    for part in others:
        blocks += [*_verdicts(part), gallery(forest(part))]
        blocks += [*_results(part, full=True), *_analyses(part)]
    if "ledger" in report:
        blocks += [Heading("Spending"), analyses.ledger(report)]
    return _tidied(blocks)


def parts(report: Data) -> list[Part]:
    both = [Part(report, "conditions"), Part(report, "other_budgets")]
    return [part for part in both if part.entries]


def _verdicts(part: Part) -> Iterator[Block]:
    if not part.equal:
        yield Heading("Other budgets, reported apart")
    yield from (verdicts.verdicts(part), verdicts.matched(part), verdicts.missing(part))


def _treatments(report: Data) -> list[Block]:
    return [sections.treatments(report)] if "ledger" in report else []


def _results(part: Part, full: bool) -> Iterator[Block]:
    yield sections.success(part)
    if "ledger" in part.report:
        yield from (sections.cost(part), sections.mishaps(part, full), sections.verifier(part))


def _analyses(part: Part) -> Iterator[Block]:
    yield analyses.differences(part)
    yield analyses.hazard(part)
    if "ledger" in part.report:
        yield analyses.novelty(part)
        yield analyses.memory(part)


def _tidied(blocks: Iterable[Block]) -> list[Block]:
    """Without what is empty, and with each text on one line and free of control characters."""
    kept: list[Block] = []
    for block in blocks:
        match block:
            case Table(title, columns, groups, legend) if any(rows for _, rows in groups):
                groups = [(one_line(name), _lines(rows)) for name, rows in groups if rows]
                [title, legend], columns = _lines([[title, legend], columns])
                kept.append(Table(title, columns, groups, legend, block.words))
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
