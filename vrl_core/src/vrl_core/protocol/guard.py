"""Runs an Actor, an update or a scheduler, and decides whose fault it is if that goes wrong.

What the plugin causes is an outcome, and is scored. What happens to it is a fault, and scores
nothing, whatever the plugin then makes of it.
"""

import asyncio
import traceback
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import attrs

from vrl_core.contract.codec import well_formed
from vrl_core.protocol.awaits import AwaitWatch
from vrl_core.protocol.deadlines import Countdown, current_countdown
from vrl_core.protocol.faults import (
    REPORTED,
    Interrupted,
    NotEmbedded,
    Overdue,
    PluginFault,
    TrialOver,
    leaves,
)
from vrl_core.protocol.threads import awaitable_or_blocking

T = TypeVar("T")

DEFAULT_SECONDS = 600.0
MOST_REFUSALS = 1000
"""A plugin that is refused more often than this is swallowing the refusals in a loop."""


@attrs.frozen
class Guarded(Generic[T]):
    """How one call of a plugin's method ended."""

    value: T | None
    """This is what the method returned, or None if it did not return."""
    error: str | None
    """The traceback of what it raised. This is an outcome of the method."""


class Guard:
    """Guards one call of a plugin's method.

    `seconds` is how long the plugin may go without a model call or a step.
    """

    def __init__(self, seconds: float = DEFAULT_SECONDS) -> None:
        self._seconds = seconds
        self.loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[tuple[Any, BaseException | None]] = self.loop.create_future()
        self._fault: Interrupted | None = None
        self._awaits = AwaitWatch()
        self._serving = 0
        """The plugin is waiting for this many model calls and steps."""
        self._refusals = 0
        self.ended_by_itself = False
        """The plugin returned or raised, and nothing had cut it short."""
        self._clean_ups: list[Callable[[], object]] = []

    @property
    def has_ended(self) -> bool:
        return self._ended.done()

    def end(self) -> None:
        """End the plugin's call now. Whatever it returns or raises later is ignored."""
        self._end()

    def when_ended(self, clean_up: Callable[[], object]) -> None:
        """Have `clean_up` called after the plugin's call, perhaps twice. Any thread may ask."""
        self._clean_ups.append(clean_up)
        if self.has_ended:
            clean_up()

    async def run(self, method: Callable[[], Awaitable[T]]) -> Guarded[T]:
        """Run the plugin's code. Raise `Interrupted` if nothing may be scored.

        The code has a task of its own, so that nothing it does with cancellation, as in a
        `TaskGroup`, reaches the caller.
        """
        self._countdown = Countdown(self._seconds, self._expire)
        task = asyncio.create_task(self._call(method))
        try:
            value, raised = await self._ended
        finally:
            self._countdown.cancel()
            task.cancel()
            for clean_up in self._clean_ups:
                clean_up()
        forgotten = await self._awaits.complaint()
        error = self._error_to_score(self._countdown.broken_by or raised)
        return Guarded(value, error or forgotten)

    def serve(self, work: Callable[[], Awaitable[T]], *, progress: bool = True) -> Awaitable[T]:
        """Do vrl's own `work` for the plugin, which awaits it or, in a plain `def`, blocks on it.

        If `progress` is true, finishing the work starts the plugin's deadline afresh.
        """
        served = self._serve(work, progress)
        result = awaitable_or_blocking(self.loop, served)
        if result is served:  # For a caller on another thread, the work has been started already.
            self._awaits.add(served)
        return result

    def not_the_plugins(self, error: BaseException) -> Interrupted:
        """Record `error` as a fault, so that nothing is scored even if the plugin catches it."""
        if isinstance(error, Interrupted):
            fault = error
        elif isinstance(error, REPORTED):
            fault = PluginFault(error)
        else:
            fault = Interrupted("".join(traceback.format_exception(error)))
            fault.__cause__ = error
        self._fault = self._fault or fault
        return fault

    async def _call(self, method: Callable[[], Awaitable[object]]) -> None:
        current_countdown.set(self._countdown)
        value, raised = None, None
        try:
            value = await method()
        except BaseException as error:
            raised = error
        self.ended_by_itself = not (self.has_ended or self._fault)
        self._end(value, raised)

    async def _serve(self, work: Callable[[], Awaitable[T]], progress: bool) -> T:
        if self._refusals > MOST_REFUSALS:
            self._end()
            await self.loop.create_future()  # This waits until the plugin's task is cancelled.
        self._serving += 1
        try:
            if self._fault or self._ended.done():
                raise self._fault or TrialOver
            result = await work()
        except (TrialOver, NotEmbedded):
            self._refusals += 1
            raise
        except (Interrupted, Exception) as error:
            self._refusals += 1
            raise self.not_the_plugins(error)  # noqa: B904
        finally:
            self._serving -= 1
        if progress:
            self._countdown.restart()
        return result

    def _expire(self) -> None:
        if self._serving:  # It is waiting for us, which is not held against it.
            self._countdown.restart()
        else:
            self._end(raised=Overdue())

    def _end(self, value: object = None, raised: BaseException | None = None) -> None:
        if not self._ended.done():
            self._ended.set_result((value, raised))

    def _error_to_score(self, raised: BaseException | None) -> str | None:
        """Return the traceback of the plugin's own error, if any. Raise if there was a fault."""
        if self._fault:
            raise self._fault
        if raised is None:
            return None
        errors = [error for error in leaves(raised) if not isinstance(error, TrialOver)]
        for error in errors:
            if isinstance(error, Interrupted | KeyboardInterrupt):
                raise error
        for kind in REPORTED:
            for error in errors:
                if isinstance(error, kind):
                    raise PluginFault(error)
        if isinstance(raised, Overdue):
            return (
                f"TimeoutError: it went {self._seconds:g} s without a model call or a step. If it "
                "needs longer, raise limits.plugin_seconds."
            )
        return well_formed("".join(traceback.format_exception(raised))) if errors else None
