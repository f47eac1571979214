from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Failure, Prompt
from vrl_plugins_updates.sheets import sheet_in


@attrs.define
class Cheatsheet(CrossTrialUpdate):
    """Dynamic Cheatsheet, cumulative: a curator rewrites one sheet (Suzgun et al. 2025)."""

    calls_per_trial: ClassVar[int] = 1
    title: ClassVar[str] = "DC-Cu*"
    caveat: ClassVar[str] = (
        "DC-Cu* adapts Dynamic Cheatsheet, which was made to learn across tasks, to learn from "
        "failures within one case."
    )

    max_tokens: int = attrs.field(default=4096, validator=attrs.validators.ge(1))
    """Room for the sheet."""
    prompt: Prompt = Prompt.beside(__file__, "cheatsheet.md", "task", "rules", "sheet", "failure")
    """What the curator is asked."""
    sheet: str = attrs.field(default="", init=False)

    async def learn(self, failure: Failure, ctx: Context) -> None:
        prompt = self.prompt.render(
            task=ctx.task, rules=ctx.rules, sheet=self.sheet, failure=failure
        )
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        if sheet := sheet_in(reply, self.sheet):
            self.sheet = sheet
        else:
            ctx.unusable("the curator gave no complete sheet")

    async def advise(self, ctx: Context) -> str:
        return self.sheet
