"""Describes each condition: how it differs from the baseline, and when it was played."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from vrl_core.runtime.evidence.history import StudyHistory
from vrl_core.runtime.store.records import (
    ConditionRecord,
    MemoryRecord,
    PluginRecord,
    SessionRecord,
    StudyRecord,
)
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.measures import overlap
from vrl_core.tools.report.analysis.outcomes import Setting
from vrl_core.tools.report.results.details import Treatment
from vrl_core.tools.report.results.measures import SweepPoint, SweepResult
from vrl_core.tools.report.results.study import SettingResult

_KINDS = ("update", "scheduler", "actor")


def describe(
    study: StudyRecord,
    baseline: str,
    sessions: Sequence[SessionRecord],
    history: StudyHistory,
    played: Mapping[str, Sequence[Rows]],
) -> dict[str, Treatment]:
    """`played` has the number and the session of each of a condition's trials."""
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    found = {}
    for label, condition in study.conditions.items():
        changes = list(_changes(study, condition, study.conditions[baseline]))
        twins = alike[tuple(changes)]
        caveats = [condition.update.caveat]
        if condition.memory:
            caveats.append(condition.memory.plugin.caveat)
        update, trials = condition.update, np.concatenate(played[label])
        first = trials["trial"] == 1
        found[label] = Treatment(
            title=update.title if update.title and label == update.name else label,
            update=update.name,
            update_title=update.title or update.name,
            caveat=" ".join(filter(None, caveats)) or None,
            differs=changes,
            identical_to=twins[0] if twins else None,
            redone_cases=sorted({c for each in sessions for c in each.redone_cases.get(label, ())}),
            redone=sum(label in session.redone for session in sessions),
            redone_after_results=label in history.redone,
            first_trials_by_session=_trials_by_session(trials["session"][first]),
            later_trials_by_session=_trials_by_session(trials["session"][~first]),
        )
        twins.append(label)
    return found


def sweeps(study: StudyRecord, setting: Setting, result: SettingResult) -> list[SweepResult]:
    """Gather the conditions that came from each swept table, in the order of their values."""
    tables = defaultdict(list)
    for label, condition in result.conditions.items():
        sweep, rates = study.conditions[label].sweep, condition.rates
        if sweep and rates.sr is not None and rates.auc is not None:
            tables[sweep.of].append(SweepPoint(label, sweep.values, rates.sr, rates.auc))
    return [
        SweepResult(
            of=table,
            points=points,
            best_auc=max(points, key=lambda point: point.auc).condition,
            overlap=overlap(setting, [point.condition for point in points]),
        )
        for table, points in tables.items()
    ]


def _trials_by_session(sessions: Rows) -> dict[str, int]:
    return {str(session): n for session, n in sorted(Counter(sessions.tolist()).items())}


def _changes(
    study: StudyRecord, condition: ConditionRecord, base: ConditionRecord
) -> Iterator[str]:
    """Yield one phrase for each thing that is not as in the baseline."""
    for kind in _KINDS:
        others = [getattr(other, kind) for other in study.conditions.values()]
        yield from _plugin_changes(kind, getattr(condition, kind), getattr(base, kind), others)
    yield from _memory_changes(study, condition.memory, base.memory)
    if condition.writer != base.writer:
        yield f"writer {condition.writer}" if condition.writer else "the Actor's model as writer"
    if condition.trials != base.trials:
        yield f"trials {condition.trials}, not {base.trials}"
    for limit in ("steps", "turns"):
        own, other = (_limits(side, limit) for side in (condition, base))
        if own != other:
            yield f"{limit} {'/'.join(own)}, not {'/'.join(other)}"
    if _match(condition) != _match(base):
        yield _match(condition) or "no matching of spend"


def _memory_changes(
    study: StudyRecord, memory: MemoryRecord | None, base: MemoryRecord | None
) -> Iterator[str]:
    if memory is None:
        if base:
            yield "no memory across tasks"
        return
    others = [each.memory.plugin for each in study.conditions.values() if each.memory]
    unnamed = PluginRecord("", "", "", {}, {})
    changes = list(
        _plugin_changes("memory", memory.plugin, base.plugin if base else unnamed, others)
    )
    if base and base.plugin.name == memory.plugin.name:
        if memory.blank != base.blank:
            changes.append("its memory is left blank" if memory.blank else "its memory is taught")
    elif memory.blank:
        changes[0] += ", left blank"
    yield from changes


def _limits(condition: ConditionRecord, limit: str) -> list[str]:
    """Return the limit in each environment, or a single value if they all have the same."""
    values = [str(getattr(each, limit) or "unlimited") for each in condition.budgets.values()]
    return values if len(set(values)) > 1 else values[:1]


def _match(condition: ConditionRecord) -> str | None:
    spend = "tokens" if condition.match_on == "tokens" else "dollars"
    if not condition.match:
        return None
    return f"goes on until it has used the {spend} of {condition.match}"


def _plugin_changes(
    kind: str, plugin: PluginRecord, base: PluginRecord, others: Sequence[PluginRecord]
) -> Iterator[str]:
    """Yield a phrase for each way in which a plugin differs from the baseline's.

    Another plugin is one change, named with the options that set it apart from its other uses.
    Actors have options in common, such as the verifier, and each of those is a change of its own.
    """
    common = base.options if plugin.name == base.name or kind == "actor" else {}
    spelt = {k: f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in plugin.options.items()}
    if plugin.name != base.name:
        kin = [other.options for other in others if other.name == plugin.name]
        varied = [
            spelt[key]
            for key, value in plugin.options.items()
            if key not in common and any(options.get(key) != value for options in kin)
        ]
        name = f"{kind} {plugin.title or plugin.name}"
        yield f"{name} ({', '.join(varied)})" if varied else name
    for key, value in plugin.options.items():
        if common.get(key, value) != value:
            yield f"{kind} {spelt[key]}"
