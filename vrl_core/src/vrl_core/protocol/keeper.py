"""What happens between two cases of a stream: the memory recalls, and it remembers."""

import asyncio
import contextlib
import inspect
import random
from collections.abc import Callable, Sequence
from typing import Self

import attrs

from vrl_core.contract.memories import CrossTaskMemory, Experience, MemoryContext
from vrl_core.protocol.adviser import as_text
from vrl_core.protocol.faults import PluginFault
from vrl_core.protocol.guard import DEFAULT_SECONDS, Guard
from vrl_core.protocol.memory_calls import CURRENT_CALL, MemoryCall, MemoryModel
from vrl_core.protocol.model import MAX_SIDE_CALLS, Channel, ModelHandle
from vrl_core.protocol.records import Briefing
from vrl_core.protocol.threads import PluginThread

CLOSING_SECONDS = 10.0


@attrs.frozen
class Lesson:
    """How one call of `remember` went."""

    unusable: tuple[str, ...] = ()
    """Why the memory could not use its writer's replies."""
    error: str | None = None
    """The traceback of an exception in the memory."""
    size: int | None = None
    """The characters that it held afterwards, if they were counted."""


@attrs.define
class Keeper:
    """One stream's memory. Use it in an `async with` block."""

    memory: CrossTaskMemory
    rules: str
    seed: str
    """Names the study's seed and the repeat, and not the condition."""
    seconds: float = DEFAULT_SECONDS
    _thread: PluginThread = attrs.field(factory=PluginThread, init=False)
    _thread_is_free: asyncio.Lock = attrs.field(factory=asyncio.Lock, init=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        guard = Guard(min(self.seconds, CLOSING_SECONDS))
        with self._thread, contextlib.suppress(PluginFault):  # No result depends on it any more.
            await guard.run(lambda: self._thread.call(self.memory.close))

    async def recall(self, task: str, case: str, writer: Channel) -> Briefing:
        """Return the guidance for a case's first trial. If the memory raises, there is none."""
        occasion = self._occasion(writer, cases=1)

        async def ask() -> str:
            text = await self._call(self.memory.recall, task, occasion, f"recall/{case}")
            return as_text(text, "recall")

        # Plain methods share one thread, and the wait for it must not count against the deadline.
        is_plain = not inspect.iscoroutinefunction(self.memory.recall)
        async with self._thread_is_free if is_plain else contextlib.nullcontext():
            recalled = await occasion.guard.run(ask)
        text = recalled.value or ""
        return Briefing("", text, tuple(occasion.unusable), recalled.error, len(text))

    async def remember(
        self, experiences: Sequence[Experience], window: int, writer: Channel, *, measure: bool
    ) -> Lesson:
        """Teach the memory a window. If it raises, it goes on with whatever it then holds."""
        occasion = self._occasion(writer, cases=len(experiences))

        async def teach() -> int | None:
            method = self.memory.remember
            await self._call(method, list(experiences), occasion, f"remember/{window}")
            return await self._size() if measure else None

        taught = await occasion.guard.run(teach)
        return Lesson(tuple(occasion.unusable), taught.error, taught.value)

    async def _size(self) -> int | None:
        """The size is only for display, so a field or a method of that name must do no harm."""
        try:
            return int(await self._thread.call(self.memory.size))
        except Exception:
            return None

    def _occasion(self, writer: Channel, cases: int) -> MemoryCall:
        guard = Guard(self.seconds)
        return MemoryCall(guard, ModelHandle(writer, guard, "writer", MAX_SIDE_CALLS * cases))

    async def _call(
        self, method: Callable[..., object], given: object, occasion: MemoryCall, name: str
    ) -> object:
        """Call one of the memory's methods. `name` seeds its `ctx.rng`."""
        CURRENT_CALL.set(occasion)
        if not inspect.iscoroutinefunction(method):  # Its thread has a context of its own.
            self._thread.submit(CURRENT_CALL.set, occasion)
        model = MemoryModel(occasion)
        rng = random.Random(f"{self.seed}/{name}")
        ctx = MemoryContext(self.rules, model, rng, model.unusable, model.embed)
        return await self._thread.call(method, given, ctx)
