"""Answers for the page's first view: the study, and one setting's grid of cases by conditions."""

from collections import defaultdict
from typing import Any

from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import ConditionRecord, StudyRecord
from vrl_core.tools.view.queries import Query, acting_models

SOLVED, FAILED, UNFINISHED, WAITING = "sfuw"
"""How a condition stands on a pair, in one letter, since a grid may have a million cells."""

TASK_CHARS = 2000
"""How much of a task is shown in the grid, and searched."""


def standing(unfinished: object, first_success: int | None) -> str:
    if unfinished:
        return UNFINISHED
    return SOLVED if first_success else FAILED


def study(run: Run) -> dict[str, Any]:
    record, sessions = run.study, run.sessions()
    return {
        "name": record.name,
        "stamp": browsing.stamp(run),
        "started": sessions[0].started,
        "stopped": sessions[-1].stopped,
        "repeats": record.repeats,
        "environments": list(record.environments),
        "models": acting_models(record),
        "conditions": [_condition(record, *each) for each in record.conditions.items()],
    }


def _condition(study: StudyRecord, label: str, condition: ConditionRecord) -> dict[str, Any]:
    marks = {
        "baseline": label == study.baseline,
        "extra budget": condition.extra_budget and not condition.match,
        f"spends as {condition.match}": condition.match,
        "blank": condition.memory and condition.memory.blank,
    }
    parts = {"update": condition.update, "scheduler": condition.scheduler, "Actor": condition.actor}
    if condition.memory:
        parts["memory"] = condition.memory.plugin
    title = label
    if label == condition.update.name and not condition.memory:
        title = condition.update.title or label
    return {
        "label": label,
        "title": title,
        "marks": [mark for mark, holds in marks.items() if holds],
        "parts": ", ".join(f"{kind} {plugin.name}" for kind, plugin in parts.items()),
        "trials": condition.trials,
    }


def grid(run: Run, query: Query) -> dict[str, Any]:
    """Return one setting's outcomes. Each list has an entry for each pair, which is a row.

    A condition's column has its `standings`, the last trial played in each row, and the rows in
    which a plugin `raised` an exception.
    """
    environment, model = query.setting(run)
    pairs = browsing.planned(run, environment, model)
    row = {pair.id: index for index, pair in enumerate(pairs)}
    standings: dict[str, list[str]] = defaultdict(lambda: [WAITING] * len(pairs))
    reached: dict[str, list[int]] = defaultdict(lambda: [0] * len(pairs))
    raised: dict[str, list[int]] = defaultdict(list)
    for pair, arm, trial, errors in browsing.reach(run, environment, model):
        reached[arm][row[pair]] = trial
        if errors:
            raised[arm].append(row[pair])
    for pair, label, unfinished, first_success in browsing.outcomes(run, environment, model):
        standings[label][row[pair]] = standing(unfinished, first_success)
    columns = []
    for label, condition in run.study.conditions.items():
        first = condition.first[environment]
        columns.append(
            {
                "label": label,
                "standings": "".join(standings[label]),
                "trials": list(map(max, reached[first], reached[label])),
                "raised": dict.fromkeys(map(str, raised[first] + raised[label]), True),
            }
        )
    return {
        "pairs": list(row),
        "cases": [pair.case for pair in pairs],
        "repeats": [pair.repeat for pair in pairs],
        "families": [pair.family for pair in pairs],
        "positions": [pair.stream_position for pair in pairs] if run.study.has_memory else None,
        "columns": columns,
    }


def tasks(run: Run, query: Query) -> list[tuple[int, str]]:
    """Return the task of each pair that has been played. It reads a whole trial for each."""
    return [(pair, task[:TASK_CHARS]) for pair, task in browsing.tasks(run, *query.setting(run))]
