"""The model as a plugin holds it, and the guard around a plugin's turn."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from inspect import CORO_CREATED, getcoroutinestate
from typing import Any, TypeVar

import attrs

from vrl_core.contract.calls import Message, OutputFormat, Reply, Request, Tool
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.threads import awaitable_or_blocking

T = TypeVar("T")

_NOT_AWAITED = "in an `async def`, write `await` before complete(), step(), skip() and choices()"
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
    _issued: list[Coroutine[Any, Any, Any]] = attrs.field(factory=list, init=False)
    _loop: asyncio.AbstractEventLoop = attrs.field(factory=asyncio.get_running_loop, init=False)

    def complete(
        self,
        prompt: str | Sequence[Message],
        *,
        max_tokens: int = 1024,
        choices: Sequence[str] | None = None,
        role: str | None = None,
        tools: Sequence[Tool] = (),
        tool_choice: str = "auto",
        output_format: OutputFormat | None = None,
    ) -> Awaitable[Reply]:
        messages = [Message("user", prompt)] if isinstance(prompt, str) else list(prompt)
        if not messages or not all(isinstance(each, Message) for each in messages):
            raise TypeError("complete() takes a string, or a list of vrl_core.Message")
        if not (isinstance(max_tokens, int) and max_tokens > 0):
            raise ValueError(f"max_tokens has to be a positive whole number, not {max_tokens!r}")
        if choices and not self.picks_choices:
            raise ValueError("this model cannot pick among choices: see model.picks_choices")
        request = Request(
            tuple(map(_sendable, messages)),
            max_tokens,
            tuple(choices or ()) or None,
            0,
            tuple(tools),
            tool_choice,
            output_format,
        )
        return self.issue(self._send(request, role or self.role))

    def issue(self, work: Coroutine[Any, Any, T]) -> Awaitable[T]:
        """Hand work to the plugin, and notice if it forgets to await it."""
        self._issued.append(work)
        if len(self._issued) > 2 * MAX_SIDE_CALLS:
            self._issued = self._unawaited()
            if len(self._issued) > MAX_SIDE_CALLS:
                raise RuntimeError(_NOT_AWAITED)
        return awaitable_or_blocking(self._loop, work)

    def _unawaited(self) -> list[Coroutine[Any, Any, Any]]:
        return [each for each in self._issued if getcoroutinestate(each) == CORO_CREATED]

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
        except Exception as error:
            raise self.broke_down() from error
        finally:
            self._in_flight -= 1

    def broke_down(self) -> Interrupted:
        """The exception in hand is not the plugin's doing, so it must not be scored."""
        self.fault = Interrupted(traceback.format_exc())
        return self.fault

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
        if self._unawaited():
            await asyncio.sleep(0)  # a task that it has just made is yet to begin
        for forgotten in self._unawaited():
            forgotten.close()
            error = error or f"RuntimeError: {_NOT_AWAITED}"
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
