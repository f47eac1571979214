"""Builds and checks all that a study needs. Nothing is spent, and nothing is written."""

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.records import Case
from vrl_core.contract.specs import Environment, Model
from vrl_core.runtime.calls.prices import Tariff, tariff_of
from vrl_core.runtime.evidence.history import claims_of
from vrl_core.runtime.play.leaks import require_fresh_defaults
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.plugins.secrets import Secrets, secrets_in
from vrl_core.runtime.resume.description import describe
from vrl_core.runtime.resume.memories import with_memories
from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.study.arms import ArmPlans, plan_arms
from vrl_core.runtime.study.cases import checked_cases
from vrl_core.runtime.study.claims import check_stoppable
from vrl_core.runtime.study.learning import require_apart, require_second_window
from vrl_core.runtime.study.manifest import Entry, manifest
from vrl_core.runtime.study.no_model import NoModel
from vrl_core.runtime.study.seeds import check_seed_groups
from vrl_core.runtime.study.study import Condition, Study, scored_label


@attrs.frozen
class Prepared:
    """A study that is ready to be planned or run. Each mapping is by the config's labels."""

    study: Study
    models: dict[str, Model]
    tariffs: dict[str, Tariff | None]
    environments: dict[str, Environment]
    cases: dict[str, list[Case]]
    manifest: list[Entry]
    plans: ArmPlans
    record: StudyRecord
    training: list[Entry]
    """The training pairs. `environments` and `plans` have their environments too."""

    @property
    def secrets(self) -> Secrets:
        keys = [key for model in self.models.values() for key in model.secrets]
        options = [plugin.arguments for plugin in self.study.plugins]
        return Secrets([*keys, *secrets_in(options)])


def prepare(study: Study, *, check_models: bool = True) -> Prepared:
    """Raise `ConfigError` if the study cannot run. Without `check_models`, it needs no key."""
    models, tariffs, environments, cases, notes, taught = {}, {}, {}, {}, {}, {}
    with at(study.source):
        for label in study.called_models:
            with at(f"models.{label}"):
                models[label], tariffs[label] = _model_and_tariff(study, label, check_models)
        acting = {label: models[label] for label in study.acting_models}

        for label, table in study.environments.items():
            with at(f"environments.{label}"):
                environments[label] = table.environment.ready()
                cases[label] = checked_cases(environments[label], table.keys)
                require_second_window(study, table, cases[label])
                if environments[label].shows_pictures and _any_actor_looks(study):
                    notes[label] = _check_sight(environments[label], acting)
        check_seed_groups(study, cases)

        for name, table in study.training.items():
            label = scored_label(name)
            with at(f"environments.{label}"), at("train"):
                environments[name] = table.environment.ready()
                taught[name] = checked_cases(environments[name], table.keys)
                require_apart(study.environments[label], cases[label], taught[name])

        for label, condition in study.conditions.items():
            with at(f"conditions.{label}"):
                _check_condition(condition, acting)

        entries, plans = manifest(study, cases), plan_arms(study)
        priced = [label for label, tariff in tariffs.items() if tariff]
        record = _with_notes(describe(study, environments, cases, plans, priced), notes)
        training = manifest(study, taught)
        record = with_memories(record, study, environments, [*entries, *training])
        if record.stopping:
            followers = [label for label in record.conditions if record.stops_with(label)]
            check_stoppable(claims_of(record), followers)
    return Prepared(study, models, tariffs, environments, cases, entries, plans, record, training)


def _model_and_tariff(study: Study, label: str, check: bool) -> tuple[Model, Tariff | None]:
    config = study.models[label]
    if study.is_idle(label):
        return NoModel(), tariff_of(config.model.make(), config.keys.price)
    is_needed = label != study.embedder or study.needs_embedder
    model = config.model.ready() if check and is_needed else config.model.make()
    tariff = tariff_of(model, config.keys.price)
    if tariff is None:
        _refuse_dollars(study)
    return model, tariff


def _check_condition(condition: Condition, acting: dict[str, Model]) -> None:
    for part in condition.parts:
        part.ready()
        require_fresh_defaults(part.plugin.cls)
    if condition.actor.plugin.cls.needs_tools:
        _require_tools(acting)


def _refuse_dollars(study: Study) -> None:
    """Raise `ConfigError` if the study counts dollars. Call it for a model with no price."""
    conditions = (each.keys for each in study.conditions.values())
    matches_dollars = any(keys.match and keys.match_on == "cost_usd" for keys in conditions)
    if study.keys.limits.cost_usd is not None or matches_dollars:
        raise ConfigError(
            "its price is unknown, so cost_usd cannot be kept to. Add `price = { input = ..., "
            "output = ... }` in dollars per million tokens, or count `tokens` instead."
        )


def _any_actor_looks(study: Study) -> bool:
    return any(each.actor.plugin.cls.sees_pictures for each in study.conditions.values())


def _check_sight(environment: Environment, models: dict[str, Model]) -> list[str]:
    """Refuse a model that cannot see the pictures or, if it may play without, return a note."""
    blind = [label for label, model in models.items() if not model.sees_images]
    if blind and environment.needs_sight:
        raise ConfigError(
            f"it shows pictures, which models.{blind[0]} cannot see. Turn them off, or use "
            "another model."
        )
    return [f"The model {label} cannot see pictures, so it plays without them." for label in blind]


def _with_notes(record: StudyRecord, notes: dict[str, list[str]]) -> StudyRecord:
    environments = {
        label: attrs.evolve(each, notes=(*each.notes, *notes.get(label, ())))
        for label, each in record.environments.items()
    }
    return attrs.evolve(record, environments=environments)


def _require_tools(models: dict[str, Model]) -> None:
    if unable := [label for label, model in models.items() if not model.calls_tools]:
        raise ConfigError(
            f"its Actor calls tools, which models.{unable[0]} cannot. Use a backend that can, such "
            "as `openai` or `anthropic`."
        )
