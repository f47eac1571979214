"""What happens between two cases of a stream: the memory recalls, and it remembers."""

import asyncio
import contextlib
import inspect
import random
from collections.abc import Sequence
from typing import Self

import attrs

from vrl_core.contract.memories import CrossTaskMemory, Experience, MemoryContext
from vrl_core.protocol.adviser import as_text
from vrl_core.protocol.faults import PluginFault
from vrl_core.protocol.guard import DEFAULT_SECONDS, Guard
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
        guard = Guard(self.seconds)
        unusable: list[str] = []

        async def ask() -> str:
            ctx = self._context(writer, guard, f"recall/{case}", unusable)
            return as_text(await self._thread.call(self.memory.recall, task, ctx), "recall")

        # Plain methods share one thread, and the wait for it must not count against the deadline.
        is_plain = not inspect.iscoroutinefunction(self.memory.recall)
        async with self._thread_is_free if is_plain else contextlib.nullcontext():
            recalled = await guard.run(ask)
        text = recalled.value or ""
        return Briefing("", text, tuple(unusable), recalled.error, recalled_chars=len(text))

    async def remember(
        self, experiences: Sequence[Experience], window: int, writer: Channel, *, measure: bool
    ) -> Lesson:
        """Teach the memory a window. If it raises, it goes on with whatever it then holds."""
        guard = Guard(self.seconds)
        unusable: list[str] = []

        async def teach() -> int | None:
            ctx = self._context(writer, guard, f"remember/{window}", unusable, len(experiences))
            await self._thread.call(self.memory.remember, list(experiences), ctx)
            return await self._size() if measure else None

        taught = await guard.run(teach)
        return Lesson(tuple(unusable), taught.error, taught.value)

    async def _size(self) -> int | None:
        """The size is only for display, so a field or a method of that name must do no harm."""
        try:
            return int(await self._thread.call(self.memory.size))
        except Exception:
            return None

    def _context(
        self, writer: Channel, guard: Guard, occasion: str, unusable: list[str], cases: int = 1
    ) -> MemoryContext:
        model = ModelHandle(writer, guard, "writer", MAX_SIDE_CALLS * cases)
        return MemoryContext(
            rules=self.rules,
            model=model,
            rng=random.Random(f"{self.seed}/{occasion}"),
            unusable=lambda reason: unusable.append(str(reason)),
            embed=model.embed,
        )
