"""Hands work to the study's event loop, and notices if the client itself is blocking that loop.

A blocking client inside an `async def` waits for a reply that only the loop it holds up can fetch.
The server has a thread of its own, so it can see this and answer with an error.
"""

import asyncio
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from vrl_core.endpoint.service import Refusal, Service, Unsupported

T = TypeVar("T")
Stack = tuple[tuple[str, int], ...]
"""The file and line of each frame, outermost first."""

LOOK_SECONDS = 0.1
LOOKS = 30
"""A loop that stays on one line for this many looks is blocked, and not merely busy."""
_CORE = Path(__file__).parent.parent


class StallWatch:
    """Looks at the stack of the loop's thread for as long as work that it was given waits."""

    def __init__(self) -> None:
        self._blocked_stacks: set[Stack] = set()
        """Where the loop has been blocked before. Other cases will soon get there too."""

    async def run(self, service: Service, work: Callable[[], Awaitable[T]]) -> T:
        """Return the result of `work`, which runs on the service's loop."""
        begun, refused = threading.Event(), threading.Event()

        async def begin() -> T:
            begun.set()
            if refused.is_set():
                raise asyncio.CancelledError
            return await work()

        result = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(begin(), service.loop))
        try:
            await self._until_begun(service, begun, result)
            return await result
        except BaseException:
            refused.set()
            result.cancel()
            raise

    async def _until_begun(
        self, service: Service, begun: threading.Event, result: "asyncio.Future[T]"
    ) -> None:
        """Wait until the loop starts the work. Raise `Unsupported` if a plugin is blocking it."""
        last, looks = None, 0
        while True:
            await asyncio.wait([result], timeout=LOOK_SECONDS)
            if begun.is_set() or result.done():
                return
            if service.is_over:
                raise Refusal("the trial is over.", code="trial_over")
            stack = _stack_of(service.thread)
            looks = looks + 1 if stack == last else 0
            last = stack
            if stack in self._blocked_stacks or (looks >= LOOKS and _plugins_line(stack)):
                self._blocked_stacks.add(stack)
                raise Unsupported(
                    f"a blocking call at {_plugins_line(stack)} holds up the event loop, so the "
                    "reply can never come. Make the method a plain `def`, or use an async client."
                )


def _stack_of(thread: int) -> Stack:
    frame = sys._current_frames().get(thread)
    frames = traceback.walk_stack(frame) if frame else ()
    return tuple((each.f_code.co_filename, line) for each, line in frames)[::-1]


def _plugins_line(stack: Stack) -> str | None:
    """Name the plugin's line that the running task has reached, if it is a plugin's task.

    A backend, an environment and the store are all reached through the runtime. They may be slow,
    but they are not waiting for us.
    """
    callbacks = [n for n, (file, _) in enumerate(stack) if file == asyncio.events.__file__]
    for file, line in stack[callbacks[-1] + 1 :] if callbacks else ():
        if Path(file).is_relative_to(_CORE / "runtime"):
            return None
        if not Path(file).is_relative_to(_CORE):
            return f"{file}, line {line},"
    return None
