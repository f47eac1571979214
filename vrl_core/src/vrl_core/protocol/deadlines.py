"""Deadlines that count only the time in which this process could work.

A laptop that sleeps, or a plugin that blocks the event loop, must not time out the calls whose
replies are waiting to be read.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import NoReturn

from vrl_core.protocol.faults import Overdue

SLICES = 10
NO_DEADLINE = 1e9
"""This deadline is for work that may take any time. Ctrl-C can still break into it."""

current_countdown: "ContextVar[Countdown | None]" = ContextVar("countdown", default=None)
"""The deadline of the code that is running. The watchdog reads it when the loop is blocked."""


class Countdown:
    """Calls `expire` once `seconds` have passed.

    It counts down in ten slices, so a stall of the process, however long, uses up only one of them.
    """

    def __init__(self, seconds: float, expire: Callable[[], object]) -> None:
        self.seconds = seconds
        self.broken_by: BaseException | None = None
        self._expire = expire
        self._slices_left = SLICES
        self._pauses = 0
        self._schedule()

    def restart(self) -> None:
        self._slices_left = SLICES + 1  # The slice under way has been partly used.

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop counting during a wait that has a deadline of its own, and then start afresh."""
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self.restart()

    def cancel(self) -> None:
        self._timer.cancel()

    def break_in(self, error: BaseException) -> NoReturn:
        """Raise `error` in the blocked code, and keep it in case that code swallows it."""
        self.broken_by = error
        raise error

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self.seconds / SLICES, self._tick)

    def _tick(self) -> None:
        self._schedule()
        if self._pauses:
            return
        self._slices_left -= 1
        if self._slices_left == 0:
            self._expire()


@contextlib.asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[Countdown]:
    """Work like `asyncio.timeout`, but count only the time in which this process could work."""
    async with asyncio.timeout(None) as timeout:
        countdown = Countdown(seconds, lambda: timeout.reschedule(0))
        outer = current_countdown.get()
        current_countdown.set(countdown)
        try:
            yield countdown
        except Overdue:
            raise TimeoutError from None
        finally:
            countdown.cancel()
            current_countdown.set(outer)
