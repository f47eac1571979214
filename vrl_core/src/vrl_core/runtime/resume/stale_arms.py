"""Finds the stored arms that were played by another version of their plugins."""

from collections import defaultdict
from collections.abc import Mapping

import attrs

from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.study.arms import ArmPlan, ArmPlans


@attrs.frozen
class StaleArm:
    """An arm of one pair that was stored by another version of its plugins."""

    plan: ArmPlan
    plays_differently: bool
    """The Actor or the environment has changed, so its trials have to be played again."""


def stale_arms(store: Tables, plans: ArmPlans) -> dict[int, dict[str, StaleArm]]:
    """Return the stale arms by pair and name. Those for which there is no plan are left out."""
    environment_of = {pair: environment for (environment, *_), pair in store.pair_ids().items()}
    by_name = {environment: _by_name(each) for environment, each in plans.items()}
    stale: dict[int, dict[str, StaleArm]] = defaultdict(dict)
    for pair, name, play_code, advice_code in store.codes():
        plan = by_name.get(environment_of.get(pair, ""), {}).get(name)
        if plan is None:
            continue
        if play_code != plan.code.play:
            stale[pair][name] = StaleArm(plan, plays_differently=True)
        elif advice_code != plan.code.advice:
            stale[pair].setdefault(name, StaleArm(plan, plays_differently=False))
    return dict(stale)


def _by_name(plans: Mapping[str, ArmPlan]) -> dict[str, ArmPlan]:
    firsts = {plan.first.name: plan.first for plan in plans.values() if plan.first}
    return {**firsts, **plans}
