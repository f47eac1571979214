from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Outline, Prompt
from vrl_plugins_updates.answers import answer_in
from vrl_plugins_updates.plan_tree import plan_tree


@attrs.define
class VEX2(CrossTrialUpdate):
    """A model shares the remaining trials between exploring and exploiting (Bai et al. 2026)."""

    calls_per_trial: ClassVar[int] = 1
    title: ClassVar[str] = "VEX²"

    max_tokens: int = attrs.field(default=4096, validator=attrs.validators.ge(1))
    """Room for the plan."""
    prompt: Prompt = Prompt.beside(__file__, "vex2.md", "task", "rules", "failures", "remaining")
    """What the planner is asked."""

    async def advise(self, ctx: Context) -> str:
        """The plan is rebuilt from the history each time, and goes to the Actor unchanged."""
        prompt = self.prompt.render(
            task=ctx.task, rules=ctx.rules, failures=ctx.failures, remaining=ctx.remaining
        )
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        plan = answer_in(reply, "plan", "example")
        if not plan.strip():
            ctx.unusable("the planner gave no plan")
        return plan

    @classmethod
    def outline(cls, advice: str) -> Outline | None:
        return plan_tree(advice)
