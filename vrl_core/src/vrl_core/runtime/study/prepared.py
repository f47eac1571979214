"""A study with its plugins built and checked and its cases listed. Nothing has been spent."""

import importlib.metadata
import json
import platform
from collections import Counter
from collections.abc import Iterator

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.prompts import Prompt
from vrl_core.contract.records import Case
from vrl_core.contract.specs import Environment, Model
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.calls.prices import Tariff, tariff_of
from vrl_core.runtime.plugins.fingerprints import (
    as_data,
    changed_options,
    code_digest,
    is_secret,
    plugin_record,
    short,
)
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.store.records import (
    ConditionRecord,
    EnvironmentRecord,
    ModelRecord,
    StudyRecord,
)
from vrl_core.runtime.study.study import Condition, EnvironmentConfig, Study

MAX_PAIRS = 2_000_000


@attrs.frozen
class Entry:
    """A line of the manifest: one case and repeat in one setting."""

    environment: str
    model: str
    case: Case
    repeat: int
    ordinal: int

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.environment, self.model, self.case.id, self.repeat

    def __str__(self) -> str:
        repeat = f", repeat {self.repeat}" if self.repeat > 1 else ""
        return f"{self.environment}/{self.model}, case {self.case.id}{repeat}"


class Prepared:
    def __init__(self, study: Study, *, check_models: bool = True) -> None:
        self.study = study
        self.models: dict[str, Model] = {}
        self.tariffs: dict[str, Tariff | None] = {}
        self.environments: dict[str, Environment] = {}
        self.cases: dict[str, list[Case]] = {}
        with at(study.source):
            for label in self._used_models():
                with at(f"models.{label}"):
                    self._add_model(label, check_models)
            for label, config in study.environments.items():
                with at(f"environments.{label}"):
                    self._add_environment(config)
            for label, condition in study.conditions.items():
                with at(f"conditions.{label}"):
                    for part in (condition.update, condition.scheduler, condition.actor):
                        part.ready()
                        _check_fresh(part.plugin.cls)
            if self.pairs > MAX_PAIRS:
                raise ConfigError(f"it has more than {MAX_PAIRS:,} pairs. Split it into several.")
            self.record = self._record()
            self._check_sharing()

    def _check_sharing(self) -> None:
        """From Python, two Actors can differ in ways that their records do not show."""
        owners: dict[str, Condition] = {}
        for label, condition in self.study.conditions.items():
            for first in self.record.conditions[label].first.values():
                owner = owners.setdefault(first, condition)
                a, b = owner.actor, condition.actor
                options = self.record.conditions[label].actor.options
                given = options.keys() & a.arguments.keys() & b.arguments.keys()
                if a.plugin.cls is not b.plugin.cls or any(
                    a.arguments[k] != b.arguments[k] for k in given
                ):
                    raise ConfigError(
                        f"conditions.{label}: its Actor differs from {owner.label}'s, but would be "
                        "recorded alike. Rename its class, or the function that it is given."
                    )

    def _used_models(self) -> list[str]:
        writers = {condition.writer for condition in self.study.conditions.values()}
        return [m for m in self.study.models if m in writers or m in self.study.acting_models]

    def _add_model(self, label: str, check: bool) -> None:
        config = self.study.models[label]
        self.models[label] = model = config.model.ready() if check else config.model.make()
        self.tariffs[label] = tariff_of(model, config.keys.price)
        by_dollars = self.study.keys.limits.cost_usd is not None or any(
            each.keys.match and each.keys.match_on == "cost_usd"
            for each in self.study.conditions.values()
        )
        if by_dollars and not self.tariffs[label]:
            raise ConfigError(
                "its price is unknown, so cost_usd cannot be kept to. Add `price = { input = ..., "
                "output = ... }` in dollars per million tokens, or count `tokens` instead."
            )

    def _add_environment(self, config: EnvironmentConfig) -> None:
        self.environments[config.label] = environment = config.environment.ready()
        self.cases[config.label] = config.checked_cases(environment)
        blind = [m for m in self.study.acting_models if not self.models[m].sees_images]
        if environment.shows_pictures and blind:
            raise ConfigError(
                f"it shows pictures, which models.{blind[0]} cannot see. Turn them off, or use "
                "another model."
            )

    @property
    def pairs(self) -> int:
        cases = sum(map(len, self.cases.values()))
        return cases * len(self.study.acting_models) * self.study.keys.repeats

    def manifest(self) -> list[Entry]:
        """In the order of work: wherever it stops, settings and families are evenly covered."""
        turns: list[tuple[float, str, Case, int]] = []
        for label, cases in self.cases.items():
            ranked = sorted(zip(_places_in_family(cases), range(len(cases)), strict=True))
            turns += [(n / len(cases), label, cases[i], i) for n, (_, i) in enumerate(ranked)]
        turns.sort(key=lambda turn: turn[0])
        models = self.study.acting_models
        return [
            Entry(label, model, case, repeat, ordinal)
            for repeat in range(1, self.study.keys.repeats + 1)
            for _, label, case, ordinal in turns
            for model in models
        ]

    def identity(self, entry: Entry) -> dict[str, str | int | None]:
        suite, case = self.record.environments[entry.environment].plugin.name, entry.case
        task, state = case.task or case.family or case.id, case.state or case.id
        return {"suite": suite, "task": task, "state": state, "seed": case.seed}

    def row(self, entry: Entry) -> tuple[str, str, str, int, str | None, str, int]:
        return *entry.key, entry.case.family, json.dumps(self.identity(entry)), entry.ordinal

    def codes(self) -> dict[tuple[str, str], tuple[str, str]]:
        """By environment and arm, digests of the code that plays a trial and that advises it."""
        codes = {}
        worlds = {k: code_digest(e.environment) for k, e in self.study.environments.items()}
        for label, condition in self.study.conditions.items():
            actor = code_digest(condition.actor)
            memory = code_digest(condition.update, condition.scheduler)
            for environment, first in self.record.conditions[label].first.items():
                play = f"{worlds[environment]}/{actor}"
                codes[environment, first], codes[environment, label] = (play, ""), (play, memory)
        return codes

    def secrets(self) -> Iterator[str]:
        for model in self.models.values():
            yield from model.secrets
        for part in self.study.plugins:
            yield from (value for key, value in part.arguments.items() if is_secret(key, value))

    def versions(self) -> dict[str, str]:
        parts = [each.plugin for each in self.study.plugins]
        found = {part.package: part.version for part in parts if part.package}
        libraries = {name for part in parts for name in part.cls.requires}
        for name in sorted({"vrl-core", "genai-prices", *libraries}):
            for installed in importlib.metadata.distributions(name=name):
                found.setdefault(name, installed.version)
        return {"python": platform.python_version(), **found}

    def _record(self) -> StudyRecord:
        study, keys = self.study, self.study.keys
        return StudyRecord(
            name=study.name,
            trials=keys.trials,
            seed=keys.seed,
            repeats=keys.repeats,
            baseline=study.baseline,
            interval=keys.report.interval,
            limits=keys.limits,
            environments={k: self._environment_record(e) for k, e in study.environments.items()},
            models={label: self._model_record(label) for label in self.models},
            conditions={k: self._condition_record(c) for k, c in study.conditions.items()},
        )

    def _environment_record(self, config: EnvironmentConfig) -> EnvironmentRecord:
        environment = self.environments[config.label]
        given = {k: v for k, v in config.environment.arguments.items() if not isinstance(v, Prompt)}
        with at(f"environments.{config.label}"):
            told = short([environment.rules, as_data(list(environment.examples))])
            provenance = {**call_now(environment.provenance), "rules and examples": told}
        return EnvironmentRecord(
            plugin=plugin_record(config.environment),
            given={"plugin": config.environment.plugin.address, **as_data(given, contents=False)},
            budget=config.budget,
            cases=len(self.cases[config.label]),
            notes=tuple(environment.notes),
            provenance={str(key): str(value) for key, value in provenance.items()},
            sweep=config.sweep,
        )

    def _model_record(self, label: str) -> ModelRecord:
        config = self.study.models[label]
        return ModelRecord(
            plugin=plugin_record(config.model),
            history_chars=config.history_chars,
            priced=self.tariffs[label] is not None,
            price=config.keys.price,
            group=config.keys.group,
            writer_only=config.keys.writer_only,
            sweep=config.sweep,
        )

    def _condition_record(self, condition: Condition) -> ConditionRecord:
        budgets = {k: condition.budget(e) for k, e in self.study.environments.items()}
        actor = [condition.actor.plugin.name, changed_options(condition.actor)]
        return ConditionRecord(
            update=plugin_record(condition.update),
            scheduler=plugin_record(condition.scheduler),
            actor=plugin_record(condition.actor),
            writer=condition.writer,
            trials=condition.trials,
            budgets=budgets,
            first={k: f"#{short([k, actor, b.steps, b.turns])}" for k, b in budgets.items()},
            extra_budget=condition.keys.extra_budget,
            match=condition.keys.match,
            match_on=condition.keys.match_on,
            sweep=condition.sweep,
        )


def _check_fresh(cls: type[object]) -> None:
    for field in attrs.fields(cls) if attrs.has(cls) else ():
        if isinstance(field.default, list | dict | set) and not field.default:
            raise ConfigError(
                f"every case would share the default of {cls.__name__}.{field.name}. Write "
                f"{field.name} = attrs.field(factory={type(field.default).__name__}, init=False)."
            )


def _places_in_family(cases: list[Case]) -> Iterator[int]:
    seen: Counter[str | None] = Counter()
    for case in cases:
        yield seen[case.family or case.task]
        seen[case.family or case.task] += 1
