"""Lets a plugin write plain `def` wherever `async def` works, without stalling other cases."""

import asyncio
import concurrent.futures
import contextlib
import inspect
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Self, TypeVar

T = TypeVar("T")
_Job = tuple["concurrent.futures.Future[Any]", Callable[..., Any], tuple[Any, ...]]


class PluginThread:
    """Calls `async def` and plain `def` methods alike. Plain ones share one thread.

    It is a daemon thread, unlike an executor's, so that a stuck plugin cannot block the exit.
    """

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_Job | None] | None = None
        self._running: concurrent.futures.Future[Any] | None = None

    @property
    def unfinished(self) -> "concurrent.futures.Future[Any] | None":
        """The last plain call, if it has not returned. A thread cannot be cancelled."""
        return self._running if self._running and not self._running.done() else None

    def when_idle(self, then: Callable[["concurrent.futures.Future[Any]"], object]) -> None:
        """Once the last plain call has returned, pass its future to `then`, on this event loop."""
        loop = asyncio.get_running_loop()

        def tell(returned: "concurrent.futures.Future[Any]") -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed in the meantime.
                loop.call_soon_threadsafe(then, returned)

        assert self._running
        self._running.add_done_callback(tell)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let the thread end once it has worked through its calls."""
        if self._jobs:
            self._jobs.put(None)

    async def call(self, method: Callable[..., Any], *args: Any) -> Any:
        if inspect.iscoroutinefunction(method):
            return await method(*args)
        result = await asyncio.wrap_future(self.submit(method, *args))
        return await result if inspect.isawaitable(result) else result

    def submit(self, method: Callable[..., T], *args: Any) -> "concurrent.futures.Future[T]":
        if self._jobs is None:
            self._jobs = queue.SimpleQueue()
            threading.Thread(target=_work, args=(self._jobs,), daemon=True).start()
        future: concurrent.futures.Future[T] = concurrent.futures.Future()
        self._running = future
        self._jobs.put((future, method, args))
        return future


def _work(jobs: "queue.SimpleQueue[_Job | None]") -> None:
    while job := jobs.get():
        future, method, args = job
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(method(*args))
            except StopIteration as error:  # An asyncio future cannot carry it.
                future.set_exception(RuntimeError(repr(error)).with_traceback(error.__traceback__))
            except BaseException as error:
                future.set_exception(error)


async def call(method: Callable[..., Any], *args: Any) -> Any:
    """Call one method, be it an `async def` or a plain `def`."""
    with PluginThread() as thread:
        return await thread.call(method, *args)


def call_now(method: Callable[..., Any], *args: Any) -> Any:
    """Call an `async def` or a plain `def` from code that cannot await, and return its result."""
    result = method(*args)
    if not inspect.iscoroutine(result):
        return result
    with PluginThread() as thread:
        return thread.submit(asyncio.run, result).result()


def awaitable_or_blocking(
    loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]
) -> Awaitable[T]:
    """Give `work` to a caller that can await it. A plain `def` blocks, and gets its result."""
    try:
        caller = asyncio.get_running_loop()
    except RuntimeError:
        caller = None
    if caller is loop:
        return work
    try:
        started = asyncio.run_coroutine_threadsafe(work, loop)
    except RuntimeError:  # The plugin's thread has outlived the run, whose loop is closed.
        work.close()
        raise
    return asyncio.wrap_future(started) if caller else started.result()  # type: ignore[return-value]
