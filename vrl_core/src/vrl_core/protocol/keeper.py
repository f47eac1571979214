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
    """These are the reasons why the memory could not use its writer's replies."""
    error: str | None = None
    """The traceback of an exception in the memory."""
    size: int | None = None
    """The characters that it held afterwards, if they were counted."""


@attrs.define
class Keeper:
    """Calls the memory of one stream, under a guard. Use it in an `async with` block."""

    memory: CrossTaskMemory
    rules: str
    seed: str
    """It is made of the study's seed and the repeat, so all conditions share it."""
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
        call = self._begin_call(writer, cases=1)

        async def ask() -> str:
            text = await self._call(self.memory.recall, task, call, f"recall/{case}")
            return as_text(text, "recall")

        # Plain methods share one thread, and the wait for it must not count against the deadline.
        is_plain = not inspect.iscoroutinefunction(self.memory.recall)
        async with self._thread_is_free if is_plain else contextlib.nullcontext():
            recalled = await call.guard.run(ask)
        text = recalled.value or ""
        return Briefing(
            guidance=text,
            unusable=tuple(call.unusable),
            error=recalled.error,
            recalled_chars=len(text),
        )

    async def remember(
        self, experiences: Sequence[Experience], window: int, writer: Channel, *, measure: bool
    ) -> Lesson:
        """Teach the memory a window. If it raises, it goes on with whatever it then holds."""
        call = self._begin_call(writer, cases=len(experiences))

        async def teach() -> int | None:
            method = self.memory.remember
            await self._call(method, list(experiences), call, f"remember/{window}")
            return await self._size() if measure else None

        taught = await call.guard.run(teach)
        return Lesson(tuple(call.unusable), taught.error, taught.value)

    async def _size(self) -> int | None:
        """Return the memory's size, or None if that fails. Only the report uses it."""
        try:
            return int(await self._thread.call(self.memory.size))
        except Exception:
            return None

    def _begin_call(self, writer: Channel, cases: int) -> MemoryCall:
        guard = Guard(self.seconds)
        return MemoryCall(guard, ModelHandle(writer, guard, "writer", MAX_SIDE_CALLS * cases))

    async def _call(
        self, method: Callable[..., object], given: object, call: MemoryCall, name: str
    ) -> object:
        """Call one of the memory's methods. `name` seeds its `ctx.rng`."""
        CURRENT_CALL.set(call)
        if not inspect.iscoroutinefunction(method):  # Its thread has a context of its own.
            self._thread.submit(CURRENT_CALL.set, call)
        model = MemoryModel(call)
        rng = random.Random(f"{self.seed}/{name}")
        ctx = MemoryContext(self.rules, model, rng, model.unusable, model.embed)
        return await self._thread.call(method, given, ctx)
