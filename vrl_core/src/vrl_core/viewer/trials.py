"""One trial and one call in full, word for word."""

import base64
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from vrl_core.protocol.records import Charged
from vrl_core.store import browsing
from vrl_core.store.reader import Run
from vrl_core.viewer.queries import Query, Unavailable

_UNANSWERED = ("overflow", "prompt_cut")


def trial(run: Run, query: Query) -> dict[str, Any]:
    """Its steps, from the reset on, and the call behind each step and verdict where it is clear."""
    played = query.trial(run).played
    place = (query.text("arm"), played.trial, "play", False)
    calls = [
        call
        for call in run.calls(query.pair(run).id)
        if (call.arm, call.trial, call.phase, call.redone) == place
    ]
    acting = [c.id for c in calls if c.role == "actor" and c.stop_reason not in _UNANSWERED]
    judging = [c.id for c in calls if c.role == "verifier"]
    turns = turns_of(played.steps, [browsing.reply(run, each) for each in acting])
    steps = [
        attrs.asdict(step) | {"call": acting[turns[index]] if turns else None}
        for index, step in enumerate(played.steps)
    ]
    return {
        "steps": [{"observation": played.observation}, *steps],
        "verdictCalls": judging if len(judging) == len(played.verdicts) else [],
    }


def turns_of(steps: Sequence[Charged], replies: Sequence[str]) -> list[int] | None:
    """For each step, the reply that it came from; None if the record does not settle that.

    Every reply costs at least one step. So a guess at which steps open a reply is taken only if it
    finds as many of them as there are replies.
    """
    guesses = (
        [True] * len(steps),
        [index == 0 or bool(step.thought) or not step.sent for index, step in enumerate(steps)],
        list(_openings_by_text(steps, replies)),
    )
    for opens in guesses:
        if sum(opens) == len(replies):
            return [opened - 1 for opened in itertools.accumulate(opens)]
    return None


def _openings_by_text(steps: Sequence[Charged], replies: Sequence[str]) -> Iterator[bool]:
    """A step stays with the reply before it if its action follows there."""
    unread, rest = iter(replies), ""
    for step in steps:
        opens = bool(step.thought) or not step.sent or step.action not in rest
        if opens:
            rest = next(unread, "").replace(step.thought, "", 1)
        rest = rest.partition(step.action)[2] if step.sent else ""
        yield opens


def call(run: Run, query: Query) -> dict[str, Any]:
    exchange = run.exchange(query.number("id"))
    if exchange is None:
        raise Unavailable("This run has no such call.")
    messages = [
        attrs.asdict(message)
        | {"image": message.image and base64.b64encode(message.image).decode()}
        for message in exchange.messages
    ]
    return attrs.asdict(exchange, recurse=False) | {"messages": messages}
