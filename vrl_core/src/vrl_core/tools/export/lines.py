"""A run as JSON Lines. Trial lines hold no clock time, so equal results give equal exports."""

from collections.abc import Iterator
from typing import Any

import attrs
from attrs.filters import exclude

from vrl_core.contract.calls import Message
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import Pair, StudyRecord


def trial_lines(run: Run) -> Iterator[dict[str, Any]]:
    """Yield each finished trial once, even a first trial that several conditions share."""
    study = run.study
    for pair in (*run.pairs(), *run.streams.training_pairs()):
        for arm in study.arms(pair.environment):
            for record in run.trials(pair.id, arm):
                played, briefing = record.played, record.briefing
                left_out = exclude("brief") if played.counts else exclude("brief", "cost")
                yield _place(study, pair, arm, played.trial) | {
                    **({"position": pair.stream_position} if study.has_memory else {}),
                    "trial": played.trial,
                    "success": played.success,
                    "reward": played.reward,
                    "scores": played.scores,
                    "ending": played.ending,
                    "eligible": played.eligible,
                    "turns": played.turns,
                    **({"counts": played.counts} if played.counts else {}),
                    "advice": briefing.advice,
                    "guidance": briefing.guidance,
                    "unusable": briefing.unusable,
                    "error": briefing.error or played.error,
                    "task": played.task,
                    "observation": played.observation,
                    "steps": [attrs.asdict(step, filter=left_out) for step in played.steps],
                    "verdicts": [attrs.asdict(verdict) for verdict in played.verdicts],
                }


def call_lines(run: Run, text: bool) -> Iterator[dict[str, Any]]:
    """Yield each answered call. With `text`, it has its prompt and its reply."""
    study = run.study
    for pair in (*run.pairs(), *run.streams.training_pairs()):
        for call in run.calls(pair.id):
            usage = attrs.asdict(call.usage)
            line = _place(study, pair, call.arm, call.trial) | {
                "trial": call.trial,
                "role": call.role,
                **({"phase": call.phase} if study.has_memory else {}),
                "position": call.position,
                "called": call.model,
                "served": attrs.asdict(call.served),
                "stop_reason": call.stop_reason,
                "usage": None if call.estimated else usage,
                "estimated_usage": usage if call.estimated else None,
                "redone": call.redone,
                "void": call.void,
            }
            if text and (exchange := run.exchange(call.id)) and exchange.reply:
                line |= {
                    "messages": [_message(each) for each in exchange.request.messages],
                    "reply": exchange.reply.text,
                    "reasoning": exchange.reply.reasoning,
                    "detail": exchange.reply.detail,
                }
                if exchange.request.tools:
                    line["tools"] = [attrs.asdict(tool) for tool in exchange.request.tools]
                    line["tool_calls"] = [attrs.asdict(each) for each in exchange.reply.tool_calls]
            yield line


def _message(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        fields["tool_calls"] = [attrs.asdict(call) for call in message.tool_calls]
    if message.tool_call_id is not None:
        fields["tool_call_id"] = message.tool_call_id
    return fields


def _place(study: StudyRecord, pair: Pair, arm: str, trial: int) -> dict[str, Any]:
    """Return the keys that say where in the study a trial or a call belongs."""
    first = trial == 1
    return {
        "environment": pair.environment,
        "model": pair.model,
        "condition": None if first else arm,
        **({"shared_by": study.sharing(pair.environment, arm)} if first else {}),
        "case": pair.case,
        "family": pair.family,
        "repeat": pair.repeat,
        **({"training": pair.training} if study.has_memory else {}),
    }
