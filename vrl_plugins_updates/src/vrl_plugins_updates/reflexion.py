from typing import ClassVar

import attrs
from attrs.validators import ge, optional

from vrl_core import Context, CrossTrialUpdate, Failure, Prompt
from vrl_plugins_updates.answers import answer_in


@attrs.define
class Reflexion(CrossTrialUpdate):
    """After each failure, names the mistake and plans the next try (Shinn et al. 2023)."""

    calls_per_trial: ClassVar[int] = 1
    title: ClassVar[str] = "Reflexion"

    window: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """How many of the latest reflections are shown; by default all. The original used 3."""
    max_tokens: int = attrs.field(default=256, validator=ge(1))
    """Room for one reflection."""
    prompt: Prompt = Prompt.beside(
        __file__, "reflexion.md", "task", "rules", "reflections", "failure"
    )
    """What the writer is asked."""
    reflections: list[str] = attrs.field(factory=list, init=False)

    async def learn(self, failure: Failure, ctx: Context) -> None:
        prompt = self.prompt.render(
            task=ctx.task, rules=ctx.rules, reflections=self._shown(), failure=failure
        )
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        if reflection := answer_in(reply, "reflection", "diagnosis", "mistake", "plan").strip():
            self.reflections.append(f"After trial {failure.trial}: {reflection}")
        else:
            ctx.unusable("the writer gave no reflection")

    async def advise(self, ctx: Context) -> str:
        return "\n\n".join(self._shown())

    def _shown(self) -> list[str]:
        return self.reflections[-self.window :] if self.window else self.reflections
