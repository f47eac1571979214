"""Writes the sentences on one primary condition: its effect, its cost, and equal spend."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vrl_core.tools.report.analysis.methods import Method, Placed
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.results.answer import MethodFinding, RelativeCost, Standing
from vrl_core.tools.report.results.comparisons import Comparison
from vrl_core.tools.report.results.study import Results

_PREDICATES: dict[Standing, str] = {
    "helps": "helps",
    "hurts": "hurts",
    "no-gain": "brings no gain worth finding",
    "unclear": "is unclear",
    "withheld": "has its verdict withheld",
    "not compared": "has not been compared",
}
MOST_DIFFERENCES = 3
"""With more comparisons than this, a sentence gives only the range of their differences."""


def finding(results: Results, method: Method) -> MethodFinding:
    return MethodFinding(
        condition=method.label,
        verdict=method.standing,
        cost=method.cost,
        equal_spend_verdict=method.equal_spend_standing,
        effect_text=" ".join(_effect(results, method)),
        cost_text=_cost(method.cost, say.title(results, results.baseline)),
        equal_spend_text=" ".join(_equal_spend(results, method)),
    )


def _effect(results: Results, method: Method) -> Iterator[str]:
    name = say.title(results, method.label)
    if not method.equal_budget:
        name += ", on a different budget,"
    yield f"{name} {_verdicts(method.primary, with_rates=True)}."

    comparisons = [each.comparison for each in method.primary]
    for reason in dict.fromkeys(each.withheld_reason for each in comparisons):
        if reason:
            yield f"It is withheld because {reason}."
    for standing in ("hurts", "helps"):
        places = [each.place for each in method.by_setting if each.standing == standing]
        if places and standing != method.standing:
            yield f"It {standing} in {say.listed(places, 3)} taken alone."
    stop = comparisons[0].terms.stopped if comparisons else None
    if stop and stop.pairs < stop.planned:
        yield f"It stopped after {stop.pairs:,} of {stop.planned:,} pairs."


def _verdicts(comparisons: Sequence[Placed], with_rates: bool = False) -> str:
    """Say what some comparisons found, as the rest of a sentence whose subject is the method."""
    if not comparisons:
        return _PREDICATES["not compared"]
    if len(comparisons) == 1:
        [only] = comparisons
        numbers = _numbers(only.comparison, with_rates)
        return ": ".join(filter(None, [_PREDICATES[only.standing], numbers]))

    alike: dict[Standing, list[Placed]] = defaultdict(list)
    for each in comparisons:
        alike[each.standing].append(each)
    clauses = []
    for standing, group in alike.items():
        places = say.listed((each.place for each in group), 3)
        if len(alike) == 1:
            places = "both settings" if len(group) == 2 else f"all {len(group):,} settings"
        clauses.append(f"{_PREDICATES[standing]} in {places}{_differences(group)}")
    return ", and ".join(clauses)


def _numbers(comparison: Comparison, with_rates: bool) -> str:
    sr, rate = comparison.sr, comparison.paired_sr
    if sr.diff is None or rate is None:
        return ""
    numbers = f"{say.points(sr.diff)} points (interval {say.reach(sr.interval_adjusted)})"
    if with_rates:
        numbers += f", from {say.percent(abs(rate - sr.diff))} to {say.percent(rate)} solved"
    return numbers


def _differences(comparisons: Sequence[Placed]) -> str:
    found = [each.comparison.sr for each in comparisons]
    differences = [sr.diff for sr in found if sr.diff is not None]
    if not differences:
        return ""
    if len(found) == 1:
        [sr] = found
        return f" ({say.points(sr.diff)} points, interval {say.reach(sr.interval_adjusted)})"
    if len(differences) > MOST_DIFFERENCES:
        return f" (differences from {say.reach([min(differences), max(differences)])} points)"
    return f" ({say.listed(map(say.points, differences))} points)"


def _cost(cost: RelativeCost | None, baseline: str) -> str:
    if cost is None:
        return "Its extra cost is unknown."
    write = say.money if cost.unit == "dollars" else say.amount
    mark = "~" if cost.estimated else ""
    own, base = mark + write(cost.per_case), mark + write(cost.baseline_per_case)
    if cost.unit != "dollars":
        own += f" {cost.unit}"
    if cost.unit == "steps":
        return f"Neither side calls a model. It takes {own} a case, against {base}."
    if cost.ratio is None:
        return f"It costs {own} a case, and {baseline} costs none."
    return f"It costs {say.times(cost.ratio)} times as much: {own} a case, against {base}."


def _equal_spend(results: Results, method: Method) -> Iterator[str]:
    if method.control_for:
        yield f"It is the equal-spend control for {say.title(results, method.control_for)}."
    elif results.is_pilot:
        return
    elif not method.at_equal_spend:
        yield "No extra spend to match." if method.costs_no_more else "Untested at equal spend."
    for rival, comparisons in method.at_equal_spend.items():
        yield f"At equal spend, against {say.title(results, rival)}, it {_verdicts(comparisons)}."
