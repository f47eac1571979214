"""One case with its conditions side by side. Long texts are cut here; trials.py has them whole."""

from collections import defaultdict
from typing import Any

import attrs
from rapidfuzz.distance import Prefix

from vrl_core.protocol.records import ENDINGS, Briefing, TrialResult
from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import CallRecord, ConditionRecord, TrialRecord
from vrl_core.tools.view import guidance
from vrl_core.tools.view.overview import WAITING, standing
from vrl_core.tools.view.pictures import may_have_pictures
from vrl_core.tools.view.queries import Query

GLIMPSE_CHARS = 240
_CONTEXT_CHARS = 30


def case(run: Run, query: Query) -> dict[str, Any]:
    """Every condition's outcome, and the trials of those named by `show`."""
    pair, conditions = query.pair(run), run.study.conditions
    outcomes, pictures = browsing.arms(run, pair.id), browsing.pictured_steps(run, pair.id)
    calls: dict[str, dict[int, list[CallRecord]]] = defaultdict(lambda: defaultdict(list))
    for call in run.calls(pair.id):
        if not call.redone:
            calls[call.arm][call.trial].append(call)

    def trials(arm: str, condition: ConditionRecord) -> list[dict[str, Any]]:
        finished, earlier = {}, Briefing()
        for record in run.trials(pair.id, arm):
            number, briefing = record.played.trial, record.briefing
            described = None
            if number > 1:
                described = guidance.describe(briefing, earlier, condition.update)
            elif condition.memory:
                described = guidance.describe_recall(briefing, run.streams.lesson(pair.id, arm))
            finished[number] = _finished(record) | {
                "briefing": described,
                "pictures": pictures.get((arm, number), []),
            }
            earlier = briefing
        return [
            {"arm": arm, "trial": number, "calls": [_call(each) for each in calls[arm][number]]}
            | finished.get(number, {})
            for number in sorted({*finished, *calls[arm]})
        ]

    def outcome(label: str) -> dict[str, Any]:
        arm = outcomes.get(label)
        return {
            "label": label,
            "first": conditions[label].first[pair.environment],
            "standing": standing(arm.unfinished, arm.first_success) if arm else WAITING,
            "solvedOn": arm and arm.first_success,
            "reason": arm and arm.unfinished,
        }

    shown = {
        arm: conditions[label]
        for label in query.values.get("show", [])
        if label in conditions
        for arm in (conditions[label].first[pair.environment], label)
    }
    identity = {"family": pair.family} | browsing.identity(run, pair.id)
    return {
        "identity": {name: str(value) for name, value in identity.items() if value is not None},
        "position": pair.stream_position,
        "replayable": may_have_pictures(run.study.environments[pair.environment]),
        "outcomes": [outcome(label) for label in conditions],
        "trials": [trial for arm, each in shown.items() for trial in trials(arm, each)],
    }


def _finished(record: TrialRecord) -> dict[str, Any]:
    played = record.played
    scores = {"reward": played.reward, **played.scores}
    return {
        "task": played.task,
        "ending": played.ending,
        "told": ENDINGS.get(played.ending, played.ending),
        # As text, since an environment may report NaN, which JSON cannot carry.
        "scores": [(name, f"{round(score, 3):g}") for name, score in scores.items()],
        "turns": played.turns,
        "seconds": record.seconds,
        "steps": _steps(played),
        "verdicts": [attrs.asdict(verdict) for verdict in played.verdicts],
        "error": played.error,
    }


def _steps(played: TrialResult) -> list[dict[str, Any]]:
    """Step 0 is the reset."""
    steps: list[dict[str, Any]] = [{"observation": glimpse(played.observation, "")}]
    before = played.observation
    for step in played.steps:
        steps.append(
            {
                "action": _cut(step.action),
                "thought": _cut(step.thought),
                "observation": glimpse(step.observation, before),
                "sent": step.sent,
                "valid": step.valid,
            }
        )
        before = step.observation if step.sent else before
    return steps


def glimpse(observation: str, before: str) -> str | None:
    """A long page is shown from where it first differs from the last one. None if it does not."""
    if len(observation) <= GLIMPSE_CHARS:
        return observation
    if observation == before:
        return None
    start = max(0, Prefix.similarity(observation, before) - _CONTEXT_CHARS)
    return ("…" if start else "") + _cut(observation[start:])


def _cut(text: str) -> str:
    return text if len(text) <= GLIMPSE_CHARS else f"{text[:GLIMPSE_CHARS]}…"


def _call(call: CallRecord) -> dict[str, Any]:
    names = ("id", "phase", "role", "model", "stop_reason", "estimated", "seconds")
    return {name: getattr(call, name) for name in names} | attrs.asdict(call.usage, recurse=False)
