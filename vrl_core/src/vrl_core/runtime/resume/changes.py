"""A changed config may extend a run. It may not mix results that cannot be compared."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.store.records import ConditionRecord, PluginRecord, StudyRecord
from vrl_core.runtime.store.writer import Store

T = TypeVar("T")
Facts = dict[str, Any]


def conditions_to_redo(study: StudyRecord, names: Sequence[str]) -> list[str]:
    """The labels that `--redo` names. A swept table's own label stands for all its copies."""
    labels = []
    for name in names:
        found = [k for k, c in study.conditions.items() if name in (k, c.sweep and c.sweep.of)]
        if not found:
            hint = suggest(name, study.conditions)
            raise ConfigError(f"--redo: there is no condition {name!r}. {hint}")
        labels += found
    return list(dict.fromkeys(labels))


def redo_flags(labels: Sequence[str]) -> str:
    return " ".join(f"--redo {shlex.quote(label)}" for label in dict.fromkeys(labels))


def check_comparable(store: Store, now: StudyRecord, redo: Sequence[str]) -> None:
    """Compare each part with the last session that had it, if anything is stored under it."""
    earlier = list(store.studies())
    if not earlier:
        return
    lasting, redoable = _differences(earlier, now, redo)
    if lasting or redoable:
        held = [row for row in store.holdings() if row[2] not in redo]
        environments, models, arms = ({row[i] for row in held} for i in range(3))
        used = {f"environments.{label}" for label in environments}
        used |= {f"models.{label}" for label in models} | ({"study"} if arms else set())
        lasting = {part: lines for part, lines in lasting.items() if part in used}
        was = latest([study.conditions for study in earlier])
        redoable = {k: v for k, v in redoable.items() if arms & {k, *was[k].first.values()}}
    if not lasting and not redoable:
        return
    lines = [f"{part}: {line}" for part, found in lasting.items() for line in found]
    lines += [f"conditions.{label}: {line}" for label, found in redoable.items() for line in found]
    cure = (
        "start a new run with --out, or give the changed table a new label"
        if lasting
        else f"run it again with {redo_flags(list(redoable))}, or give it a new label"
    )
    listed = "".join(f"\n  {line}" for line in lines[:20])
    raise ConfigError(
        f"these changes would mix incomparable results in {store.path.parent}:{listed}\n"
        f"Undo them, {cure}."
    )


def _differences(
    earlier: Sequence[StudyRecord], now: StudyRecord, redo: Sequence[str]
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    def whole(study: StudyRecord) -> Facts:
        return {"trials": study.trials, "seed": study.seed}

    lasting = {"study": list(_compare(whole(earlier[0]), whole(now)))}
    environments = latest([study.environments for study in earlier])
    for label in environments.keys() & now.environments.keys():
        then = [study.environments[label] for study in earlier if label in study.environments]
        data = (latest([each.provenance for each in then]), now.environments[label].provenance)
        facts = [
            _facts(each.plugin)
            | {"steps": each.budget.steps, "turns": each.budget.turns}
            | {f"data ({key})": value for key, value in hashes.items()}
            for each, hashes in zip((then[0], now.environments[label]), data, strict=True)
        ]
        lasting[f"environments.{label}"] = list(_compare(*facts))
    models = latest([study.models for study in earlier])
    for label in models.keys() & now.models.keys():
        pair = (models[label], now.models[label])
        facts = [_facts(each.plugin) | {"history_chars": each.history_chars} for each in pair]
        lasting[f"models.{label}"] = list(_compare(*facts))
    conditions, redoable = latest([study.conditions for study in earlier]), {}
    for label, condition in now.conditions.items():
        if label in conditions and label not in redo:
            redoable[label] = list(_compare(*map(_condition_facts, (conditions[label], condition))))
            if condition.match in redo:
                redoable[label].append(f"it matches {condition.match}, which is being redone")
    return {k: v for k, v in lasting.items() if v}, {k: v for k, v in redoable.items() if v}


def latest(newest_first: Sequence[Mapping[str, T]]) -> dict[str, T]:
    return {key: value for each in reversed(newest_first) for key, value in each.items()}


def _facts(plugin: PluginRecord, prefix: str = "") -> Facts:
    return {prefix + key: value for key, value in {"plugin": plugin.name, **plugin.options}.items()}


def _condition_facts(condition: ConditionRecord) -> Facts:
    facts = {key: getattr(condition, key) for key in ("writer", "trials", "match", "match_on")}
    for kind in ("update", "scheduler", "actor"):
        facts |= _facts(getattr(condition, kind), f"{kind}.")
    for label, budget in condition.budgets.items():
        facts |= {f"steps in {label}": budget.steps, f"turns in {label}": budget.turns}
        facts[f"first trial in {label}"] = condition.first[label]
    return facts


def _compare(was: Facts, now: Facts) -> Iterator[str]:
    """An option that only one side has comes from changed code, which is checked by replay."""
    changed = [key for key in now if key in was and was[key] != now[key]]
    causes = [key for key in changed if not key.startswith("first trial")]
    for key in causes or changed:
        before, after = (json.dumps(side[key], ensure_ascii=False)[:200] for side in (was, now))
        yield f"{key} was {before}, and is now {after}"
