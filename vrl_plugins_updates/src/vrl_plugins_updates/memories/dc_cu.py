from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext, Prompt
from vrl_plugins_updates.memories.texts import transcript_of, with_heading
from vrl_plugins_updates.sheets import sheet_in

HEADING = "Cheatsheet:"


@attrs.define
class CumulativeCheatsheet(CrossTaskMemory):
    """Dynamic Cheatsheet, cumulative: one sheet, rewritten after each case (Suzgun et al. 2025)."""

    title: ClassVar[str] = "DC-Cu"
    calls_per_case: ClassVar[int] = 1

    max_tokens: int = attrs.field(default=4096, validator=attrs.validators.ge(1))
    """Room for the sheet."""
    prompt: Prompt = Prompt.beside(__file__, "dc_cu.md", "rules", "sheet", "attempt")
    """What the curator is asked."""
    sheet: str = attrs.field(default="", init=False)

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        for each in experiences:
            prompt = self.prompt.render(
                rules=ctx.rules, sheet=self.sheet, attempt=transcript_of(each)
            )
            reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
            if sheet := sheet_in(reply, self.sheet):
                self.sheet = sheet
            else:
                ctx.unusable("the curator gave no complete sheet")

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        return with_heading(HEADING, [self.sheet])
