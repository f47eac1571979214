"""Gathers what bears on each condition: its verdicts, its cost, and equal spend."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import attrs

from vrl_core.tools.report.results.answer import CostUnit, RelativeCost, Standing
from vrl_core.tools.report.results.comparisons import Comparison
from vrl_core.tools.report.results.spending import Cost, Spend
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
    """One condition other than the baseline."""

    label: str
    overall: list[Placed]
    """One comparison with the baseline, or several if its settings cannot be pooled."""
    by_setting: list[Placed]
    """Its comparisons with the baseline in the single settings that `overall` pools."""
    at_equal_spend: dict[str, list[Placed]]
    """Its comparisons with each condition that was allowed to spend as much as it did."""
    cost: RelativeCost | None
    equal_budget: bool
    control_for: str | None
    """The label of the method whose spend this condition matches, if that is its purpose."""

    @property
    def standing(self) -> Standing:
        return standing_of(self.overall)

    @property
    def equal_spend_standing(self) -> Standing | None:
        return standing_of(self.matched) if self.matched else None

    @property
    def matched(self) -> list[Placed]:
        """All its comparisons at equal spend."""
        return [each for found in self.at_equal_spend.values() for each in found]

    @property
    def shows_a_gain(self) -> bool:
        return any(each.standing == "helps" for each in self.overall)

    @property
    def needs_equal_spend(self) -> bool:
        """Whether it shows a gain that may be due to nothing but its spending more."""
        return self.shows_a_gain and not (self.matched or self.control_for or self.costs_no_more)

    @property
    def costs_no_more(self) -> bool:
        """Whether the baseline is known to spend at least as much on models already."""
        cost = self.cost
        return cost is not None and (
            cost.unit == "steps" or cost.per_case <= cost.baseline_per_case
        )


def primary_methods(results: Results) -> list[Method]:
    """Return the primary conditions, with the clearest gains first and the controls last."""
    return _ranked(results, results.primary)


def secondary_methods(results: Results) -> list[Method]:
    """Return all the other conditions but the baseline, in the same order."""
    labels = dict.fromkeys(label for each in results.settings for label in each.all_conditions)
    return _ranked(results, [k for k in labels if k not in (results.baseline, *results.primary)])


def differences_of(comparisons: Iterable[Placed]) -> list[float]:
    """Return the differences in SR of those comparisons that have one."""
    found = (each.comparison.sr.diff for each in comparisons)
    return [difference for difference in found if difference is not None]


def standing_of(comparisons: Sequence[Placed]) -> Standing:
    standings = {each.standing for each in comparisons} or {"not compared"}
    return standings.pop() if len(standings) == 1 else "mixed"


def _ranked(results: Results, labels: Iterable[str]) -> list[Method]:
    def rank(method: Method) -> tuple[bool, int, float]:
        gain = max(differences_of(method.overall), default=0)
        return method.control_for is not None, _ORDER.index(method.standing), -gain

    return sorted((_method(results, label) for label in labels), key=rank)


def _method(results: Results, label: str) -> Method:
    settings = [each for each in results.settings if each.condition(label)]
    overall, by_setting = _against_baseline(results, label)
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
        overall=overall,
        by_setting=by_setting,
        at_equal_spend=at_equal_spend,
        cost=_relative_cost(settings, label, results.baseline),
        equal_budget=all(label in setting.conditions for setting in settings),
        control_for=control_for,
    )


def _against_baseline(results: Results, label: str) -> tuple[list[Placed], list[Placed]]:
    """Return a condition's widest comparisons, and those in the settings that they pool."""
    overall, by_setting = [], []
    if across := results.across_settings.get(label):
        overall.append(Placed(f"{across.settings:,} settings together", across.comparison))
    groups = []
    for group in results.groups:
        if comparison := group.conditions.get(label) or group.other_budgets.get(label):
            overall.append(Placed(group.place, comparison))
            groups.append(group)
    for setting in results.settings:
        if (condition := setting.condition(label)) and condition.vs_baseline:
            is_seed = any(group.has_seed(setting.environment, setting.model) for group in groups)
            placed = Placed(setting.place, condition.vs_baseline)
            if is_seed or (across and label in setting.conditions):
                by_setting.append(placed)
            else:
                overall.append(placed)
    return overall, by_setting


def _relative_cost(
    settings: Sequence[SettingResult], label: str, baseline: str
) -> RelativeCost | None:
    """Compare in the first unit that both sides are known in, and that either of them used."""
    own: list[Cost] = []
    base: list[Cost] = []
    learning: list[Spend] = []
    for setting in settings:
        condition = setting.all_conditions[label]
        if not condition.analysed:
            continue
        ours, theirs = condition.cost, condition.baseline_cost or setting.conditions[baseline].cost
        if not ours or not theirs or ours.pairs != theirs.pairs:
            return None
        own.append(ours)
        base.append(theirs)
        if condition.run and condition.run.learning:
            learning.append(condition.run.learning.spend)
    spends = [cost.spend for cost in own + base]
    if not spends or any(spend.tokens is None for spend in spends):
        return None

    def per_case(totals: Iterable[float | None]) -> float:
        return fmean((total or 0) / cost.pairs for total, cost in zip(totals, own, strict=True))

    def in_unit(unit: CostUnit, amount: Callable[[Spend], float | None]) -> RelativeCost:
        return RelativeCost(
            unit,
            per_case=per_case(amount(cost.spend) for cost in own),
            baseline_per_case=per_case(amount(cost.spend) for cost in base),
            estimated=any(spend.estimated_calls for spend in spends),
            learning_per_case=per_case(map(amount, learning)) if learning else None,
        )

    dollars = [spend.cost_usd for spend in spends]
    if None not in dollars and any(dollars):
        return in_unit("dollars", lambda spend: spend.cost_usd)
    if any(spend.tokens for spend in spends):
        return in_unit("tokens", lambda spend: spend.tokens)
    if any(spend.calls for spend in spends):
        return None
    own_steps, base_steps = (per_case(cost.steps for cost in side) for side in (own, base))
    return RelativeCost("steps", own_steps, base_steps, estimated=False)
