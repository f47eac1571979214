"""Writes the answer that every report opens with."""

import json
from collections.abc import Iterator, Sequence

import attrs

from vrl_core.tools.report.analysis.methods import (
    Method,
    differences_of,
    primary_methods,
    secondary_methods,
)
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.findings import finding
from vrl_core.tools.report.render.notes import notes
from vrl_core.tools.report.render.summary import summary
from vrl_core.tools.report.render.weights import Limit, text_of
from vrl_core.tools.report.results.answer import StudyAnswer
from vrl_core.tools.report.results.study import Results


def explained(results: Results) -> Results:
    """Return the results with their notes and their answer."""
    methods = primary_methods(results)
    every_method = [*methods, *secondary_methods(results)]
    found = [*notes(results), *map(Limit, _how_to_match(results, every_method))]
    answer = StudyAnswer(
        summary=summary(results, methods),
        warnings=[note for note in found if isinstance(note, str)],
        findings=[finding(results, method) for method in methods],
        key=" ".join(_key(results, methods)),
        limits=[note.text for note in found if isinstance(note, Limit)],
    )
    return attrs.evolve(results, notes=list(map(text_of, found)), answer=answer)


def cautions(methods: Sequence[Method]) -> Iterator[str]:
    """Yield a sentence on each word of the findings that is easily misread."""
    if any(each.standing == "unclear" for one in methods for each in (*one.overall, *one.matched)):
        yield "Unclear means that the interval holds zero, not that the two are equal."
    if any(each.cost and each.cost.unit == "tokens" for each in methods):
        yield "Cost is in tokens where dollars are unknown or nothing was charged."


def _how_to_match(results: Results, methods: Sequence[Method]) -> Iterator[str]:
    """Say once how to test at equal spend, with the first method that needs it as the example."""
    if not (label := next((each.label for each in methods if each.needs_equal_spend), None)):
        return
    baseline = say.title(results, results.baseline)
    if results.run is None:
        yield f"To test at equal spend, let {baseline} go on until it has spent what {label} did."
    elif results.run.cut_at:
        yield "Equal spend is tested only on whole runs, so leave out --trials to test it."
    else:
        yield (
            f"To test at equal spend, add a condition like {baseline} with "
            f"`match = {json.dumps(label, ensure_ascii=False)}`, and run again."
        )


def _key(results: Results, methods: Sequence[Method]) -> Iterator[str]:
    if not any(differences_of(method.overall) for method in methods):
        return
    within, cases = _within(results, methods), _cases(results, methods)
    yield f"Points are percentage points of cases solved {within} ({cases})."
    yield _confidence(results, methods)
    yield from cautions(methods)
    ledger = results.run.ledger if results.run else None
    if ledger and ledger.total.spend.cost_usd:
        yield f"The whole run cost {say.dollars(ledger.total.spend)}."


def _within(results: Results, methods: Sequence[Method]) -> str:
    labels = [results.baseline, *(each.label for each in methods if not each.control_for)]
    conditions = [setting.condition(label) for setting in results.settings for label in labels]
    trials = sorted({each.trials for each in conditions if each})
    return "in one trial" if trials == [1] else f"within {' or '.join(map(str, trials))} trials"


def _cases(results: Results, methods: Sequence[Method]) -> str:
    """Write how many cases the findings rest on, which may be far fewer than were planned."""
    settings = results.settings
    planned = sum(setting.planned for setting in settings)
    analysed = [
        sum(found.analysed for setting in settings if (found := setting.condition(method.label)))
        for method in methods
    ]
    cases = say.counted(planned, "case")
    if min(analysed) < planned:
        cases = f"{say.several(analysed, '{:,}'.format)} of {say.counted(planned, 'planned case')}"
    return f"{cases}, summed over {len(settings):,} settings" if len(settings) > 1 else cases


def _confidence(results: Results, methods: Sequence[Method]) -> str:
    adjustments = []
    if results.primary_comparisons > 1:
        adjustments.append(f"for {results.primary_comparisons:,} primary comparisons")
    if any(method.matched for method in methods):
        secondary = results.comparisons - results.primary_comparisons
        adjustments.append(f"at equal spend for {say.counted(secondary, 'secondary comparison')}")
    adjusted = f", adjusted {say.listed(adjustments)}" if adjustments else ""
    return f"Intervals are at 95%{adjusted}."
