"""Turns a table from another harness into a source, so that it can be joined with runs."""

from collections.abc import Collection, Sequence

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.inference.units import numbered
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.store.records import (
    ArmRecord,
    ConditionRecord,
    EnvironmentRecord,
    ModelRecord,
    Pair,
    PluginRecord,
    StudyRecord,
)
from vrl_core.tools.report.analysis.outcomes import UNFINISHED, Setting
from vrl_core.tools.report.analysis.sheets import whole_number
from vrl_core.tools.report.analysis.tables import OutcomeRows, fewest_trials, name_key
from vrl_core.tools.report.sources.source import PartialStudy, Source

_UNKNOWN = PluginRecord("unknown", "", "", {}, {})


def foreign_source(table: OutcomeRows, runs: Sequence[Source]) -> Source:
    """Take the table to have the trials, the budget and the seed of the first of the `runs`."""
    name, lead = str(table.source.path), runs[0].study
    trials = lead.conditions[lead.baseline].trials
    if (fewest := fewest_trials(table.source)) and fewest < trials:
        raise ConfigError(
            f"{name} cannot be in one report with {runs[0].name}: max_trials is {fewest} in the "
            f"first, and trials is {trials} in the second. Report on them apart."
        )
    environments = dict.fromkeys(e for run in runs for e, _ in run.study.settings)
    models = dict.fromkeys(m for run in runs for _, m in run.study.settings)
    labels = dict.fromkeys(label for run in runs for label in run.study.conditions)
    pairs: list[Pair] = []
    arms = {}
    for setting in table.settings(table.baseline(None), trials, None):
        environment = _spelt(setting.environment, environments, name, "environment")
        model = _spelt(setting.model, models, name, "model")
        own = _pairs(setting, environment, model, len(pairs))
        pairs += own
        for label, outcomes in setting.outcomes.items():
            spelling = _spelt(label, labels, name, "condition")
            for pair, first in zip(own, outcomes.first.tolist(), strict=True):
                arms[pair.id, spelling] = _arm(first, trials, name)
    return Source(
        name=name,
        study=_study(lead, pairs, list(dict.fromkeys(label for _, label in arms))),
        pairs=pairs,
        arms=arms,
        first_trials=dict.fromkeys(arms, name),
        foreign=True,
        notes=[
            f"{name} does not say how it was played. It is taken to have the runs' budget of "
            f"{trials} trials, their models and their data, and cases that share no memory."
        ],
    )


def _spelt(text: str | None, known: Collection[str], table: str, column: str) -> str:
    """Return a name as the runs spell it. A table may leave it out if the runs have only one."""
    if text:
        return next((each for each in known if name_key(each) == name_key(text)), text)
    if len(known) > 1:
        raise ConfigError(
            f"{table} does not say which {column} its rows are of, and the runs have "
            f"{', '.join(known)}. Fill in a column {column}."
        )
    return next(iter(known))


def _pairs(setting: Setting, environment: str, model: str, first_id: int) -> list[Pair]:
    """The rows may be sorted by outcome, so the pairs are given a random order of play."""
    repeats = [whole_number(str(repeat) or "1") or 0 for repeat in setting.repeats]
    if not all(repeats):
        repeats = (numbered(setting.repeats) + 1).tolist()
    rows = zip(setting.cases, repeats, setting.families, setting.case_of.tolist(), strict=True)
    return [
        Pair(id, environment, model, case, repeat, family or None, ordinal, _draw(case, repeat))
        for id, (case, repeat, family, ordinal) in enumerate(rows, first_id)
    ]


def _draw(case: str, repeat: int) -> int:
    return int(short_digest([case, repeat]), 16)


def _arm(first: int, trials: int, table: str) -> ArmRecord:
    if first == UNFINISHED:
        return ArmRecord(f"no row in {table}", None, 1)
    return ArmRecord(None, first if first <= trials else None, 1)


def _study(lead: StudyRecord, pairs: Sequence[Pair], labels: Sequence[str]) -> StudyRecord:
    base, budget = lead.conditions[lead.baseline], next(iter(lead.environments.values())).budget
    condition = ConditionRecord(_UNKNOWN, base.scheduler, base.actor, None, base.trials, {}, {})
    settings = list(dict.fromkeys((pair.environment, pair.model) for pair in pairs))
    study = attrs.evolve(
        lead,
        repeats=max(pair.repeat for pair in pairs),
        environments={e: EnvironmentRecord(_UNKNOWN, {}, budget, 0, (), {}) for e, _ in settings},
        models={model: ModelRecord(_UNKNOWN, 0, False) for _, model in settings},
        conditions={
            label: attrs.evolve(condition, update=attrs.evolve(_UNKNOWN, name=label))
            for label in labels
        },
        primary=None,
    )
    return PartialStudy.of(study, settings)
