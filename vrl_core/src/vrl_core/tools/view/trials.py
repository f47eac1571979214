"""Answers with one trial or one model call in full, word for word."""

import base64
from typing import Any

import attrs
from attrs.filters import exclude

from vrl_core.contract.calls import Reply
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.view.queries import Query, Unavailable


def trial(run: Run, query: Query) -> dict[str, Any]:
    """Return a trial's steps from the reset on, and the call behind each where that is clear."""
    played = query.trial(run).played
    place = (query.text("arm"), played.trial, "play")
    used = [call for call in run.calls(query.pair(run).id) if not (call.redone or call.void)]
    calls = [call for call in used if (call.arm, call.trial, call.phase) == place]
    calls.sort(key=lambda call: call.position)  # A call that was retried is stored later.
    acting = [call.id for call in calls if call.role == "actor"]
    judging = [call.id for call in calls if call.role == "verifier"]
    by_turn = dict(enumerate(acting, 1)) if len(acting) == played.turns else {}
    steps = [attrs.asdict(step) | {"call": by_turn.get(step.turn)} for step in played.steps]
    return {
        "steps": [{"observation": played.observation}, *steps],
        "verdictCalls": judging if len(judging) == len(played.verdicts) else [],
    }


def call(run: Run, query: Query) -> dict[str, Any]:
    exchange = run.exchange(query.number("id"))
    if exchange is None:
        raise Unavailable("This run has no such call.")
    messages = [
        attrs.asdict(message, filter=exclude("continuation"))
        | {"image": base64.b64encode(message.image).decode() if message.image else None}
        for message in exchange.request.messages
    ]
    reply = exchange.reply or Reply("")
    return {
        "messages": messages,
        "choices": exchange.request.choices,
        "tools": [attrs.asdict(tool) for tool in exchange.request.tools],
        "reply": reply.text,
        "toolCalls": [attrs.asdict(each) for each in reply.tool_calls],
        "reasoning": reply.reasoning,
    }
