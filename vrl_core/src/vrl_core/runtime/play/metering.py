"""Says which caps cannot hold if an Actor's model calls do not go through vrl."""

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


def key_that_counts_spend(study: Study, condition: Condition) -> str | None:
    """Return the config key, if any, that depends on knowing what a condition spends."""
    if cap := cap_of(study.keys.limits):
        return cap
    matched = {each.keys.match for each in study.conditions.values()}
    return "match" if condition.keys.match or condition.label in matched else None
