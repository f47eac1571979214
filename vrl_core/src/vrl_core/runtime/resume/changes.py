"""A changed config may extend a run. It may not mix results that cannot be compared."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.plugins.fingerprints import EMPTY_FOLDER
from vrl_core.runtime.resume.advised_changes import disclose, without_advised
from vrl_core.runtime.resume.redo import redo_flags
from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.store.records import (
    ConditionRecord,
    EnvironmentRecord,
    MemoryRecord,
    ModelRecord,
    PluginRecord,
    StudyRecord,
)
from vrl_core.runtime.store.writer import Store

T = TypeVar("T")
Facts = dict[str, Any]
"""These values of one table of the config have to stay the same. Each has the name that users
know."""

SHOWN = 20
_TAUGHT_ON = "what its memory learns on in"


@attrs.frozen
class _Changes:
    """How a study differs from its stored run. Each change is described by one line."""

    lasting: Mapping[str, list[str]]
    """No `--redo` can cure these. They are listed by the config's table."""
    redoable: Mapping[str, list[str]]
    """Running a condition again cures these. They are listed by its label."""


def check_comparable(store: Store, now: StudyRecord, redo: Collection[str]) -> None:
    """Raise `ConfigError` if new results could not be compared with the stored ones."""
    changes = _changes_to_results(store, now, redo)
    refused = attrs.evolve(changes, lasting=without_advised(store, changes.lasting))
    if refused.lasting or refused.redoable:
        raise ConfigError(_refusal(store, refused))
    disclose(store, changes.lasting)


def incomparable(run: Tables, now: StudyRecord) -> str | None:
    """Say why a run's results are not those of this study, if they are not."""
    changes = _changes_to_results(run, now, ())
    return _refusal(run, changes) if changes.lasting or changes.redoable else None


def _changes_to_results(store: Tables, now: StudyRecord, redo: Collection[str]) -> _Changes:
    """Return the changes to those tables of the config under which something is stored."""
    earlier = list(store.studies())
    lasting, redoable = _lasting_changes(earlier, now), _redoable_changes(earlier, now, redo)
    if not lasting and not redoable:
        return _Changes({}, {})
    redone = {*redo, *_own_first_trials(now, redo)}
    arms, tables = set(), set()
    for environment, model, arm in store.holdings():
        if arm not in redone:
            arms.add(arm)
            tables |= {"study", f"environments.{environment}", f"models.{model}"}
    was = latest([*(study.conditions for study in earlier), now.conditions])
    played = {label for label in redoable if arms & {label, *was[label].first.values()}}
    return _Changes(
        lasting={table: lines for table, lines in lasting.items() if table in tables},
        redoable={label: lines for label, lines in redoable.items() if label in played},
    )


def _own_first_trials(study: StudyRecord, labels: Collection[str]) -> set[str]:
    conditions = (study.conditions[label] for label in labels)
    return {first for each in conditions if each.memory for first in each.first.values()}


def latest(newest_first: Sequence[Mapping[str, T]]) -> dict[str, T]:
    """Merge the mappings, so that each key has its newest value."""
    return {key: value for each in reversed(newest_first) for key, value in each.items()}


def _refusal(store: Tables, changes: _Changes) -> str:
    lasting, redoable = changes.lasting, changes.redoable
    lines = [f"{table}: {line}" for table, found in lasting.items() for line in found]
    lines += [f"conditions.{label}: {line}" for label, found in redoable.items() for line in found]
    if lasting:
        cure = "start a new run with --out, or give the changed table a new label"
    else:
        cure = f"run it again with {redo_flags(redoable)}, or give it a new label"
    if any(_TAUGHT_ON in line for line in lines):
        cure += (
            ". Other cases make another stream, in which every result would differ. For more "
            "evidence, raise `repeats` instead"
        )
    listed = "".join(f"\n  {line}" for line in lines[:SHOWN])
    return (
        f"these changes would mix incomparable results in {store.path.parent}:{listed}\n"
        f"Undo them, {cure}."
    )


def facts_by_table(study: StudyRecord) -> dict[str, Facts]:
    """Return all that has to agree, between two studies, for their results to be comparable."""
    conditions = {f"conditions.{k}": _condition_facts(v) for k, v in study.conditions.items()}
    return _lasting_facts(study) | conditions


def _lasting_facts(study: StudyRecord) -> dict[str, Facts]:
    return {
        "study": {"trials": study.trials, "seed": study.seed},
        **{f"environments.{k}": _environment_facts(v) for k, v in study.environments.items()},
        **{f"models.{k}": _model_facts(v) for k, v in study.models.items()},
    }


