"""One trial and one call in full, word for word."""

import base64
from typing import Any

import attrs
from attrs.filters import exclude

from vrl_core.contract.calls import Reply
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.view.queries import Query, Unavailable


def trial(run: Run, query: Query) -> dict[str, Any]:
    """Its steps, from the reset on, and the call behind each step and verdict where it is clear."""
    played = query.trial(run).played
    place = (query.text("arm"), played.trial, "play", False)
    calls = [
        call
        for call in run.calls(query.pair(run).id)
        if (call.arm, call.trial, call.phase, call.redone or call.void) == place
    ]
    calls.sort(key=lambda call: call.position)  # a retried call has a later row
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
        | {"image": message.image and base64.b64encode(message.image).decode()}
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
