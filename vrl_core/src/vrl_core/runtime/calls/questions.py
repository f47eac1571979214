"""Control questions are trivial prompts, sent with a failed call's settings to test the server."""

import asyncio
import base64
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import attrs

from vrl_core.contract.calls import Message
from vrl_core.contract.codec import digest, encode
from vrl_core.contract.errors import Outage
from vrl_core.runtime.calls.forms import Form
from vrl_core.runtime.calls.sender import Attempt, Sender
from vrl_core.runtime.calls.track_record import TrackRecord
from vrl_core.runtime.store.calls import CONTROL_ROLE, Call, Conversation

T = TypeVar("T")

QUESTION = "Reply with the word OK."
FILLER = "The corridor continues, and there is another closed door on the left. "
_OWN_CHARS = 100
"""About the length of a question with no filler."""
_WHITE_SQUARE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAFElEQVR42mP8zwABTAyjjFEGyQwAzx8Bf7QK4E8AAAAASUVO"
    "RK5CYII="
)


def nonce() -> str:
    """Return words that no cache has seen, and that make the same number of tokens each time."""
    return " ".join(secrets.choice("123456789") for _ in range(10))


@attrs.frozen
class _Asked:
    result: Attempt | Outage
    sent_at: float
    ended_at: float

    def is_recent_enough(self, failed_at: float) -> bool:
        """Tell whether this result says how the server was after a failure at `failed_at`.

        An answer clears the server only if the question went out after the failure.
        """
        worked = isinstance(self.result, Attempt) and not self.result.failed
        return (self.sent_at if worked else self.ended_at) >= failed_at


class ControlQuestions:
    def __init__(self, sender: Sender, record: TrackRecord) -> None:
        self._sender, self._record = sender, record
        self._locks: dict[bytes, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._latest: dict[bytes, _Asked] = {}

    async def ask(self, call: Call, form: Form, since: float, *, chars: int = 0) -> Attempt:
        """Return how the server deals with a trivial prompt, at some time after `since`.

        It is filled up to about `chars`. Calls of one shape that fail together share a question.
        """
        messages = same_shape(call.request.messages, chars)
        shape = digest(encode(form.applied(attrs.evolve(call.request, messages=messages, seed=0))))
        async with self._locks[shape]:
            if shape not in self._latest or not self._latest[shape].is_recent_enough(since):
                self._latest[shape] = await self._ask_anew(call, messages, form)
            result = self._latest[shape].result
        if isinstance(result, Outage):
            raise result.with_traceback(None)
        return result

    async def _ask_anew(self, call: Call, messages: Sequence[Message], form: Form) -> _Asked:
        *earlier, last = messages
        last = attrs.evolve(last, content=f"(This is check {nonce()}.)\n{last.content}")
        try:
            attempt = await self.send(call, [*earlier, last], form)
        except Outage as outage:
            return _Asked(outage, time.monotonic(), time.monotonic())
        if attempt.failed:
            self._record.control_failed()
        else:
            self._record.answered(attempt.booking.sent_at)
        return _Asked(attempt, attempt.booking.sent_at, attempt.ended_at)

    async def send(self, call: Call, messages: Sequence[Message], form: Form) -> Attempt:
        """Send other messages with a call's settings, booked at its place as a control."""
        request = attrs.evolve(call.request, messages=tuple(messages))
        control = attrs.evolve(
            call,
            role=CONTROL_ROLE,
            request=form.applied(request),
            encoded=encode(attrs.evolve(request, seed=0)),
            conversation=Conversation(CONTROL_ROLE),
        )
        return await self._sender.send(control)

    async def persist(self, question: Callable[[], Awaitable[T]]) -> T:
        """Ask a question again after each outage, so that the paid reply behind it is not lost."""
        return await self._sender.retries.run(question, self._sender.wait_out)


def same_shape(messages: Sequence[Message], chars: int = 0) -> tuple[Message, ...]:
    """Return a trivial prompt that has a system prompt, a history and a picture if these do."""
    shape = []
    if len(messages) > 1 and messages[0].role == "system":
        shape.append(Message("system", "Answer briefly."))
    if any(message.role == "assistant" for message in messages):
        shape += [Message("user", QUESTION), Message("assistant", "OK")]
    has_picture = any(message.image for message in messages)
    filler = FILLER * (max(0, chars - _OWN_CHARS) // len(FILLER))
    return (*shape, Message("user", filler + QUESTION, _WHITE_SQUARE if has_picture else None))
