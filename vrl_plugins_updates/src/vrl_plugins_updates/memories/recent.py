from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext
from vrl_plugins_updates.memories.texts import transcript_of, with_heading


@attrs.define
class Recent(CrossTaskMemory):
    """A control: the last few transcripts as they are, whether or not they succeeded."""

    calls_per_case: ClassVar[int] = 0

    keep: int = attrs.field(default=3, validator=attrs.validators.ge(1))
    """How many."""
    transcripts: list[str] = attrs.field(factory=list, init=False)

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        self.transcripts = [*self.transcripts, *map(transcript_of, experiences)][-self.keep :]

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        return with_heading("The most recent tasks, the latest last:", self.transcripts)
