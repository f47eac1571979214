"""What a run holds, as plain data: reading it imports no plugin."""

import json
from collections.abc import Hashable
from typing import Any, Literal, TypeVar

import attrs
import cattrs.preconf.json

from vrl_core.contract.calls import Reply, Request, Served, Usage
from vrl_core.inference.claims import Recipe
from vrl_core.protocol.records import Briefing, Budget, TrialResult
from vrl_core.runtime.study.keys import Limits, Price, Stopping
from vrl_core.runtime.study.sweeps import Sweep

T = TypeVar("T")

Phase = Literal["memory", "play", "judge", "learn"]
LEARNING_PHASES = ("judge", "learn")
"""Their calls serve a whole stream, and are filed under the first trial of one of its cases."""

TOKEN_COLUMNS = (
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "reasoning_tokens",
)
USAGE_COLUMNS = (*TOKEN_COLUMNS, "cost_usd")
"""These columns of the `calls` table hold the fields of `Usage`, in their order."""
SPEND_SQL = {"tokens": "input_tokens + output_tokens", "cost_usd": "cost_usd"}
"""For each value of `match_on`, this is what a call has spent."""


@attrs.frozen
class PluginRecord:
    name: str
    package: str
    """It is empty for a file beside the config, or a class given from Python."""
    version: str
    options: dict[str, Any]
    """These bear on results, and include defaults. A prompt or a file is given by its digest."""
    neutral: dict[str, Any]
    """These options may change when the run is resumed."""
    title: str | None = None
    caveat: str | None = None


@attrs.frozen
class EnvironmentRecord:
    plugin: PluginRecord
    given: dict[str, Any]
    """Its options as they can be configured again, with absolute paths."""
    budget: Budget
    cases: int
    notes: tuple[str, ...]
    provenance: dict[str, str]
    sweep: Sweep | None = None
    versions: dict[str, str] = attrs.field(factory=dict)
    """The packages of the other interpreter in which its episodes ran, if any."""
    group: str | None = None
    training: "EnvironmentRecord | None" = None
    """This is the environment with its `train` options, if a memory is trained there."""


@attrs.frozen
class ModelRecord:
    plugin: PluginRecord
    history_chars: int
    priced: bool
    price: Price | None = None
    """This is the price that the config gives, if any."""
    group: str | None = None
    writer_only: bool = False
    sweep: Sweep | None = None


@attrs.frozen
class MemoryRecord:
    """A memory across tasks, and how it is taught."""

    plugin: PluginRecord
    blank: bool
    window: int
    feedback: str
    judge: str | None
    """A digest of the judge's prompt."""
    training_trials: int | None
    taught_on: dict[str, str]
    """It gives, by environment, the number of cases that it learns on and a digest of them."""


@attrs.frozen
class ConditionRecord:
    update: PluginRecord
    scheduler: PluginRecord
    actor: PluginRecord
    writer: str | None
    """A model's label, if it is not the Actor's."""
    trials: int
    budgets: dict[str, Budget]
    """This is its budget in each environment."""
    first: dict[str, str]
    """It names, by environment, the arm that holds its first trial, which others may share."""
    extra_budget: bool = False
    match: str | None = None
    """It goes on past `trials` until it has spent on a pair what this condition did."""
    match_on: str = "tokens"
    sweep: Sweep | None = None
    memory: MemoryRecord | None = None
    learning_shared_over: dict[str, int] = attrs.Factory(dict)
    """If it matches a memory, that memory's learning is spread over so many cases in each
    environment."""

    @property
    def learns(self) -> bool:
        """Whether its cases share a memory, and so are not independent."""
        return self.memory is not None and not self.memory.blank

    def budget_in(self, environment: str) -> Hashable:
        """Return a value that is equal for conditions with equal budgets."""
        match = self.match and (self.match, self.match_on)
        return self.trials, self.budgets[environment], self.extra_budget, match


