from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext, Prompt
from vrl_plugins_updates.memories.dc_cu import HEADING
from vrl_plugins_updates.memories.similarity import TaskIndex
from vrl_plugins_updates.memories.texts import transcript_of, with_heading
from vrl_plugins_updates.sheets import sheet_in


@attrs.define
class RetrievedCheatsheet(CrossTaskMemory):
    """Dynamic Cheatsheet, with a sheet for each task from like ones (Suzgun et al. 2025)."""

    title: ClassVar[str] = "DC-RS"
    calls_per_case: ClassVar[int] = 1
    embeds: ClassVar[bool] = True

    k: int = attrs.field(default=3, validator=attrs.validators.ge(1))
    """How many earlier attempts the curator sees."""
    max_tokens: int = attrs.field(default=4096, validator=attrs.validators.ge(1))
    """Room for the sheet."""
    prompt: Prompt = Prompt.beside(__file__, "dc_rs.md", "rules", "sheet", "attempts", "task")
    """What the curator is asked."""
    attempts: TaskIndex[str] = attrs.field(factory=TaskIndex, init=False)
    sheet: str = attrs.field(default="", init=False)
    """The one that was written for the last case of the last window."""

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        tasks = [each.task for each in experiences]
        await self.attempts.add(tasks, list(map(transcript_of, experiences)), ctx)
        self.sheet = experiences[-1].recalled.removeprefix(HEADING).strip() or self.sheet

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        attempts = await self.attempts.nearest(task, self.k, ctx)
        prompt = self.prompt.render(rules=ctx.rules, sheet=self.sheet, attempts=attempts, task=task)
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        if sheet := sheet_in(reply, self.sheet):
            return with_heading(HEADING, [sheet])
        ctx.unusable("the curator gave no complete sheet")
        return with_heading(HEADING, attempts)
