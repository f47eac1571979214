"""How each condition plays each environment, and which conditions share their first trials."""

from typing import Any

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.options import NEUTRAL
from vrl_core.protocol.records import Budget
from vrl_core.runtime.plugins.code import CodeDigests
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.plugins.fingerprints import as_data, by_place
from vrl_core.runtime.plugins.options import options_of
from vrl_core.runtime.study.study import Condition, Study


@attrs.frozen
class Code:
    """Digests of the plugin code that stands behind a trial."""

    environment: str
    actor: str
    advice: str
    """It covers the update and the scheduler or, for a first trial, the memory if there is one."""

    @property
    def play(self) -> str:
        return f"{self.environment}/{self.actor}"


@attrs.frozen
class ArmPlan:
    """How to play the trials that are stored under one name."""

    name: str
    """A condition's label, or the name under which conditions share a first trial."""
    condition: Condition
    """For a shared first trial, this is one of the conditions that share it."""
    budget: Budget
    code: Code
    first: "ArmPlan | None" = None
    """The shared first trial that this arm goes on from. None if this is that first trial."""


ArmPlans = dict[str, dict[str, ArmPlan]]
"""The plans of the conditions, by environment and then by the condition's label."""


def plan_arms(study: Study) -> ArmPlans:
    digests = CodeDigests()
    plans: ArmPlans = {}
    for label, environment in study.every_environment.items():
        plans[label] = {}
        firsts: dict[str, ArmPlan] = {}
        for condition in _playing(study, label):
            budget = condition.budget(environment)
            code = Code(digests.of(environment.environment), digests.of(condition.actor), "")
            name = _first_trial_name(study, label, condition, budget)
            if condition.memory:
                code = attrs.evolve(code, advice=digests.of(condition.memory))
            first = firsts.setdefault(name, ArmPlan(name, condition, budget, code))
            _require_same_actor(condition, first.condition)
            code = attrs.evolve(code, advice=digests.of(condition.update, condition.scheduler))
            plans[label][condition.label] = ArmPlan(condition.label, condition, budget, code, first)
    return plans


def _first_trial_name(study: Study, environment: str, condition: Condition, budget: Budget) -> str:
    """Return a name that is equal for the conditions that share their first trials.

    It starts with "#", as no label may, so it can never be a condition's.
    """
    if condition.memory:  # Its first trial is its own, on scored and training cases alike.
        return f"#{short_digest([condition.label, condition.memory.plugin.name])}"
    actor = [condition.actor.plugin.name, _own_options(study, condition.actor)]
    return f"#{short_digest([environment, actor, budget.steps, budget.turns])}"


def _playing(study: Study, environment: str) -> list[Condition]:
    """Return the conditions as they play an environment. Only memories play training cases."""
    if environment in study.environments:
        return list(study.conditions.values())
    trials = study.keys.learning.training_trials
    learners = (each for each in study.conditions.values() if each.learns)
    return [attrs.evolve(each, trials=trials or each.trials) for each in learners]


def _own_options(study: Study, actor: Configured[Any]) -> dict[str, Any]:
    """Return the options that bear on results and are not at their defaults."""
    made, path = actor.make(), by_place(study.folder)
    options = {}
    for key, field in _options_that_matter(actor).items():
        value = as_data({key: getattr(made, field.name)}, path)[key]
        if key in actor.arguments and value != as_data(field.default, path):
            options[key] = value
    return options


def _options_that_matter(actor: Configured[Any]) -> dict[str, "attrs.Attribute[Any]"]:
    """Return the Actor's options that bear on results."""
    fields = options_of(actor.plugin.cls)
    return {key: f for key, f in fields.items() if not NEUTRAL.keys() & f.metadata.keys()}


def _require_same_actor(condition: Condition, other: Condition) -> None:
    """Refuse two different Actors that would share a first trial.

    Actors that are given from Python can differ in ways that their records do not show.
    """
    ours, theirs = condition.actor, other.actor
    given = _options_that_matter(ours).keys() & ours.arguments.keys() & theirs.arguments.keys()
    same_options = all(ours.arguments[key] == theirs.arguments[key] for key in given)
    if ours.plugin.cls is not theirs.plugin.cls or not same_options:
        raise ConfigError(
            f"conditions.{condition.label}: its Actor differs from {other.label}'s, but would be "
            "recorded alike. Rename its class, or the function that it is given."
        )
