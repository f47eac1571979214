"""Writes the notes on what the verdicts have paid for: stopping, looks and later changes."""

from collections import defaultdict
from collections.abc import Iterator

from vrl_core.tools.report.render.phrases import counted, listed, points, title
from vrl_core.tools.report.render.weights import Aside, Limit, Note
from vrl_core.tools.report.results.comparisons import Comparison, Stop
from vrl_core.tools.report.results.study import Results, RunDetails


def design_notes(results: Results, run: RunDetails) -> Iterator[Note]:
    if run.pilot:
        yield Limit(
            "A pilot is no look. `vrl plan` forecasts the study from it, and `vrl run` keeps its "
            "pairs and goes on."
        )
        return
    compared = list(_comparisons(results))
    stops = {label: each.terms.stopped for label, each in compared if each.terms.stopped}
    for label, stop in stops.items():
        counting = "With all its trials counted, " if run.cut_at else ""
        yield Aside(f"{counting}{title(results, label)} {_why(stop, results.effect)}.")
    if early := {stop.verdict for stop in stops.values() if stop.pairs < stop.planned}:
        too_low = ", or too low if it ruled out a gain" if "no-gain" in early else ""
        yield Limit(
            f"A difference that stopped a comparison tends to be exaggerated{too_low}. Its "
            "intervals allow for the stopping, and p does not."
        )
    yield from map(Limit, _looks(results, compared))
    if run.changes:
        yield (
            f"Changed after results could be seen: {'; '.join(run.changes)}. The adjusted "
            "intervals still count what came before."
        )


def _comparisons(results: Results) -> Iterator[tuple[str, Comparison]]:
    """Yield each comparison with the baseline that has a pair, and its condition."""
    found = [(label, each.comparison) for label, each in results.across_settings.items()]
    for setting in results.settings:
        found += [(k, c.vs_baseline) for k, c in setting.all_conditions.items() if c.vs_baseline]
    return ((label, each) for label, each in found if each.counts.analysed)


def _why(stop: Stop, effect: float | None) -> str:
    if stop.verdict == "unclear":
        return f"was not settled by its last look, at all {counted(stop.planned, 'pair')}"
    reason = {
        "helps": "a gain was shown",
        "hurts": "a loss was shown",
        "no-gain": f"a gain of {points(effect)} points was ruled out",
    }[stop.verdict]
    return f"stopped at look {stop.look}, after {stop.pairs:,} of {stop.planned:,} pairs: {reason}"


def _looks(results: Results, compared: list[tuple[str, Comparison]]) -> Iterator[str]:
    labels: dict[int | None, dict[str, None]] = defaultdict(dict)
    for label, comparison in compared:
        labels[comparison.terms.look][title(results, label)] = None
    if unplanned := labels.pop(None, None):
        yield (
            f"This is not a planned look at {listed(unplanned)}, so the intervals are wider ones, "
            "which hold whenever they are read."
        )
    if results.effect is None and (last := max(filter(None, labels), default=1)) > 1:
        yield (
            f"This is look {last} at {listed(labels[last])}: verdicts were shown on fewer pairs "
            "before, and the intervals have paid for that."
        )
