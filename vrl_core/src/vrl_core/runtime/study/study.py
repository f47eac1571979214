"""A study with every label, plugin and budget resolved."""

from collections.abc import Iterator
from pathlib import Path

import attrs

from vrl_core.contract.memories import CrossTaskMemory
from vrl_core.contract.specs import Actor, CrossTrialUpdate, Environment, Model, Plugin, Scheduler
from vrl_core.protocol.records import Budget
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.study.keys import ConditionKeys, EnvironmentKeys, ModelKeys, StudyKeys
from vrl_core.runtime.study.sweeps import Sweep

MATCHED_TRIALS = 10
"""A condition that matches another's spending gets at most this many times T trials."""


def training_label(environment: str) -> str:
    """Return the label under which training cases are stored. No table's label starts with "#"."""
    return f"#train {environment}"


def scored_label(environment: str) -> str:
    """Return an environment's own label, whether it is given that or its `training_label`."""
    return environment.removeprefix(training_label(""))


@attrs.frozen
class EnvironmentConfig:
    label: str
    environment: Configured[Environment]
    keys: EnvironmentKeys
    sweep: Sweep | None = None
    training: "EnvironmentConfig | None" = None
    """The same table with its `train` options."""

    @property
    def steps(self) -> int:
        return self.keys.steps or int(self.environment.make().default_steps)

    @property
    def budget(self) -> Budget:
        return Budget(self.steps, self.keys.turns, self.environment.plugin.cls.step_unit)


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
    memory: Configured[CrossTaskMemory] | None = None

    @property
    def learns(self) -> bool:
        """Whether its cases share a memory, and so are not independent."""
        return self.memory is not None and not self.keys.blank

    @property
    def guides(self) -> bool:
        """Whether its memory or its update may give the Actor guidance."""
        advises = self.update.plugin.cls.advise is not CrossTrialUpdate.advise
        return self.memory is not None or (advises and self.most_trials > 1)

    @property
    def parts(self) -> list[Configured[Plugin]]:
        return [self.update, self.scheduler, self.actor, *filter(None, [self.memory])]

    def budget(self, environment: EnvironmentConfig) -> Budget:
        usual = environment.budget
        return Budget(self.keys.steps or usual.steps, self.keys.turns or usual.turns, usual.unit)

    @property
    def most_trials(self) -> int:
        return self.trials * MATCHED_TRIALS if self.keys.match else self.trials

    @property
    def calls_setting_model(self) -> bool:
        """Whether it may call its setting's model, as the Actor's or as the writer."""
        if self.actor.plugin.cls.calls_model:
            return True
        if self.memory and not self.writer:
            return True
        if self.writer or self.most_trials == 1:
            return False
        return self.update.plugin.cls.calls_per_trial != 0 or self.scheduler.plugin.name != "always"


@attrs.frozen
class Study:
    source: str
    """This names the study's file in error messages."""
    folder: Path
    name: str
    keys: StudyKeys
    environments: dict[str, EnvironmentConfig]
    models: dict[str, ModelConfig]
    conditions: dict[str, Condition]
    baseline: str
    embedder: str | None = None
    """The label of the model behind `ctx.embed`."""

    @property
    def default_out(self) -> Path:
        return self.folder / "runs" / self.name

    @property
    def has_memory(self) -> bool:
        return any(condition.memory for condition in self.conditions.values())

    @property
    def needs_embedder(self) -> bool:
        """Whether the config names an embedder or a memory says that it calls one."""
        memories = [each.memory for each in self.conditions.values() if each.memory]
        return bool(self.keys.learning.embedder) or any(m.plugin.cls.embeds for m in memories)

    @property
    def training(self) -> dict[str, EnvironmentConfig]:
        """The environments that memories are trained in, each under its `training_label`."""
        if not any(condition.learns for condition in self.conditions.values()):
            return {}
        return {e.training.label: e.training for e in self.environments.values() if e.training}

    @property
    def every_environment(self) -> dict[str, EnvironmentConfig]:
        return self.environments | self.training

    @property
    def plugins(self) -> Iterator[Configured[Plugin]]:
        yield from (each.environment for each in self.every_environment.values())
        yield from (each.model for each in self.models.values())
        for each in self.conditions.values():
            yield from each.parts

    @property
    def acting_models(self) -> list[str]:
        return [label for label, model in self.models.items() if not model.keys.writer_only]

    @property
    def called_models(self) -> list[str]:
        """The acting models, those that a condition names as its writer, and the embedder."""
        writers = {condition.writer for condition in self.conditions.values()} | {self.embedder}
        return [label for label in self.models if label in writers or label in self.acting_models]

    def is_idle(self, model: str) -> bool:
        """Tell whether no condition calls this model, so that it only labels a setting."""
        if model == self.embedder:
            return False
        conditions = self.conditions.values()
        return not any(each.calls_setting_model or each.writer == model for each in conditions)
