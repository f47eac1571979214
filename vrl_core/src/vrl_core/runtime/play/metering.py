"""Refuses a cap that cannot hold, because an Actor's model calls do not go through vrl."""

import functools
from typing import Any

from vrl_core.contract.errors import ConfigError
from vrl_core.protocol.faults import PluginFault
from vrl_core.runtime.play.forked import run_forked
from vrl_core.runtime.play.leaks import PATIENCE_SECONDS
from vrl_core.runtime.play.rehearsal import Script, rehearse
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.study.keys import Limits
from vrl_core.runtime.study.study import Condition, Study


def cap_of(limits: Limits) -> str | None:
    """Return the key of a cap that is set, if there is one."""
    if limits.cost_usd is not None:
        return "limits.cost_usd"
    return "limits.tokens" if limits.tokens is not None else None


def unmetered_message(key: str) -> str:
    """Explain that the cap or the `match` under `key` cannot work with an unmetered Actor."""
    return (
        f"its Actor acts with no metered call, so its spend is unknown and {key} cannot hold. "
        "Give its client trial.endpoint or, if it calls no model, set `calls_model = False` in "
        "its class."
    )


def require_metered(study: Study) -> None:
    """Rehearse each Actor from outside vrl whose spend has to be known, before the run."""
    checked: list[Configured[Any]] = []
    for label, condition in study.conditions.items():
        actor, key = condition.actor, _key_that_counts_spend(study, condition)
        cls = actor.plugin.cls
        if not key or not cls.calls_model or is_vrls_own(cls.__module__) or actor in checked:
            continue
        checked.append(actor)
        check = functools.partial(_acts_without_calls, actor)
        try:
            is_unmetered = run_forked(check, 2 * PATIENCE_SECONDS)
        except TimeoutError:
            continue  # The run itself will tell, at its first trial.
        if is_unmetered:
            raise ConfigError(f"{study.source}: conditions.{label}: {unmetered_message(key)}")


def _key_that_counts_spend(study: Study, condition: Condition) -> str | None:
    """Return the config key, if any, that depends on knowing what a condition spends."""
    if cap := cap_of(study.keys.limits):
        return cap
    matched = {each.keys.match for each in study.conditions.values()}
    return "match" if condition.keys.match or condition.label in matched else None


async def _acts_without_calls(actor: Configured[Any]) -> bool:
    """Tell whether a rehearsal shows for sure that an Actor acts and never calls its model."""
    try:
        rehearsal = await rehearse(actor, Script(seconds=PATIENCE_SECONDS))
    except PluginFault:
        return False
    kinds = {text.partition(":")[0] for text in rehearsal.said}
    return kinds == {"action"} and not rehearsal.error
