from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Prompt, hookimpl


@attrs.define
class Contrast(CrossTrialUpdate):
    """Finds what the failures have in common, and asks for a trial that does without it."""

    calls_per_trial: ClassVar[int] = 1

    after: int = attrs.field(default=2, validator=attrs.validators.ge(1))
    """How many failures to wait for. Until then it is plain retry, and costs nothing."""
    max_tokens: int = 300
    """Room for the advice."""
    prompt: Prompt = Prompt.beside(__file__, "contrast.md", "task", "rules", "failures")
    """What the writer is asked."""
    advice: str = attrs.field(default="", init=False)

    async def advise(self, ctx: Context) -> str:
        if len(ctx.failures) >= self.after:
            prompt = self.prompt.render(task=ctx.task, rules=ctx.rules, failures=ctx.failures)
            reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
            if reply.text.strip():
                self.advice = reply.text.strip()
            else:
                ctx.unusable("the writer gave no advice")
        return self.advice


@hookimpl
def vrl_updates() -> dict[str, type[CrossTrialUpdate]]:
    return {"contrast": Contrast}
