"""Writes the sentences on one primary condition: its effect, its cost, and equal spend."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vrl_core.tools.report.analysis.methods import Method, Placed, differences_of
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.results.answer import MethodFinding, RelativeCost, Standing
from vrl_core.tools.report.results.study import Results

_PREDICATES: dict[Standing, str] = {
    "helps": "helps",
    "hurts": "hurts",
    "no-gain": "brings no gain worth finding",
    "unclear": "has an unclear effect",
    "withheld": "has its verdict withheld",
    "not compared": "has not been compared",
}


def finding(results: Results, method: Method) -> MethodFinding:
    name = say.title(results, method.label)
    if not method.equal_budget:
        name += ", on a different budget,"
    return MethodFinding(
        condition=method.label,
        verdict=method.standing,
        cost=method.cost,
        equal_spend_verdict=method.equal_spend_standing,
        effect_text=f"{name} {_verdicts(results, method.overall)}{_rates(method.overall)}.",
        caveat_text=" ".join([*_caveats(method), *_stop(method)]),
        cost_text=_cost(method.cost, say.title(results, results.baseline)),
        equal_spend_text=" ".join(_equal_spend(results, method)),
    )


def beside_the_table(results: Results, method: Method) -> str:
    """Write what a finding adds to the summary, the table of verdicts and the notes."""
    found, name = finding(results, method), say.title(results, method.label)
    if not method.equal_budget:
        return " ".join(found.sentences)
    cost = f"{name} has an unknown cost."
    if method.cost:
        cost = f"{name} takes {_amounts(method.cost)} for {say.title(results, results.baseline)}."
    tested = [found.equal_spend_text] if method.matched else []
    return " ".join([cost, *_caveats(method), *tested])


def _caveats(method: Method) -> Iterator[str]:
    for reason in dict.fromkeys(each.comparison.withheld_reason for each in method.overall):
        if reason:
            yield f"The verdict is withheld because {reason}."
    for standing in ("hurts", "helps"):
        places = [each.place for each in method.by_setting if each.standing == standing]
        if places and standing != method.standing:
            yield f"It {standing} in {say.listed(places, 3)} taken alone."


def _stop(method: Method) -> Iterator[str]:
    stop = method.overall[0].comparison.terms.stopped if method.overall else None
    if stop and stop.pairs < stop.planned:
        yield f"It stopped after {stop.pairs:,} of {stop.planned:,} pairs."


def _verdicts(results: Results, comparisons: Sequence[Placed]) -> str:
    """Say what some comparisons found, as the rest of a sentence whose subject is the method."""
    if not comparisons:
        return _PREDICATES["not compared"]
    if len(comparisons) == 1:
        [only] = comparisons
        predicate, sr = _PREDICATES[only.standing], only.comparison.sr
        if sr.diff is None:
            return predicate
        interval = say.reach(sr.interval_adjusted)
        return f"{predicate}: {say.points(sr.diff)} points (interval {interval})"

    alike: dict[Standing, list[Placed]] = defaultdict(list)
    for each in comparisons:
        alike[each.standing].append(each)
    clauses = []
    for standing, group in alike.items():
        places = say.listed((each.place for each in group), 3)
        if len(group) == len(results.settings):
            places = "both settings" if len(group) == 2 else f"all {len(group):,} settings"
        clauses.append(f"{_PREDICATES[standing]} in {places}{_differences(group)}")
    return ", and ".join(clauses)


def _rates(comparisons: Sequence[Placed]) -> str:
    """Write the two success rates behind a difference, if there is only one."""
    if len(comparisons) != 1:
        return ""
    difference, rate = comparisons[0].comparison.sr.diff, comparisons[0].comparison.paired_sr
    if difference is None or rate is None:
        return ""
    if not difference:
        return f", with {say.percent(rate)} solved on both sides"
    baseline_rate = max(0.0, rate - difference)  # A rounding error must not give zero a sign.
    return f", from {say.percent(baseline_rate)} to {say.percent(rate)} solved"


def _differences(comparisons: Sequence[Placed]) -> str:
    if not (differences := differences_of(comparisons)):
        return ""
    amounts = f"{say.several(differences, say.points)} points"
    if len(comparisons) == 1:
        amounts += f", interval {say.reach(comparisons[0].comparison.sr.interval_adjusted)}"
    return f" ({amounts})"


def _cost(cost: RelativeCost | None, baseline: str) -> str:
    if cost is None:
        return "Its extra cost is unknown."
    if cost.unit == "steps":
        return f"Neither side calls a model. It takes {_amounts(cost)}."
    if cost.ratio is None:
        return f"It costs {_amounts(cost)} for {baseline}."
    if cost.ratio == 1:
        return f"It costs the same: {_amounts(cost)}."
    return f"It costs {say.times(cost.ratio)} times as much: {_amounts(cost)}."


def _amounts(cost: RelativeCost) -> str:
    def written(amount: float) -> str:
        mark = "~" if cost.estimated else ""
        return mark + (say.money(amount) if cost.unit == "dollars" else say.amount(amount))

    own = written(cost.per_case)
    if cost.unit != "dollars":
        own += f" {cost.unit}"
    own += " a case"
    if cost.learning_per_case:
        own += f" (including {written(cost.learning_per_case)} for learning)"
    return f"{own}, against {written(cost.baseline_per_case)}"


def _equal_spend(results: Results, method: Method) -> Iterator[str]:
    if method.control_for:
        yield f"It is the equal-spend control for {say.title(results, method.control_for)}."
    elif method.needs_equal_spend:
        yield "Untested at equal spend."
    elif method.shows_a_gain and not method.matched:
        yield "It has no extra spend to match."
    for rival, comparisons in method.at_equal_spend.items():
        verdicts = _verdicts(results, comparisons)
        yield f"At equal spend, against {say.title(results, rival)}, it {verdicts}."
