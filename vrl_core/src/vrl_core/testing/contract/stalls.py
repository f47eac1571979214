"""Measures how long a coroutine holds up the event loop."""

import asyncio
import time
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any


async def longest_stall(work: Callable[[], Coroutine[Any, Any, object]]) -> float:
    """Run `work`, and return the most seconds that it, or a task of its, went without awaiting."""
    spans: list[float] = []

    async def timed(coroutine: Any) -> Any:
        return await _timed(coroutine, spans)

    def timed_task(_: object, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        task = asyncio.Task(timed(coroutine), **options)
        task.add_done_callback(lambda _: coroutine.close())  # It may be cancelled before it starts.
        return task

    loop = asyncio.get_running_loop()
    loop.set_task_factory(timed_task)
    try:
        await timed(work())
    finally:
        loop.set_task_factory(None)
    return max(spans)


@types.coroutine
def _timed(work: Coroutine[Any, Any, object], spans: list[float]) -> Generator[Any, Any, Any]:
    """Run `work`, and note how long it goes on between two suspensions."""
    resume: Callable[[Any], Any] = work.send
    value = None
    while True:
        began = time.perf_counter()
        try:
            waited_for = resume(value)
        except StopIteration as finished:
            return finished.value
        finally:
            spans.append(time.perf_counter() - began)
        try:
            resume, value = work.send, (yield waited_for)
        except BaseException as error:
            resume, value = work.throw, error