def _lasting_changes(earlier: Sequence[StudyRecord], now: StudyRecord) -> dict[str, list[str]]:
    """Return the changes that no `--redo` can cure, by table."""
    history = [_lasting_facts(study) for study in earlier]
    changes = {
        table: list(_compare([then[table] for then in history if table in then], facts))
        for table, facts in _lasting_facts(now).items()
    }
    return {table: lines for table, lines in changes.items() if lines}


def _redoable_changes(
    earlier: Sequence[StudyRecord], now: StudyRecord, redo: Collection[str]
) -> dict[str, list[str]]:
    changes = {}
    for label, condition in now.conditions.items():
        if label in redo:
            continue
        history = [study.conditions[label] for study in earlier if label in study.conditions]
        lines = list(_compare(list(map(_condition_facts, history)), _condition_facts(condition)))
        if history and condition.match in redo:
            lines.append(f"it matches {condition.match}, which is being redone")
        if not history:  # A new condition takes over the first trials of any with its Actor.
            lines += _actor_changes(earlier, condition)
        if lines:
            changes[label] = lines
    return changes


def first_trials_of_changed_actors(store: Tables, now: StudyRecord) -> set[str]:
    """Return the first trials that keep their name, though their Actor has other weights."""
    earlier = list(store.studies())
    changed = (each for each in now.conditions.values() if _actor_changes(earlier, each))
    return {first for condition in changed for first in condition.first.values()}


def _actor_changes(earlier: Sequence[StudyRecord], condition: ConditionRecord) -> list[str]:
    """Compare a condition's Actor with those that played its first trials."""
    actors = [
        _plugin_facts(other.actor, "actor.")
        for study in earlier
        for other in study.conditions.values()
        if set(other.first.values()) & set(condition.first.values())
    ]
    return list(_compare(actors, _plugin_facts(condition.actor, "actor.")))


def _plugin_facts(plugin: PluginRecord, prefix: str = "") -> Facts:
    return {prefix + key: value for key, value in {"plugin": plugin.name, **plugin.options}.items()}


def _environment_facts(environment: EnvironmentRecord) -> Facts:
    facts = _plugin_facts(environment.plugin)
    facts |= {"steps": environment.budget.steps, "turns": environment.budget.turns}
    return facts | {f"data ({key})": value for key, value in environment.provenance.items()}


def _model_facts(model: ModelRecord) -> Facts:
    return _plugin_facts(model.plugin) | {"history_chars": model.history_chars}


def _condition_facts(condition: ConditionRecord) -> Facts:
    facts = {key: getattr(condition, key) for key in ("writer", "trials", "match", "match_on")}
    for kind in ("update", "scheduler", "actor"):
        facts |= _plugin_facts(getattr(condition, kind), f"{kind}.")
    for label, budget in condition.budgets.items():
        facts |= {f"steps in {label}": budget.steps, f"turns in {label}": budget.turns}
        facts[f"first trial in {label}"] = condition.first[label]
    for label, cases in condition.learning_shared_over.items():
        facts[f"the number of cases in {label} that share the cost of learning"] = cases
    return facts | _memory_facts(condition.memory)


def _memory_facts(memory: MemoryRecord | None) -> Facts:
    if memory is None:
        return {"memory.plugin": None}
    facts = _plugin_facts(memory.plugin, "memory.") | {"blank": memory.blank}
    if memory.blank:
        return facts
    for key in ("window", "feedback", "training_trials"):
        facts[f"learning.{key}"] = getattr(memory, key)
    facts["learning.judge_prompt"] = memory.judge
    for label, cases in memory.taught_on.items():
        facts[f"{_TAUGHT_ON} {label}"] = cases
    return facts


def _compare(history: Sequence[Facts], now: Facts) -> Iterator[str]:
    """Describe how `now` differs from the newest of `history`.

    An option that only one side has comes from changed code, which is checked by replay.
    """
    if not history:
        return
    was = latest(history)
    if was.get("plugin") != now.get("plugin"):
        was = history[0]
    changed = [key for key in now if key in was and was[key] != now[key]]
    changed = [key for key in changed if not _is_unchecked_folder(history, key, now[key])]
    causes = [key for key in changed if not key.startswith("first trial")]
    for key in causes or changed:
        before, after = (json.dumps(side[key], ensure_ascii=False)[:200] for side in (was, now))
        yield f"{key} was {before}, and is now {after}"


def _is_unchecked_folder(history: Sequence[Facts], key: str, now: object) -> bool:
    """Tell whether an option is a folder whose contents may differ from those recorded.

    A folder that was once empty is the plugin's own output, such as its logs. And format 1 recorded
    only a folder's name, which says nothing of what it held.
    """
    if not str(now).startswith("folder "):
        return False
    values = [facts[key] for facts in history if key in facts]
    named_only = isinstance(values[0], str) and not values[0].startswith(("folder ", "file "))
    return EMPTY_FOLDER in values or named_only
