"""A memory that draws a tip from each wrong answer, and recalls the latest tips."""

import attrs

from vrl_core import CrossTaskMemory


@attrs.define
class Tips(CrossTaskMemory):
    keep: int = 5
    tips: list[str] = attrs.field(factory=list, init=False)

    async def remember(self, experiences, ctx):
        for each in experiences:
            if each.success:
                continue
            transcript = each.trials[-1].transcript
            reply = await ctx.model.complete(f"{transcript}\n\nGive one tip for other tasks.")
            tip = reply.text.strip()
            if not tip:
                ctx.unusable("the writer gave no tip")
            elif tip not in self.tips:
                self.tips.append(tip)

    async def recall(self, task, ctx):
        return "\n".join(self.tips[-self.keep :])
