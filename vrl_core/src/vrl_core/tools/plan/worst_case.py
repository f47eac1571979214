"""Works out the most trials, calls, tokens and dollars that a study could use."""

import time
from collections.abc import Iterator

import attrs

from vrl_core.contract.calls import Message, Request
from vrl_core.contract.specs import CrossTrialUpdate
from vrl_core.runtime.plugins.fingerprints import as_data
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.study.study import Condition, training_label

DENSE_CHARS_PER_TOKEN = 3
"""Code and markup take fewer characters than prose to make a token."""
FIXED_PROMPT_TOKENS = 2000
"""Room for a prompt's instructions and its task."""
ASSUMED_CALLS = 2
"""Writer calls per trial, for an update that does not state `calls_per_trial`."""
ASSUMED_REPLY_TOKENS = 4096
ASSUMED_RECALL_TOKENS = 80_000
"""Nothing bounds a memory across tasks. This is the largest budget among the built-in ones."""


@attrs.frozen
class Most:
    """An upper bound on what is used. Its `cost_usd` is None if a price is unknown."""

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
        usd = None if self.cost_usd is None else self.cost_usd * times
        return Most(self.trials * times, self.calls * times, self.tokens * times, usd)


def worst_case(prepared: Prepared, environment: str, model: str) -> Most:
    """Return a setting's use if each trial fails at its last step, with each text at its limit."""
    setting = _Setting(prepared, environment, model)
    return (setting.scored_cases() + setting.training_cases()) * prepared.record.repeats


def advises(condition: Condition) -> bool:
    """Return whether a condition's update ever offers advice."""
    return bool(condition.update.plugin.cls.advise is not CrossTrialUpdate.advise)


class _Setting:
    """Adds up the worst case of one repeat of one setting. All sizes are in tokens."""

    def __init__(self, prepared: Prepared, environment: str, model: str) -> None:
        self._prepared, self._environment, self._model = prepared, environment, model
        plugin = prepared.environments[environment]
        rules_and_examples = plugin.rules + str(as_data(list(plugin.examples)))
        self._fixed_prompt = FIXED_PROMPT_TOKENS + len(rules_and_examples) // DENSE_CHARS_PER_TOKEN

    def scored_cases(self) -> Most:
        prepared = self._prepared
        by_arm: dict[str, Most] = {}  # A first trial that conditions share is counted once.
        for label, condition in prepared.study.conditions.items():
            first, *later = self._trials(condition)
            by_arm[prepared.record.conditions[label].first[self._environment]] = first
            by_arm[label] = sum(later, self._learning(condition))
        return sum(by_arm.values(), Most()) * len(prepared.cases[self._environment])

    def training_cases(self) -> Most:
        total = Most()
        if training := self._prepared.record.environments[self._environment].training:
            for plan in self._prepared.plans[training_label(self._environment)].values():
                one_case = sum(self._trials(plan.condition), self._learning(plan.condition))
                total += one_case * training.cases
        return total

    def _trials(self, condition: Condition) -> Iterator[Most]:
        """Yield what each trial of one case uses, with the update's calls before it."""
        budget = self._prepared.record.conditions[condition.label].budgets[self._environment]
        actor, update = condition.actor.make(), condition.update.make()
        model, writer = self._model, condition.writer or self._model
        actor_reply, writer_reply = _longest_reply(actor), _longest_reply(update)
        turns = min(budget.steps, budget.turns or budget.steps) if actor.calls_model else 0
        actor_calls = turns + actor.side_calls(budget.steps)
        writer_calls = ASSUMED_CALLS if update.calls_per_trial is None else update.calls_per_trial
        advice_per_failure = writer_reply * writer_calls
        if not writer_calls and advises(condition):  # It may quote the whole transcript.
            advice_per_failure = self._history(writer)
        recalled = ASSUMED_RECALL_TOKENS if condition.learns else 0
        for failures in range(condition.most_trials):
            opening = self._fixed_prompt + recalled + failures * advice_per_failure
            # On average, a call's prompt holds half of the trial's replies.
            prompt = opening + 2 * self._history(model) + turns * actor_reply // 2
            most = Most(trials=1) + self._calls(model, actor_calls, prompt, actor_reply)
            if failures:
                prompt = opening + failures * self._history(writer) + turns * actor_reply
                most += self._calls(writer, writer_calls, prompt, writer_reply)
            yield most

    def _learning(self, condition: Condition) -> Most:
        """Return what a condition's memory, its judge and its embedder use for one case."""
        if not condition.memory:
            return Most()
        study = self._prepared.study
        memory, writer = condition.memory.make(), condition.writer or self._model
        transcripts = 2 * condition.trials * self._history(writer)
        prompt = self._fixed_prompt + ASSUMED_RECALL_TOKENS + transcripts
        count = ASSUMED_CALLS if memory.calls_per_case is None else memory.calls_per_case
        if condition.learns and study.keys.learning.feedback == "judge":
            count += 1
        most = self._calls(writer, count, prompt, _longest_reply(memory))
        if memory.embeds and study.embedder:  # It embeds once to recall, and once to remember.
            most += self._one_call(study.embedder, FIXED_PROMPT_TOKENS, 0) * 2
        return most

    def _calls(self, model: str, count: int, prompt: int, reply: int) -> Most:
        if not count:
            return Most()
        # A backend may allow more than `reply`, as for a reasoning model's thinking.
        output = self._prepared.models[model].output_limit(Request((Message("user", ""),), reply))
        return self._one_call(model, prompt, output) * count

    def _one_call(self, model: str, prompt: int, output: int) -> Most:
        tariff = self._prepared.tariffs[model]
        usd = tariff.most(prompt, output, time.time()) if tariff else None
        return Most(calls=1, tokens=prompt + output, cost_usd=usd)

    def _history(self, model: str) -> int:
        """Return the size at which a transcript is condensed for this model."""
        return self._prepared.study.models[model].history_chars // DENSE_CHARS_PER_TOKEN


def _longest_reply(plugin: object) -> int:
    return getattr(plugin, "max_tokens", 0) or ASSUMED_REPLY_TOKENS
