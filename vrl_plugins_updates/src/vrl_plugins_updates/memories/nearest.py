from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext
from vrl_plugins_updates.memories.similarity import TaskIndex
from vrl_plugins_updates.memories.texts import not_failed, transcript_of, with_heading


@attrs.define
class Nearest(CrossTaskMemory):
    """A control: the successes on the most similar tasks, as they are."""

    calls_per_case: ClassVar[int] = 0
    embeds: ClassVar[bool] = True

    k: int = attrs.field(default=3, validator=attrs.validators.ge(1))
    """How many."""
    successes: TaskIndex[str] = attrs.field(factory=TaskIndex, init=False)

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        kept = not_failed(experiences)
        await self.successes.add([each.task for each in kept], list(map(transcript_of, kept)), ctx)

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        found = await self.successes.nearest(task, self.k, ctx)
        return with_heading("Similar tasks, the most similar last:", found)
