"""Writes the answer that every report opens with."""

from collections.abc import Sequence

import attrs

from vrl_core.tools.report.analysis.methods import Method, primary_methods
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.findings import finding
from vrl_core.tools.report.render.notes import notes
from vrl_core.tools.report.render.summary import summary
from vrl_core.tools.report.render.weights import Limit, text_of
from vrl_core.tools.report.results.answer import StudyAnswer
from vrl_core.tools.report.results.study import Results


def explained(results: Results) -> Results:
    """Return the results with their notes and their answer."""
    found, methods = notes(results), primary_methods(results)
    answer = StudyAnswer(
        summary=summary(results, methods),
        warnings=[note for note in found if isinstance(note, str)],
        findings=[finding(results, method) for method in methods],
        key=" ".join(_key(results, methods)),
        limits=[note.text for note in found if isinstance(note, Limit)],
    )
    return attrs.evolve(results, notes=list(map(text_of, found)), answer=answer)


def _key(results: Results, methods: Sequence[Method]) -> list[str]:
    if not any(method.differences for method in methods):
        return []
    settings = results.settings
    trials = " or ".join(map(str, sorted({setting.trials for setting in settings})))
    within = "in one trial" if trials == "1" else f"within {trials} trials"
    where = f", summed over {len(settings):,} settings" if len(settings) > 1 else ""
    cases = say.counted(sum(setting.planned for setting in settings), "planned case")
    intervals = "Intervals are at 95%"
    if results.primary_comparisons > 1:
        intervals += f", adjusted for {results.primary_comparisons:,} primary comparisons"
    sentences = [
        f"Points are percentage points of cases solved {within} ({cases}{where}).",
        f"{intervals}.",
    ]
    if any("unclear" in (each.standing, each.equal_spend_standing) for each in methods):
        sentences.append("Unclear means that the interval holds zero, not that the two are equal.")
    if any(each.cost and each.cost.unit == "tokens" for each in methods):
        sentences.append("Cost is in tokens where dollars are unknown or nothing was charged.")
    ledger = results.run.ledger if results.run else None
    if ledger and ledger.total.spend.cost_usd:
        sentences.append(f"The whole run cost {say.dollars(ledger.total.spend)}.")
    return sentences
