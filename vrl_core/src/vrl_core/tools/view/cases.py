"""Answers with one case, its conditions side by side. Long texts are cut; see trials.py."""

from collections import defaultdict
from typing import Any

import attrs
from rapidfuzz.distance import Prefix

from vrl_core.protocol.records import ENDINGS, Briefing, TrialResult
from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import ArmRecord, CallRecord, ConditionRecord, Pair, TrialRecord
from vrl_core.tools.view import guidance
from vrl_core.tools.view.overview import WAITING, standing
from vrl_core.tools.view.pictures import may_have_pictures
from vrl_core.tools.view.queries import Query

GLIMPSE_CHARS = 240
_CONTEXT_CHARS = 30


def case(run: Run, query: Query) -> dict[str, Any]:
    """Return every condition's outcome, and the trials of the conditions that `show` names."""
    pair, conditions = query.pair(run), run.study.conditions
    arms, trials = browsing.arms(run, pair.id), _Trials(run, pair)
    shown: dict[str, ConditionRecord] = {}
    for label in query.values.get("show", []):
        if condition := conditions.get(label):
            shown[condition.first[pair.environment]] = condition
            shown[label] = condition
    identity = {"family": pair.family} | browsing.identity(run, pair.id)
    return {
        "identity": {name: str(value) for name, value in identity.items() if value is not None},
        "position": pair.stream_position,
        "replayable": may_have_pictures(run.study.environments[pair.environment]),
        "outcomes": [
            _outcome(label, condition.first[pair.environment], arms.get(label))
            for label, condition in conditions.items()
        ],
        "trials": [
            trial for arm, condition in shown.items() for trial in trials.of(arm, condition)
        ],
    }


def _outcome(label: str, first: str, arm: ArmRecord | None) -> dict[str, Any]:
    """Describe how a condition ended. `first` names the arm that holds its first trial."""
    return {
        "label": label,
        "first": first,
        "standing": standing(arm.unfinished, arm.first_success) if arm else WAITING,
        "solvedOn": arm.first_success if arm else None,
        "reason": arm.unfinished if arm else None,
    }


class _Trials:
    """Describes the trials of one pair."""

    def __init__(self, run: Run, pair: Pair) -> None:
        self._run, self._pair = run, pair
        self._pictures = browsing.pictured_steps(run, pair.id)
        self._calls = [call for call in run.calls(pair.id) if not call.redone]

    def of(self, arm: str, condition: ConditionRecord) -> list[dict[str, Any]]:
        """Return an arm's trials in order. One that is under way has only its calls so far."""
        calls = defaultdict(list)
        for call in self._calls:
            if call.arm == arm:
                calls[call.trial].append(_call(call))
        finished, earlier = {}, Briefing()
        for record in self._run.trials(self._pair.id, arm):
            number = record.played.trial
            finished[number] = _finished(record) | {
                "briefing": self._briefing(arm, condition, record, earlier),
                "pictures": self._pictures.get((arm, number), []),
            }
            earlier = record.briefing
        return [
            {"arm": arm, "trial": number, "calls": calls[number]} | finished.get(number, {})
            for number in sorted({*finished, *calls})
        ]

    def _briefing(
        self, arm: str, condition: ConditionRecord, record: TrialRecord, earlier: Briefing
    ) -> dict[str, Any] | None:
        if record.played.trial > 1:
            return guidance.describe(record.briefing, earlier, condition.update)
        if condition.memory:
            lesson = self._run.streams.lesson(self._pair.id, arm)
            return guidance.describe_recall(record.briefing, lesson)
        return None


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
    """Return a short form of each step, beginning with the reset as step 0."""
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
    """Return a short part of an observation, or None if it is long and has not changed.

    A long page is shown from where it first differs from the one before.
    """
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
