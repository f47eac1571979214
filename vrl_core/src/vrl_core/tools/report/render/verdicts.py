"""The tables of verdicts, and of what unfinished work could do to them."""

from collections.abc import Iterator, Sequence

from vrl_core.inference.intervals import ALPHA
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, TableBlock
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.results.comparisons import Comparison, Counts
from vrl_core.tools.report.results.study import ConditionResult, Results, SettingResult

_COLUMNS = ["verdict", "difference", "adjusted", "plain 95%", "SR", "won/lost", "p"]
_TESTS = {"mcnemar": "McNemar test", "sign": "sign test"}
_DISAGREES = "\N{DAGGER}"
_FEWEST_UNITS = 6
"""Winning all of five units gives a p of 0.0625."""


def verdicts(part: Part) -> TableBlock:
    results = part.results
    groups = []
    for heading, comparisons in part.pooled():
        rows = [
            [_name(results, label, comparison), *_cells(comparison, comparison.paired_sr)]
            for label, comparison in comparisons.items()
        ]
        groups.append((heading, rows))
    for setting in results.settings:
        rows = [
            [
                _name(results, label, condition.vs_baseline),
                *_cells(condition.vs_baseline, condition.rates.sr),
            ]
            for label, condition in part.conditions_of(setting).items()
        ]
        groups.append((_denominators(setting) if part.equal_budget else setting.place, rows))
    title = f"Verdicts against {say.title(results, results.baseline)}"
    if not part.equal_budget:
        title += ", on other budgets"
    shown = [each for _, found in part.against_baseline() for each in found.values()]
    legend = list(_legend(results, shown))
    if any(len({c.analysed for c in each.conditions.values()}) > 1 for each in results.settings):
        legend.append("Each difference is on the condition's own cases, not all of the baseline's.")
    return TableBlock(title, ["condition", *_COLUMNS], groups, " ".join(legend), word_columns=2)


def matched(part: Part) -> TableBlock:
    """Compare each method with the condition that matches its spend, naming the method first."""

    def rows(condition: ConditionResult) -> Iterator[Row]:
        if condition.matched:
            method = say.title(part.results, condition.matched.condition)
            comparison = condition.matched.comparison
            yield [method, *_cells(comparison, comparison.paired_sr)]

    table = part.table("Does the method still win against an arm that spends as much?", [], rows)
    groups = [
        (heading, [[method, against, *cells] for against, method, *cells in rows])
        for heading, rows in table.groups
    ]
    comparisons = [each.matched.comparison for each in part.conditions if each.matched]
    legend = " ".join(_legend(part.results, comparisons))
    return TableBlock(table.title, ["method", "against", *_COLUMNS], groups, legend, word_columns=3)


def missing(part: Part) -> TableBlock:
    def rows(condition: ConditionResult) -> Iterator[Row]:
        if (comparison := condition.vs_baseline) and (gap := comparison.missing):
            bounds = [
                f"{say.points(bound.diff)} {say.interval(bound.interval_adjusted)}"
                for bound in (gap.worst, gap.best)
            ]
            yield [f"{comparison.counts.analysed:,}", f"{gap.pairs:,}", *bounds]

    return part.table(
        "What is missing",
        ["cases compared", "pairs missing", "worst case", "best case"],
        rows,
        "The difference and its adjusted interval if all that is unfinished went against the "
        "condition, and if it all went for it. A verdict that either would overturn is withheld.",
    )


def _name(results: Results, label: str, comparison: Comparison | None) -> str:
    """Mark the primary comparisons, unless all of them are."""
    name = say.title(results, label)
    any_secondary = results.comparisons > results.primary_comparisons
    if any_secondary and comparison and comparison.terms.primary:
        return f"{name} (primary)"
    return name


def _cells(comparison: Comparison | None, sr: float | None) -> Row:
    if comparison is None:
        return ["baseline", "", "", "", say.percent(sr), "", ""]
    counts = comparison.counts
    return [
        f"{comparison.verdict} (withheld)" if comparison.verdict_withheld else comparison.verdict,
        say.points(comparison.sr.diff),
        say.interval(comparison.sr.interval_adjusted),
        say.interval(comparison.sr.interval),
        say.percent(sr),
        f"{counts.wins}/{counts.losses} {say.plural(counts.unit)}",
        say.p_value(_shown_p(counts)) + (_DISAGREES if _p_disagrees(comparison) else ""),
    ]


def _shown_p(counts: Counts) -> float | None:
    """Return p, unless there are so few units that even winning them all would not reach 5%."""
    return counts.p if counts.units >= _FEWEST_UNITS else None


def _p_disagrees(comparison: Comparison) -> bool:
    """Tell whether p, read at 5%, says something else than either interval beside it."""
    sr, p = comparison.sr, _shown_p(comparison.counts)
    if p is None:
        return False
    intervals = [ends for ends in (sr.interval, sr.interval_adjusted) if ends]
    return any((p < ALPHA) == (low <= 0 <= high) for low, high in intervals)


def _denominators(setting: SettingResult) -> str:
    """Write a setting's heading, which says how many cases its rates are based on."""
    parts = [f"{setting.analysed:,} of {say.counted(setting.planned, 'planned case')} analysed"]
    if len({condition.analysed for condition in setting.conditions.values()}) > 1:
        parts[0] += " in every condition"
    if setting.unfinished:
        parts.append(f"{setting.unfinished:,} unfinished")
    if setting.unit == "family":
        parts.append(say.counted(len(setting.families), "family"))
    if setting.repeats > 1:
        parts.append(say.counted(setting.repeats, "repeat"))
    parts.append(f"T = {setting.trials}")
    return ": ".join(filter(None, [setting.place, ", ".join(parts)]))


def _legend(results: Results, comparisons: Sequence[Comparison]) -> Iterator[str]:
    if not comparisons:
        return
    primary = results.primary_comparisons
    adjusted_for = say.counted(primary, "comparison")
    if secondary := results.comparisons - primary:
        adjusted_for = f"its group ({primary:,} primary, {secondary:,} secondary)"
    if results.run:
        adjusted_for += " and for further looks"
    yield "Differences are in percentage points."
    yield f"The verdict is read from the interval adjusted for {adjusted_for}."

    counts = [each.counts for each in comparisons if each.counts.analysed]
    tested = [each for each in counts if _shown_p(each) is not None]
    tests = dict.fromkeys(f"{_TESTS[each.test]} on {say.plural(each.unit)}" for each in tested)
    if tests:
        yield f"p is the unadjusted exact {' or '.join(tests)}."
    if any(each.p is None for each in counts):
        yield "There is no p across settings that differ in their unit."
    too_few = [each for each in counts if each.p is not None and _shown_p(each) is None]
    if units := dict.fromkeys(say.plural(each.unit) for each in too_few):
        yield f"There is no p on so few {' or '.join(units)} that it could never be below 0.05."
    if any(map(_p_disagrees, comparisons)):
        yield (
            f"{_DISAGREES} Here p and an interval disagree. Go by the adjusted interval: p counts "
            "wins and losses whatever their size, and allows for no other comparison or look."
        )
