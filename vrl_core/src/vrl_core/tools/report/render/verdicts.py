"""The tables that a report opens with."""

from collections.abc import Iterator

from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, TableBlock
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.results.comparisons import Comparison
from vrl_core.tools.report.results.study import ConditionResult, Results, SettingResult

_COLUMNS = ["verdict", "difference", "adjusted", "plain 95%", "SR", "won/lost", "p"]
_TESTS = {"mcnemar": "McNemar test", "sign": "sign test"}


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
        groups.append((_denominators(setting) if part.equal_budget else say.place(setting), rows))
    title = f"Verdicts against {say.title(results, results.baseline)}"
    if not part.equal_budget:
        title += ", on other budgets"
    return TableBlock(title, ["condition", *_COLUMNS], groups, _legend(part), words=2)


def matched(part: Part) -> TableBlock:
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
    return TableBlock(table.title, ["method", "against", *_COLUMNS], groups, words=3)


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
    mixed = results.comparisons > results.primary_comparisons
    marked = mixed and comparison is not None and comparison.terms.primary
    return f"{say.title(results, label)} (primary)" if marked else say.title(results, label)


def _cells(comparison: Comparison | None, sr: float | None) -> Row:
    if comparison is None:
        return ["baseline", "", "", "", say.percent(sr), "", ""]
    return [
        f"{comparison.verdict} (withheld)" if comparison.verdict_withheld else comparison.verdict,
        say.points(comparison.sr.diff),
        say.interval(comparison.sr.interval_adjusted),
        say.interval(comparison.sr.interval),
        say.percent(sr),
        f"{comparison.counts.wins}/{comparison.counts.losses}",
        say.p_value(comparison.counts.p),
    ]


def _denominators(setting: SettingResult) -> str:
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
    return ": ".join(filter(None, [say.place(setting), ", ".join(parts)]))


def _legend(part: Part) -> str:
    comparisons = [each.vs_baseline for each in part.conditions if each.vs_baseline]
    if not comparisons or not part.equal_budget:
        return ""
    for group in part.results.groups:
        comparisons += part.comparisons_of(group).values()
    tests = dict.fromkeys(
        f"{_TESTS[each.counts.test]} on {say.plural(each.counts.unit)}" for each in comparisons
    )
    primary = part.results.primary_comparisons
    adjusted_for = say.counted(primary, "comparison")
    if secondary := part.results.comparisons - primary:
        adjusted_for = f"its group ({primary:,} primary, {secondary:,} secondary)"
    return (
        "Differences in SR are in points. The verdict is read from the interval adjusted for "
        f"{adjusted_for}; p is the unadjusted exact "
        f"{' or '.join(tests)}."
    )
