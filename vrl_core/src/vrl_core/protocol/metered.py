"""The model as a plugin holds it, and the guard around a plugin's turn."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Sequence

import attrs

from vrl_core.protocol.records import Interrupted
from vrl_core.protocol.threads import awaitable_or_blocking
from vrl_core.records import Message, Reply, Request

MAX_SIDE_CALLS = 1000
"""Calls that are no turn of the Actor, in one trial or between two. More means a runaway loop."""


class TrialOver(BaseException):
    """Ends an Actor that goes on past its budget or the episode's end."""


@attrs.define
class Metered:
    send: Callable[[Request, str], Awaitable[Reply]]
    role: str
    picks_choices: bool
    history_chars: int
    fault: Interrupted | None = attrs.field(default=None, init=False)
    """Kept, so that a plugin cannot turn an outage into an outcome by swallowing it."""
    _closed: bool = attrs.field(default=False, init=False)
    _side_calls: int = attrs.field(default=0, init=False)
    _in_flight: int = attrs.field(default=0, init=False)
    _loop: asyncio.AbstractEventLoop = attrs.field(factory=asyncio.get_running_loop, init=False)

    def complete(
        self,
        prompt: str | Sequence[Message],
        *,
        max_tokens: int = 1024,
        choices: Sequence[str] | None = None,
        role: str | None = None,
    ) -> Awaitable[Reply]:
        messages = [Message("user", prompt)] if isinstance(prompt, str) else list(prompt)
        if not messages or not all(isinstance(each, Message) for each in messages):
            raise TypeError("complete() takes a string, or a list of vrl_core.Message")
        if not (isinstance(max_tokens, int) and max_tokens > 0):
            raise ValueError(f"max_tokens has to be a positive whole number, not {max_tokens!r}")
        if choices and not self.picks_choices:
            raise ValueError("this model cannot pick among choices: see model.picks_choices")
        request = Request(tuple(map(_sendable, messages)), max_tokens, tuple(choices or ()) or None)
        return awaitable_or_blocking(self._loop, self._send(request, role or self.role))

    async def _send(self, request: Request, role: str) -> Reply:
        if self.fault or self._closed:
            raise self.fault or TrialOver
        self._side_calls += not role == self.role == "actor"
        if self._side_calls > MAX_SIDE_CALLS:
            raise RuntimeError(f"more than {MAX_SIDE_CALLS} model calls in one go")
        self._in_flight += 1
        try:
            return await self.send(request, role)
        except Interrupted as fault:
            self.fault = fault
            raise
        finally:
            self._in_flight -= 1

    async def guard(self, work: Awaitable[object]) -> str | None:
        """Run a plugin's code, which may use this model. Return its traceback, if it raised."""
        error = None
        try:
            await work
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as raised:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            if BaseExceptionGroup("", [raised]).split(TrialOver)[1]:
                error = well_formed("".join(traceback.format_exception(raised)))
        finally:
            self._closed = True
        while self._in_flight:  # calls that the plugin left behind are paid for, so keep them
            await asyncio.sleep(0.005)
        if self.fault:
            raise self.fault
        return error


def well_formed(text: str) -> str:
    """Without lone surrogates, which pages and JSON can hold but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _sendable(message: Message) -> Message:
    if message.content.isascii():
        return message
    return Message(message.role, well_formed(message.content), message.image)
