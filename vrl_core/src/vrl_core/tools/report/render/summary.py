"""Writes the first sentences of a report, which are all that some readers will read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vrl_core.tools.report.analysis.methods import Method
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.results.answer import RelativeCost, Standing
from vrl_core.tools.report.results.study import Results

_AT_EQUAL_SPEND: dict[Standing, str] = {
    "helps": "and the gain holds at equal spend",
    "hurts": "but it turns into a loss at equal spend",
    "no-gain": "but there is no gain worth finding at equal spend",
    "unclear": "but no gain is shown at equal spend",
    "mixed": "but at equal spend the verdict differs between settings",
    "withheld": "but the verdict at equal spend is withheld",
    "not compared": "but there is no result at equal spend yet",
}
_WITHOUT_A_GAIN: dict[Standing, str] = {
    "mixed": "For {names} the verdict differs between settings.",
    "hurts": "Fewer cases are solved with {names} than with {baseline}.",
    "withheld": "The verdict on {names} is withheld.",
    "no-gain": "A gain of {effect} points over {baseline} is ruled out for {names}.",
    "unclear": "Whether {names} {do} better or worse than {baseline} is unclear.",
    "not compared": "No case has been compared for {names} yet.",
}


def summary(results: Results, methods: Sequence[Method]) -> list[str]:
    if results.is_pilot:
        return ["This is a pilot: it shows costs and mishaps, and compares no success rates."]
    if not methods:
        return [_baseline_alone(results)]
    methods = [each for each in methods if not each.control_for] or methods
    first, *rest = [*_gains(results, methods), *_others(results, methods)]
    if not results.complete:
        first = f"The results are incomplete. {first}"
    elif results.diagnostic:
        first = f"The sample is too small to rely on. {first}"
    return [first, *rest]


def _baseline_alone(results: Results) -> str:
    name = say.title(results, results.baseline)
    rates = []
    for setting in results.settings:
        if (sr := setting.conditions[results.baseline].rates.sr) is not None:
            where = f" in {setting.place}" if len(results.settings) > 1 else ""
            rates.append(f"{say.percent(sr)} of cases{where}")
    solved = f"It solves {say.listed(rates)}." if rates else "It has finished no case yet."
    return f"There is nothing to compare with {name}. {solved}"


def _gains(results: Results, methods: Sequence[Method]) -> Iterator[str]:
    """Yield one sentence for all the methods that help with the same reservation."""
    alike = defaultdict(list)
    for method in methods:
        if method.standing == "helps":
            alike[_reservation(method)].append(method)
    for reservation, group in alike.items():
        verb = "beats" if len(group) == 1 else "beat"
        gains = [100 * difference for method in group for difference in method.differences]
        claim = (
            f"{_names(results, group)} {verb} {say.title(results, results.baseline)} by "
            f"{say.span(gains, say.number)} points {_price([method.cost for method in group])}"
        )
        yield f"{claim}, {reservation}." if reservation else f"{claim}."


def _reservation(method: Method) -> str:
    found = []
    if not method.equal_budget:
        found.append("on a different budget")
    if standing := method.equal_spend_standing:
        found.append(_AT_EQUAL_SPEND[standing])
    elif not method.costs_no_more:
        found.append("untested at equal spend")
    if any(each.standing == "hurts" for each in method.by_setting):
        found.append("with a loss in at least one setting")
    return ", ".join(found)


def _price(costs: Sequence[RelativeCost | None]) -> str:
    known = [cost for cost in costs if cost]
    if len(known) < len(costs):
        return "at a cost that is partly unknown" if known else "at an unknown cost"
    ratios = [cost.ratio for cost in known if cost.ratio is not None]
    units = {cost.unit for cost in known}
    if len(ratios) < len(known) or len(units) > 1:
        return "at the cost given below"
    about = "about " if any(cost.estimated for cost in known) else ""
    return f"at {about}{say.span(ratios, say.times)} times the {say.COST_NOUNS[units.pop()]}"


def _others(results: Results, methods: Sequence[Method]) -> Iterator[str]:
    for standing, sentence in _WITHOUT_A_GAIN.items():
        if group := [method for method in methods if method.standing == standing]:
            yield sentence.format(
                names=_names(results, group),
                do="does" if len(group) == 1 else "do",
                baseline=say.title(results, results.baseline),
                effect=say.number(100 * (results.effect or 0)),
            )


def _names(results: Results, methods: Sequence[Method]) -> str:
    return say.listed(say.title(results, method.label) for method in methods)
