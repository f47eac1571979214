"""Writes the first sentences of a report, which are all that some readers will read."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from vrl_core.tools.report.analysis.methods import Method, differences_of, secondary_methods
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.results.answer import Standing
from vrl_core.tools.report.results.study import Results

_CLAIMS: dict[Standing, str] = {
    "helps": "{names} {beat} {baseline} by {sizes} points {price}",
    "mixed": "For {names} the verdict differs between settings",
    "hurts": "{names} {fall} behind {baseline} by {sizes} points {price}",
    "withheld": "The verdict on {names} is withheld",
    "no-gain": "A gain of {effect} points or more over {baseline} is ruled out for {names}",
    "unclear": "Whether {names} {do} better or worse than {baseline} is unclear",
    "not compared": "No case has been compared for {names} yet",
}
_AT_EQUAL_SPEND: dict[Standing, str] = {
    "helps": "and a gain remains at equal spend",
    "hurts": "but the gain turns into a loss at equal spend",
    "no-gain": "but there is no gain worth finding at equal spend",
    "unclear": "but the gain is unclear at equal spend",
    "mixed": "but the verdicts at equal spend differ",
    "withheld": "but the verdict at equal spend is withheld",
    "not compared": "but there is no result at equal spend yet",
}


def summary(results: Results, methods: Sequence[Method]) -> list[str]:
    """`methods` are the primary conditions, in the order in which they are to be told."""
    if results.is_pilot:
        return ["This is a pilot: it shows costs and mishaps, and compares no success rates."]
    if not methods:
        return [_doubt(results) + _baseline_alone(results)]
    first, *rest = _claims(results, [each for each in methods if not each.control_for] or methods)
    secondary = [
        each
        for each in secondary_methods(results)
        if each.standing in ("helps", "hurts") and not each.control_for
    ]
    rest += [f"As a secondary result, {claim}" for claim in _claims(results, secondary)]
    return [_doubt(results) + first, *rest]


def _doubt(results: Results) -> str:
    """Return what has to be said before any result, with a space after it, or else nothing."""
    if not results.complete and results.diagnostic:
        return "The results are incomplete, and too few to rely on. "
    if not results.complete:
        return "The results are incomplete. "
    return "The sample is too small to rely on. " if results.diagnostic else ""


def _baseline_alone(results: Results) -> str:
    name = say.title(results, results.baseline)
    rates = []
    for setting in results.settings:
        if (sr := setting.conditions[results.baseline].rates.sr) is not None:
            where = f" in {setting.place}" if len(results.settings) > 1 else ""
            rates.append(f"{say.percent(sr)} of cases{where}")
    solved = f"It solves {say.listed(rates)}." if rates else "It has finished no case yet."
    return f"There is nothing to compare with {name}. {solved}"


def _claims(results: Results, methods: Sequence[Method]) -> Iterator[str]:
    """Yield one sentence for all the methods that are alike in verdict, price and reservations."""
    alike = defaultdict(list)
    for method in methods:
        alike[method.standing, _kind_of_price(method), *_reservations(method)].append(method)
    for group in alike.values():
        first, is_one = group[0], len(group) == 1
        overall = [each for method in group for each in method.overall]
        sizes = [100 * abs(difference) for difference in differences_of(overall)]
        claim = _CLAIMS[first.standing].format(
            names=say.listed(say.title(results, method.label) for method in group),
            beat="beats" if is_one else "beat",
            fall="falls" if is_one else "fall",
            do="does" if is_one else "do",
            baseline=say.title(results, results.baseline),
            sizes=say.several(sizes, say.number) if sizes else "",
            price=_price(group),
            effect=say.number(100 * (results.effect or 0)),
        )
        yield ", ".join([claim, *_reservations(first)]) + "."


def _reservations(method: Method) -> Iterator[str]:
    """Yield the clauses without which the sentence on a method's verdict would mislead."""
    if not method.equal_budget:
        yield "on a different budget"
    if method.standing == "mixed":
        yield from _where_it_differs(method)
    if method.standing != "hurts" and any(each.standing == "hurts" for each in method.by_setting):
        yield "with a loss in at least one setting"
    if not method.shows_a_gain:
        return
    if method.needs_equal_spend:
        yield "untested at equal spend"
    elif standing := method.equal_spend_standing:
        clause, differences = _AT_EQUAL_SPEND[standing], differences_of(method.matched)
        if differences and standing != "withheld":
            clause += f" ({say.several(differences, say.points)} points)"
        yield clause


def _where_it_differs(method: Method) -> Iterator[str]:
    found = []
    for standing, noun in [("helps", "gain"), ("hurts", "loss")]:
        if places := [each.place for each in method.overall if each.standing == standing]:
            found.append(f"a {noun} in {say.listed(places, 3)}")
    if found:
        yield f"with {' but '.join(found)}"


def _kind_of_price(method: Method) -> Hashable:
    """Return what the costs of some methods must share for one phrase to tell them all."""
    cost = method.cost
    if cost is None or method.standing not in ("helps", "hurts"):
        return None
    return cost.unit, cost.ratio is None, cost.estimated, bool(cost.learning_per_case)


def _price(methods: Sequence[Method]) -> str:
    """Write the costs of some methods that have one kind of price."""
    costs = [method.cost for method in methods if method.cost]
    if not costs:
        return "at an unknown cost"
    kind, ratios = costs[0], [cost.ratio for cost in costs if cost.ratio is not None]
    if not ratios:
        return "at some cost, against none" if kind.per_case else "at no cost"
    noun: str = "cost" if kind.unit == "dollars" else kind.unit
    if kind.estimated:
        noun = f"estimated {noun}"
    if kind.learning_per_case:
        noun += " (learning included)"
    if all(ratio == 1 for ratio in ratios):
        return f"for the same {noun}"
    return f"at {say.several(ratios, say.times)} times the {noun}"
