"""Answers with one trial or one model call in full, word for word."""

import base64
from typing import Any

import attrs

from vrl_core.contract.calls import Message, Reply
from vrl_core.runtime.store import browsing
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.view.queries import Query, Unavailable


def trial(run: Run, query: Query) -> dict[str, Any]:
    """Return a trial's steps from the reset on, and the call behind each where that is clear."""
    played = query.trial(run).played
    place = (query.pair(run).id, query.text("arm"), played.trial)
    acting = browsing.used_calls(run, *place, role="actor")
    judging = browsing.used_calls(run, *place, role="verifier")
    by_turn = dict(enumerate(acting, 1)) if len(acting) == played.turns else {}
    steps = [attrs.asdict(step) | {"call": by_turn.get(step.turn)} for step in played.steps]
    return {
        "steps": [{"observation": played.observation}, *steps],
        "verdictCalls": judging if len(judging) == len(played.verdicts) else [],
    }


def call(run: Run, query: Query) -> dict[str, Any]:
    """Return a call's request and reply. The messages stay records, for `describe_message`."""
    exchange = run.exchange(query.number("id"))
    if exchange is None:
        raise Unavailable("This run has no such call.")
    reply = exchange.reply or Reply("")
    return {
        "messages": exchange.request.messages,
        "choices": exchange.request.choices,
        "tools": [attrs.asdict(tool) for tool in exchange.request.tools],
        "reply": reply.text,
        "toolCalls": [attrs.asdict(each) for each in reply.tool_calls],
        "reasoning": reply.reasoning,
    }


def describe_message(message: Message) -> dict[str, Any]:
    """Return a message as the page reads it. It is called as an answer is written out."""
    image = base64.b64encode(message.image).decode() if message.image else None
    described = attrs.asdict(message) | {"image": image}
    del described["continuation"]
    return described
