"""Notices a forgotten `await`, which would otherwise pass for a method that does nothing."""

import asyncio
from collections.abc import Coroutine
from inspect import CORO_CREATED, getcoroutinestate
from typing import Any

MOST_UNAWAITED = 1000
CURE = "in an `async def`, write `await` before complete(), embed(), step(), skip() and choices()"


class AwaitWatch:
    """Keeps the coroutines that were handed to a plugin, to see whether it awaits them."""

    def __init__(self) -> None:
        self._handed_out: list[Coroutine[Any, Any, Any]] = []

    def add(self, work: Coroutine[Any, Any, Any]) -> None:
        """Watch `work`. Raise if the plugin seems to be in a loop that awaits nothing."""
        self._handed_out.append(work)
        if len(self._handed_out) > 2 * MOST_UNAWAITED:
            self._handed_out = self._unawaited()
            if len(self._handed_out) > MOST_UNAWAITED:
                raise RuntimeError(CURE)

    async def complaint(self) -> str | None:
        """Close whatever was never awaited, and return the error to record for it."""
        if self._unawaited():
            await asyncio.sleep(0)  # A task that the plugin has only just made is yet to begin.
        forgotten = self._unawaited()
        for work in forgotten:
            work.close()
        return f"RuntimeError: {CURE}" if forgotten else None

    def _unawaited(self) -> list[Coroutine[Any, Any, Any]]:
        return [work for work in self._handed_out if getcoroutinestate(work) == CORO_CREATED]
