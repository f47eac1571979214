"""Lays out a forest plot that text and LaTeX can draw with no image."""

from collections.abc import Iterator

from vrl_core.tools.report.analysis.methods import Placed, primary_methods
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Bar, Sketch
from vrl_core.tools.report.results.study import Results

MOST_BARS = 40


def sketch(results: Results) -> Sketch:
    rows = [
        (name, placed.standing, sr.diff, sr.interval_adjusted)
        for name, placed in _named(results)
        if (sr := placed.comparison.sr).diff is not None and sr.interval_adjusted
    ]
    title = f"Difference from {say.title(results, results.baseline)}, in points"
    if len(rows) > MOST_BARS:
        title += f", for the first {MOST_BARS} of {len(rows):,} comparisons"
    values = [0, *(value for _, _, diff, ends in rows for value in (diff, *ends))]
    left, width = min(values), max(values) - min(values) or 1

    def at(value: float) -> float:
        return (value - left) / width

    bars = [
        Bar(name, say.points(diff), standing, at(ends[0]), at(diff), at(ends[1]))
        for name, standing, diff, ends in rows[:MOST_BARS]
    ]
    return Sketch(title, bars, zero=at(0))


def _named(results: Results) -> Iterator[tuple[str, Placed]]:
    """Yield the primary comparisons on the baseline's budget, each with a name for its row."""
    for method in primary_methods(results):
        if method.equal_budget:
            name = say.title(results, method.label)
            for placed in method.overall:
                yield f"{name}, {placed.place}" if len(method.overall) > 1 else name, placed
