"""Gathers what bears on each primary condition: its verdicts, its cost, and equal spend."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import attrs

from vrl_core.tools.report.results.answer import RelativeCost, Standing
from vrl_core.tools.report.results.comparisons import Comparison, SeedGroup
from vrl_core.tools.report.results.spending import Cost
from vrl_core.tools.report.results.study import Results, SettingResult

_ORDER: tuple[Standing, ...] = (
    "helps",
    "mixed",
    "hurts",
    "withheld",
    "no-gain",
    "unclear",
    "not compared",
)


@attrs.frozen
class Placed:
    """A comparison, and the name of the settings that it covers."""

    place: str
    comparison: Comparison

    @property
    def standing(self) -> Standing:
        if self.comparison.verdict_withheld:
            return "withheld"
        return "not compared" if self.comparison.sr.diff is None else self.comparison.verdict


@attrs.frozen
class Method:
    """One primary condition."""

    label: str
    primary: list[Placed]
    """One comparison with the baseline, or several if its settings cannot be pooled."""
    by_setting: list[Placed]
    """Its secondary comparisons with the baseline, in single settings."""
    at_equal_spend: dict[str, list[Placed]]
    """Its comparisons with each condition that was allowed to spend as much as it did."""
    cost: RelativeCost | None
    equal_budget: bool
    control_for: str | None
    """The label of the method whose spend this condition matches, if that is its purpose."""

    @property
    def standing(self) -> Standing:
        return standing_of(self.primary)

    @property
    def equal_spend_standing(self) -> Standing | None:
        placed = [each for found in self.at_equal_spend.values() for each in found]
        return standing_of(placed) if placed else None

    @property
    def costs_no_more(self) -> bool:
        """Whether the baseline is known to spend at least as much on models already."""
        cost = self.cost
        return cost is not None and (
            cost.unit == "steps" or cost.per_case <= cost.baseline_per_case
        )

    @property
    def differences(self) -> list[float]:
        found = (each.comparison.sr.diff for each in self.primary)
        return [difference for difference in found if difference is not None]


def primary_methods(results: Results) -> list[Method]:
    """Return the primary conditions, with the clearest gains first and the controls last."""

    def rank(method: Method) -> tuple[bool, int, float]:
        gain = max(method.differences, default=0)
        return method.control_for is not None, _ORDER.index(method.standing), -gain

    return sorted((_method(results, label) for label in results.primary), key=rank)


def standing_of(comparisons: Sequence[Placed]) -> Standing:
    standings = {each.standing for each in comparisons} or {"not compared"}
    return standings.pop() if len(standings) == 1 else "mixed"


def _method(results: Results, label: str) -> Method:
    settings = [each for each in results.settings if each.condition(label)]
    comparisons = list(_against_baseline(results, label))
    at_equal_spend: dict[str, list[Placed]] = {}
    control_for = None
    for setting in settings:
        for rival, condition in setting.other_budgets.items():
            if not (matched := condition.matched):
                continue
            if matched.condition == label:
                placed = Placed(setting.place, matched.comparison)
                at_equal_spend.setdefault(rival, []).append(placed)
            if rival == label:
                control_for = matched.condition
    return Method(
        label=label,
        primary=[each for each in comparisons if each.comparison.terms.primary],
        by_setting=[each for each in comparisons if not each.comparison.terms.primary],
        at_equal_spend=at_equal_spend,
        cost=_relative_cost(settings, label, results.baseline),
        equal_budget=all(label in setting.conditions for setting in settings),
        control_for=control_for,
    )


def _against_baseline(results: Results, label: str) -> Iterator[Placed]:
    if across := results.across_settings.get(label):
        yield Placed(f"{across.settings:,} settings together", across.comparison)
    for group in results.groups:
        if comparison := _of_group(group, label):
            yield Placed(group.place, comparison)
    for setting in results.settings:
        if (condition := setting.condition(label)) and condition.vs_baseline:
            yield Placed(setting.place, condition.vs_baseline)


def _of_group(group: SeedGroup, label: str) -> Comparison | None:
    return group.conditions.get(label) or group.other_budgets.get(label)


def _relative_cost(
    settings: Sequence[SettingResult], label: str, baseline: str
) -> RelativeCost | None:
    """Compare in the first unit that both sides are known in, and that either of them used."""
    own: list[Cost] = []
    base: list[Cost] = []
    for setting in settings:
        condition = setting.condition(label)
        ours, theirs = condition.cost if condition else None, setting.conditions[baseline].cost
        if ours and theirs and ours.pairs and theirs.pairs:
            own.append(ours)
            base.append(theirs)
    spends = [cost.spend for cost in own + base]
    if not spends or any(spend.tokens is None for spend in spends):
        return None

    estimated = any(spend.estimated_calls for spend in spends)
    dollars = [spend.cost_usd for spend in spends]
    if None not in dollars and any(dollars):
        means = [fmean((c.spend.cost_usd or 0) / c.pairs for c in side) for side in (own, base)]
        return RelativeCost("dollars", means[0], means[1], estimated)
    if any(spend.tokens for spend in spends):
        means = [fmean((c.spend.tokens or 0) / c.pairs for c in side) for side in (own, base)]
        return RelativeCost("tokens", means[0], means[1], estimated)
    if any(spend.calls for spend in spends):
        return None
    means = [fmean(cost.steps / cost.pairs for cost in side) for side in (own, base)]
    return RelativeCost("steps", means[0], means[1], estimated=False)
