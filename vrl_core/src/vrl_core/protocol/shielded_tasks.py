"""Work that is carried through once it has begun, even if its caller stops waiting for it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Self, TypeVar

from vrl_core.protocol.faults import TrialOver

T = TypeVar("T")


class ShieldedTasks:
    """Leaving its `async with` block waits for all its tasks, and raises their first fault."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._fault: BaseException | None = None

    def begin(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start `work`. Await it through `asyncio.shield`, so that nobody can cancel it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, raised: BaseException | None, frames: object) -> None:
        try:
            while self._tasks and not isinstance(raised, asyncio.CancelledError):
                await asyncio.wait(self._tasks)
        finally:
            for task in self._tasks:  # The whole run is being abandoned.
                task.cancel()
        if self._fault and not raised:
            raise self._fault

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        fault = None if task.cancelled() else task.exception()
        if not isinstance(fault, TrialOver):
            self._fault = self._fault or fault
