"""A study as the orchestrator sees it: every label, plugin and budget resolved."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.options import MAX_RANGE, expand_ids
from vrl_core.contract.records import Case
from vrl_core.contract.specs import Actor, CrossTrialUpdate, Environment, Model, Plugin, Scheduler
from vrl_core.protocol.records import Budget
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.options import at, construct, options_of, split, structure
from vrl_core.runtime.plugins.registry import Registered, Registry
from vrl_core.runtime.study.keys import ConditionKeys, EnvironmentKeys, ModelKeys, StudyKeys
from vrl_core.runtime.study.sweeps import Sweep

P = TypeVar("P", bound=Plugin, covariant=True)

MATCHED_TRIALS = 10
"""A condition that matches another's spending gets at most this many times T trials."""


@attrs.frozen
class Configured(Generic[P]):
    """A plugin with its options, from which fresh objects are made."""

    plugin: Registered
    arguments: Mapping[str, Any]

    @classmethod
    def of(
        cls, plugin: Registered, options: Mapping[str, Any], folder: Path, also: Sequence[str] = ()
    ) -> "Configured[Any]":
        installs.require(plugin.kind, plugin.name, plugin.cls.requires)
        configured = cls(plugin, structure(plugin.cls, options, folder, also))
        configured.make()
        return configured

    def make(self) -> P:
        made: P = construct(self.plugin.cls, copy.deepcopy(self.arguments))
        return made

    def ready(self) -> P:
        """A fresh object that has passed its own check."""
        made = self.make()
        call_now(made.check)
        return made


@attrs.frozen
class EnvironmentConfig:
    label: str
    environment: Configured[Environment]
    keys: EnvironmentKeys
    sweep: Sweep | None = None

    @property
    def steps(self) -> int:
        return self.keys.steps or int(self.environment.plugin.cls.default_steps)

    @property
    def budget(self) -> Budget:
        return Budget(self.steps, self.keys.turns)

    def cases(self, environment: Environment) -> Sequence[Case]:
        if self.keys.cases is None:
            cases = call_now(environment.cases)
        else:
            with at("cases"):
                ids = expand_ids(self.keys.cases)[: self.keys.limit]
                cases = call_now(environment.select, ids)
        cases = cases if isinstance(cases, Sequence) else list(cases)
        if not cases:
            raise ConfigError("it has no cases. Check `cases` and the options that select them.")
        return cases[: self.keys.limit] if self.keys.limit else cases

    def checked_cases(self, environment: Environment) -> list[Case]:
        cases = self.cases(environment)
        if len(cases) > MAX_RANGE:
            raise ConfigError(f"it has more than {MAX_RANGE:,} cases. Set `cases` or `limit`.")
        seen: dict[str, Case] = {}
        for case in cases:
            if not (isinstance(case, Case) and isinstance(case.id, str)):
                raise ConfigError(f"cases() has to give vrl_core.Case('an id'), not {case!r}.")
            if case.id in seen:
                raise ConfigError(f"two cases have the id {case.id!r}. Each needs its own.")
            seen[case.id] = case
        return list(seen.values())


@attrs.frozen
class ModelConfig:
    label: str
    model: Configured[Model]
    keys: ModelKeys
    sweep: Sweep | None = None

    @property
    def history_chars(self) -> int:
        return self.keys.history_chars or int(self.model.plugin.cls.default_history_chars)


@attrs.frozen
class Condition:
    label: str
    update: Configured[CrossTrialUpdate]
    scheduler: Configured[Scheduler]
    actor: Configured[Actor]
    writer: str | None
    trials: int
    keys: ConditionKeys
    sweep: Sweep | None = None

    def budget(self, environment: EnvironmentConfig) -> Budget:
        return Budget(
            self.keys.steps or environment.steps, self.keys.turns or environment.keys.turns
        )

    @property
    def most_trials(self) -> int:
        return self.trials * MATCHED_TRIALS if self.keys.match else self.trials


@attrs.frozen
class Study:
    source: str
    """The file, as errors name it."""
    folder: Path
    name: str
    keys: StudyKeys
    environments: dict[str, EnvironmentConfig]
    models: dict[str, ModelConfig]
    conditions: dict[str, Condition]
    baseline: str

    @property
    def default_out(self) -> Path:
        return self.folder / "runs" / self.name

    @property
    def plugins(self) -> Iterator[Configured[Plugin]]:
        yield from (each.environment for each in self.environments.values())
        yield from (each.model for each in self.models.values())
        for each in self.conditions.values():
            yield from (each.update, each.scheduler, each.actor)

    @property
    def acting_models(self) -> list[str]:
        return [label for label, model in self.models.items() if not model.keys.writer_only]


def build_environment(
    cls: type[Environment], options: Mapping[str, Any]
) -> tuple[Environment, Sequence[Case], int]:
    """A checked environment with its cases and steps per trial, for use outside a study."""
    installed = (claim for claims in Registry().claims.values() for claim in claims)
    plugin = next((p for p in installed if p.cls is cls), Registered("environment", "", cls))
    keys, rest = split(EnvironmentKeys, options, Path())
    configured = Configured.of(plugin, rest, Path(), list(options_of(EnvironmentKeys)))
    config = EnvironmentConfig(plugin.name, configured, keys)
    environment = configured.ready()
    return environment, config.cases(environment), config.steps
