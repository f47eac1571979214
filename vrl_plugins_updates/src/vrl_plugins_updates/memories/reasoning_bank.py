import asyncio
import re
from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext, Prompt
from vrl_plugins_updates.answers import answer_in
from vrl_plugins_updates.memories.similarity import TaskIndex
from vrl_plugins_updates.memories.texts import transcript_of, with_heading

_BEFORE_TITLE = re.compile(r"^(?=[^a-z\n]{0,12}title\b)", re.IGNORECASE | re.MULTILINE)


@attrs.define
class ReasoningBank(CrossTaskMemory):
    """ReasoningBank: lessons from successes and failures, found by task (Ouyang et al. 2025)."""

    title: ClassVar[str] = "ReasoningBank"
    calls_per_case: ClassVar[int] = 1
    embeds: ClassVar[bool] = True

    k: int = attrs.field(default=1, validator=attrs.validators.ge(1))
    """From how many of the nearest tasks all items are recalled."""
    items: int = attrs.field(default=3, validator=attrs.validators.ge(1))
    """The most items from one case."""
    max_tokens: int = attrs.field(default=1024, validator=attrs.validators.ge(1))
    """Room for them."""
    prompt: Prompt = Prompt.beside(
        __file__, "reasoning_bank.md", "rules", "attempt", "success", "items"
    )
    """Asks for the items, in one way after a success and in another after a failure."""
    bank: TaskIndex[list[str]] = attrs.field(factory=TaskIndex, init=False)

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        written = await asyncio.gather(*(self._distil(each, ctx) for each in experiences))
        tasks = [each.task for each, items in zip(experiences, written, strict=True) if items]
        await self.bank.add(tasks, [items for items in written if items], ctx)

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        found = await self.bank.nearest(task, self.k, ctx)
        heading = "Lessons from a similar task. Consider whether each applies before you act on it:"
        return with_heading(heading, (item for items in found for item in items))

    async def _distil(self, experience: Experience, ctx: MemoryContext) -> list[str]:
        prompt = self.prompt.render(
            rules=ctx.rules,
            attempt=transcript_of(experience),
            success=experience.success,
            items=self.items,
        )
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        preamble, *titled = _BEFORE_TITLE.split(answer_in(reply, "title", "item", "items"))
        items = [item.strip() for item in titled or [preamble] if item.strip()]
        if reply.stop_reason != "end":
            items = items[:-1]  # The last one breaks off.
        if not items:
            ctx.unusable("the writer gave no whole item")
        return items[: self.items]