@attrs.frozen
class StudyRecord:
    """A study as one session ran it. Each mapping is by the config's labels."""

    name: str
    trials: int
    seed: int
    repeats: int
    baseline: str
    interval: str
    limits: Limits
    environments: dict[str, EnvironmentRecord]
    models: dict[str, ModelRecord]
    conditions: dict[str, ConditionRecord]
    primary: tuple[str, ...] | None = None
    unit: Literal["case", "family"] | None = None
    stopping: Stopping | None = None
    pilot: int | None = None
    """The session played only this many pairs of each setting, and showed no comparison."""

    @property
    def has_memory(self) -> bool:
        return any(condition.memory for condition in self.conditions.values())

    @property
    def settings(self) -> list[tuple[str, str]]:
        """Each environment with each model that acts in it."""
        acting = [label for label, model in self.models.items() if not model.writer_only]
        return [(environment, model) for environment in self.environments for model in acting]

    def conditions_in(self, environment: str, model: str) -> dict[str, ConditionRecord]:
        """Return the conditions of a setting. Only in a report on several runs can it lack some."""
        return self.conditions

    def recipe(self, environment: str, model: str) -> Recipe | None:
        """Return the group of training seeds that a setting belongs to, if any."""
        if group := self.models[model].group:
            return Recipe(group, environment, None)
        if group := self.environments[environment].group:
            return Recipe(group, None, model)
        return None

    def arms(self, environment: str) -> list[str]:
        """Return the names of the shared first trials, and then the labels of the conditions."""
        firsts = dict.fromkeys(each.first[environment] for each in self.conditions.values())
        return [*firsts, *self.conditions]

    def matches_a_memory(self, label: str) -> bool:
        """Tell whether a condition has to wait for all that a memory will spend on learning."""
        match = self.conditions[label].match
        return match is not None and self.conditions[match].learns

    def stops_with(self, label: str) -> str | None:
        """Return the method whose spend a condition matches, and with which it therefore stops."""
        match = self.conditions[label].match
        return None if match == self.baseline else match

    def sharing(self, environment: str, first: str) -> list[str]:
        """Return the conditions that share the first trial named `first`."""
        return [label for label, c in self.conditions.items() if c.first[environment] == first]


@attrs.frozen
class SessionRecord:
    id: int
    started: str
    versions: dict[str, str]
    redone: list[str]
    source: str | None
    seconds: float | None
    stopped: str | None
    redone_cases: dict[str, list[str]] = attrs.field(factory=dict)
    """By condition, the cases that were redone where the whole arm was not."""
    capped: bool = False
    """A cap stopped it."""


@attrs.frozen
class Pair:
    """One case and repeat in one setting."""

    id: int
    environment: str
    model: str
    case: str
    repeat: int
    family: str | None
    ordinal: int
    position: int
    """It sorts the pairs into their order of play."""
    stream_position: int | None = None
    """Its place in its repeat's order, in a study that has a memory across tasks."""
    training: bool = False


@attrs.frozen
class DroppedPair:
    """A pair that was played, and that the study no longer plans."""

    environment: str
    model: str
    session: int
    """This is the last session that planned it."""
    conditions_differed: bool
    """Some of its conditions solved it, and others did not."""


@attrs.frozen
class ArmRecord:
    """How one condition fared on one pair."""

    unfinished: str | None
    """This is why it was left for the next run, or None if it finished."""
    first_success: int | None
    session: int


@attrs.frozen
class TrialRecord:
    """A finished trial, with the guidance that it had and the number of calls that it took."""

    briefing: Briefing
    played: TrialResult
    seconds: float
    memory_calls: int
    play_calls: int
    unmetered: bool = False
    """The Actor acted with no metered call, so what it spent is unknown."""

    def summary(self) -> dict[str, Any]:
        """Return the columns of the `trials` table that follow from this record."""
        played, briefing = self.played, self.briefing
        sent = [step for step in played.steps if step.sent]
        verdicts = [(verdict.step, verdict.on_course) for verdict in played.verdicts]
        return {
            "trial": played.trial,
            "ending": played.ending,
            "reward": played.reward,
            "scores": json.dumps(dict(played.scores)),
            "steps": len(played.steps),
            "sent": len(sent),
            "invalid": sum(not step.valid for step in sent),
            "turns": played.turns,
            "seconds": self.seconds,
            "actions": json.dumps([step.action for step in sent]),
            "verdicts": json.dumps(verdicts) if verdicts else None,
            "advice_chars": len(briefing.advice),
            "guidance_chars": len(briefing.guidance),
            "unusable": len(briefing.unusable),
            "error": briefing.error or played.error,
            "unmetered": self.unmetered,
            "counts": json.dumps(dict(played.counts)) if played.counts else None,
        }


@attrs.frozen
class Place:
    """Where in the study a call belongs."""

    pair: int
    arm: str
    trial: int
    phase: Phase
    """The calls that advise a trial come before those that play it."""


@attrs.frozen
class CallRecord:
    """An answered call."""

    id: int
    pair: int
    arm: str
    trial: int
    phase: str
    role: str
    position: int
    model: str
    stop_reason: str
    usage: Usage
    estimated: bool
    seconds: float
    redone: bool
    void: bool = False
    """It was paid for, but its reply was not used."""
    served: Served = attrs.Factory(Served)


@attrs.frozen
class Exchange:
    """The exact text of a call."""

    request: Request
    reply: Reply | None
    """It is None for a call that is in flight or was lost."""


attrs.resolve_types(EnvironmentRecord)
_converter = cattrs.preconf.json.make_converter()


def dumps(record: object) -> str:
    return json.dumps(_converter.unstructure(record), separators=(",", ":"), default=str)


def loads(text: str, cls: type[T]) -> T:
    return _converter.structure(json.loads(text), cls)
