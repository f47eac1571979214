"""Describes a study as plain records, which the run stores and a resume is compared with."""

import importlib.metadata
import platform
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from vrl_core.contract.options import NEUTRAL
from vrl_core.contract.prompts import Prompt
from vrl_core.contract.records import Case
from vrl_core.contract.specs import Environment
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.plugins.code import CodeDigests
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.plugins.fingerprints import as_data
from vrl_core.runtime.plugins.options import at, options_of
from vrl_core.runtime.store.records import (
    ConditionRecord,
    EnvironmentRecord,
    ModelRecord,
    PluginRecord,
    StudyRecord,
)
from vrl_core.runtime.study.arms import ArmPlans
from vrl_core.runtime.study.claims import primary_of
from vrl_core.runtime.study.study import Condition, EnvironmentConfig, ModelConfig, Study


def describe(
    study: Study,
    environments: Mapping[str, Environment],
    cases: Mapping[str, Sequence[Case]],
    plans: ArmPlans,
    priced: Collection[str],
) -> StudyRecord:
    keys, scored = study.keys, {label: plans[label] for label in study.environments}
    return StudyRecord(
        name=study.name,
        trials=keys.trials,
        seed=keys.seed,
        repeats=keys.repeats,
        baseline=study.baseline,
        interval=keys.report.interval,
        primary=primary_of(study),
        unit=keys.report.unit,
        stopping=keys.stopping,
        limits=keys.limits,
        environments={
            label: environment_record(config, environments[label], len(cases[label]))
            for label, config in study.environments.items()
        },
        models={
            label: _model(study.models[label], label in priced) for label in study.called_models
        },
        conditions={label: _condition(each, scored) for label, each in study.conditions.items()},
    )


def versions(study: Study) -> dict[str, str]:
    """Return the versions of Python, of the plugins' packages and of what they require."""
    plugins = [each.plugin for each in study.plugins]
    found = {plugin.package: plugin.version for plugin in plugins if plugin.package}
    libraries = {name for plugin in plugins for name in plugin.cls.requires}
    for name in sorted({"vrl-core", "genai-prices", *libraries}):
        for installed in importlib.metadata.distributions(name=name):
            found.setdefault(name, installed.version)
    for label, config in study.models.items():  # No replay can check these, so reports say so.
        if not is_vrls_own(config.model.plugin.cls.__module__):
            found[f"models.{label}"] = CodeDigests().of(config.model)
    return {"python": platform.python_version(), **found}


def plugin_record(configured: Configured[Any]) -> PluginRecord:
    plugin, made = configured.plugin, configured.make()
    options: dict[str, Any] = {}
    neutral: dict[str, Any] = {}
    for key, field in options_of(plugin.cls).items():
        value = {key: getattr(made, field.name)}
        if NEUTRAL.keys() & field.metadata.keys():
            neutral |= as_data(value, path=str)
        else:
            options |= as_data(value)
    title, caveat = (_text(getattr(plugin.cls, name, None)) for name in ("title", "caveat"))
    return PluginRecord(
        plugin.name, plugin.package, plugin.version, options, neutral, title, caveat
    )


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def rules_digest(environment: Environment) -> str:
    """Return a digest of an environment's rules and examples, as runs of any format record it."""
    examples = as_data(list(environment.examples))
    for example in examples:
        for step in example["steps"]:
            if step["brief"] is None:  # The steps of format 1 had no such field.
                del step["brief"]
    return short_digest([environment.rules, examples])


def environment_record(
    config: EnvironmentConfig, environment: Environment, cases: int
) -> EnvironmentRecord:
    configured = config.environment
    given = {k: v for k, v in configured.arguments.items() if not isinstance(v, Prompt)}
    with at(f"environments.{config.label}"):
        told = rules_digest(environment)
        provenance = {**call_now(environment.provenance), "rules and examples": told}
    return EnvironmentRecord(
        plugin=plugin_record(configured),
        given={"plugin": configured.plugin.address, **as_data(given, path=str)},
        budget=config.budget,
        cases=cases,
        notes=tuple(environment.notes),
        provenance={str(key): str(value) for key, value in provenance.items()},
        sweep=config.sweep,
        versions=dict(call_now(environment.versions)),
        group=config.keys.group,
    )


def _model(config: ModelConfig, priced: bool) -> ModelRecord:
    return ModelRecord(
        plugin=plugin_record(config.model),
        history_chars=config.history_chars,
        priced=priced,
        price=config.keys.price,
        group=config.keys.group,
        writer_only=config.keys.writer_only,
        sweep=config.sweep,
    )


def _condition(condition: Condition, plans: ArmPlans) -> ConditionRecord:
    own = {environment: each[condition.label] for environment, each in plans.items()}
    return ConditionRecord(
        update=plugin_record(condition.update),
        scheduler=plugin_record(condition.scheduler),
        actor=plugin_record(condition.actor),
        writer=condition.writer,
        trials=condition.trials,
        budgets={environment: plan.budget for environment, plan in own.items()},
        first={environment: plan.first.name for environment, plan in own.items() if plan.first},
        extra_budget=condition.keys.extra_budget,
        match=condition.keys.match,
        match_on=condition.keys.match_on,
        sweep=condition.sweep,
    )
