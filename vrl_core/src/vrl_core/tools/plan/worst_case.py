"""The most that a study could use."""

import time
from collections.abc import Iterator

import attrs

from vrl_core.contract.calls import Message, Request
from vrl_core.contract.specs import CrossTrialUpdate
from vrl_core.runtime.plugins.fingerprints import as_data
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.study.study import Condition, training_label

CHARS_PER_TOKEN = 3
FIXED_PROMPT_TOKENS = 2000
ASSUMED_CALLS = 2
"""Writer calls per trial, for an update that does not state `calls_per_trial`."""
ASSUMED_REPLY_TOKENS = 4096
ASSUMED_RECALL_TOKENS = 80_000
"""Nothing bounds a memory across tasks. This is the largest budget among the built-in ones."""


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


def worst_case(prepared: Prepared, environment: str, model: str) -> Most:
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
        turns = min(budget.steps, budget.turns or budget.steps) if actor.calls_model else 0
        writes = ASSUMED_CALLS if update.calls_per_trial is None else update.calls_per_trial
        for failures in range(condition.most_trials):
            memory = failures * (written * writes or history(writer) * advises(condition))
            memory += ASSUMED_RECALL_TOKENS if condition.learns else 0
            prompt = fixed + memory + 2 * history(model) + turns * said // 2
            read = fixed + memory + failures * history(writer) + turns * said
            yield (
                Most(trials=1)
                + calls(model, turns + actor.side_calls(budget.steps), prompt, said)
                + calls(writer, writes if failures else 0, read, written)
            )

    def learning(condition: Condition, trial_count: int) -> Most:
        """What the memory, its judge and its embedder use for one case."""
        assert condition.memory
        memory, writer = condition.memory.make(), condition.writer or model
        read = fixed + ASSUMED_RECALL_TOKENS + 2 * trial_count * history(writer)
        written = getattr(memory, "max_tokens", 0) or ASSUMED_REPLY_TOKENS
        count = ASSUMED_CALLS if memory.calls_per_case is None else memory.calls_per_case
        if condition.learns and prepared.study.keys.learning.feedback == "judge":
            count += 1
        most = calls(writer, count, read, written)
        if memory.embeds and prepared.study.embedder:
            tariff = prepared.tariffs[prepared.study.embedder]
            usd = tariff.most(FIXED_PROMPT_TOKENS, 0, time.time()) if tariff else None
            most += Most(0, 1, FIXED_PROMPT_TOKENS, usd) * 2
        return most

    training = Most()
    if taught := prepared.record.environments[environment].training:
        for plan in prepared.plans[training_label(environment)].values():
            one_case = sum(trials(plan.condition), learning(plan.condition, plan.condition.trials))
            training += one_case * taught.cases

    by_arm: dict[str, Most] = {}
    for label, condition in prepared.study.conditions.items():
        first, *later = trials(condition)
        by_arm[prepared.record.conditions[label].first[environment]] = first
        by_arm[label] = sum(later, Most())
        if condition.memory:
            by_arm[label] += learning(condition, condition.trials)
    scored = sum(by_arm.values(), Most()) * len(prepared.cases[environment])
    return (scored + training) * prepared.record.repeats


def advises(condition: Condition) -> bool:
    return bool(condition.update.plugin.cls.advise is not CrossTrialUpdate.advise)
