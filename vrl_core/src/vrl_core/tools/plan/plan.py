"""`vrl plan`: what a study would do, the most that it could cost, and what it could detect."""

import itertools
import time
from collections.abc import Iterator
from typing import Any

import attrs

from vrl_core.contract.calls import Message, Request
from vrl_core.contract.errors import ConfigError
from vrl_core.contract.specs import CrossTrialUpdate
from vrl_core.inference.power import ASSUMPTIONS, smallest_effect
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.plugins.fingerprints import as_data
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.study.study import Condition

CHARS_PER_TOKEN = 3
FIXED_PROMPT_TOKENS = 2000
ASSUMED_CALLS = 2
"""Writer calls per trial, for an update that does not state `calls_per_trial`."""
ASSUMED_REPLY_TOKENS = 4096


@attrs.frozen
class Most:
    trials: int = 0
    calls: int = 0
    tokens: int = 0
    cost_usd: float | None = 0.0

    def __add__(self, other: "Most") -> "Most":
        mine, theirs = self.cost_usd, other.cost_usd
        usd = None if mine is None or theirs is None else mine + theirs
        return Most(
            self.trials + other.trials, self.calls + other.calls, self.tokens + other.tokens, usd
        )

    def __mul__(self, times: int) -> "Most":
        usd = self.cost_usd and self.cost_usd * times
        return Most(self.trials * times, self.calls * times, self.tokens * times, usd)


def plan(prepared: Prepared) -> dict[str, Any]:
    study, record = prepared.study, prepared.record
    settings = list(itertools.product(study.environments, study.acting_models))
    comparisons = max(1, (len(study.conditions) - 1) * (len(settings) + (len(settings) > 1)))
    most = {setting: _most(prepared, *setting) for setting in settings}
    methods = list(study.conditions)
    budgets = {
        environment: {
            label: {"trials": each.trials, **attrs.asdict(each.budgets[environment])}
            for label, each in record.conditions.items()
        }
        for environment in study.environments
    }
    return {
        "trials": record.trials,
        "repeats": record.repeats,
        "baseline": record.baseline,
        "conditions": {
            label: {
                **{kind: getattr(each, kind).name for kind in ("update", "scheduler", "actor")},
                **{key: getattr(each, key) for key in ("writer", "extra_budget", "match")},
            }
            for label, each in record.conditions.items()
        },
        "settings": [
            {
                "environment": environment,
                "model": model,
                **_design(prepared, environment, comparisons),
                "most": attrs.asdict(most[environment, model]),
            }
            for environment, model in settings
        ],
        "most": attrs.asdict(sum(most.values(), Most())),
        "effect_assumptions": ASSUMPTIONS,
        "caps": {"tokens": record.limits.tokens, "cost_usd": record.limits.cost_usd},
        "notes": list(dict.fromkeys(_notes(prepared))),
        "manifest": [
            {
                "environment": entry.environment,
                "model": entry.model,
                "case": entry.case.id,
                "family": entry.case.family,
                "repeat": entry.repeat,
                **entry.identity,
                "ordinal": entry.ordinal,
                "budget": budgets[entry.environment],
                "methods": methods,
            }
            for entry in prepared.manifest
        ],
    }


def _design(prepared: Prepared, environment: str, comparisons: int) -> dict[str, Any]:
    cases, repeats = prepared.cases[environment], prepared.record.repeats
    families = len({case.family for case in cases} - {None})
    effect = smallest_effect(
        cases=len(cases), families=families, repeats=repeats, comparisons=comparisons
    )
    return {"cases": len(cases), "families": families, "smallest_effect": effect}


def _most(prepared: Prepared, environment: str, model: str) -> Most:
    """If every trial fails at its last step, with every prompt and reply at its limit."""
    world = prepared.environments[environment]
    told = world.rules + str(as_data(list(world.examples)))
    fixed = FIXED_PROMPT_TOKENS + len(told) // CHARS_PER_TOKEN

    def calls(label: str, count: int, prompt: int, reply: int) -> Most:
        output = prepared.models[label].output_limit(Request((Message("user", ""),), reply))
        tariff = prepared.tariffs[label]
        usd = tariff.most(prompt, output, time.time()) if tariff else None
        return Most(0, 1, prompt + output, usd) * count if count else Most()

    def history(label: str) -> int:
        return prepared.study.models[label].history_chars // CHARS_PER_TOKEN

    def trials(condition: Condition) -> Iterator[Most]:
        budget = prepared.record.conditions[condition.label].budgets[environment]
        actor, update, writer = (
            condition.actor.make(),
            condition.update.make(),
            condition.writer or model,
        )
        said, written = (
            getattr(each, "max_tokens", 0) or ASSUMED_REPLY_TOKENS for each in (actor, update)
        )
        turns = min(budget.steps, budget.turns or budget.steps)
        writes = ASSUMED_CALLS if update.calls_per_trial is None else update.calls_per_trial
        for failures in range(condition.most_trials):
            memory = failures * (written * writes or history(writer) * _advises(condition))
            prompt = fixed + memory + 2 * history(model) + turns * said // 2
            read = fixed + memory + failures * history(writer) + turns * said
            yield (
                Most(trials=1)
                + calls(model, turns + actor.side_calls(budget.steps), prompt, said)
                + calls(writer, writes if failures else 0, read, written)
            )

    by_arm: dict[str, Most] = {}
    for label, condition in prepared.study.conditions.items():
        first, *later = trials(condition)
        by_arm[prepared.record.conditions[label].first[environment]] = first
        by_arm[label] = sum(later, Most())
    return sum(by_arm.values(), Most()) * len(prepared.cases[environment]) * prepared.record.repeats


def _advises(condition: Condition) -> bool:
    return bool(condition.update.plugin.cls.advise is not CrossTrialUpdate.advise)


def _notes(prepared: Prepared) -> Iterator[str]:
    study, record = prepared.study, prepared.record
    for label, environment in prepared.environments.items():
        yield from (f"{label}: {note}" for note in record.environments[label].notes)
        fixed = environment.describe(prepared.cases[label][0]) is None
        for model in study.acting_models:
            forgetful = [
                c.label for c in study.conditions.values() if not _advises(c) and c.trials > 1
            ]
            if fixed and forgetful and prepared.models[model].greedy:
                yield (
                    f"{label}/{model}: {forgetful[0]} cannot vary. At temperature 0 on a fixed "
                    "instance, each retry repeats the first trial, which flatters any method. "
                    "Remove `temperature`, or raise it."
                )
    for (one, a), (other, b) in itertools.combinations(record.conditions.items(), 2):
        if attrs.evolve(a, sweep=None) == attrs.evolve(b, sweep=None):
            yield f"{one} and {other} are the same condition."
    for label, condition in study.conditions.items():
        if condition.update.plugin.cls.calls_per_trial is None:
            yield f"{label}: its update is assumed to make at most {ASSUMED_CALLS} calls a trial."
    for label, backend in prepared.models.items():
        if not prepared.tariffs[label]:
            yield f"models.{label} has no known price. Add `price` to its table."
        try:
            call_now(backend.check)
        except ConfigError as error:
            yield f"models.{label} cannot run yet: {error}"
