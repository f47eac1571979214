from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Failure, Prompt
from vrl_plugins_updates.playbook import SECTIONS, Playbook, diagnosis_in

_VARIABLES = ("task", "rules", "playbook", "failure")


@attrs.define
class ACE(CrossTrialUpdate):
    """Agentic Context Engineering: a playbook that only grows (Zhang et al. 2025)."""

    calls_per_trial: ClassVar[int] = 2
    title: ClassVar[str] = "ACE*"
    caveat: ClassVar[str] = (
        "ACE* adapts Agentic Context Engineering, which was made to learn across tasks, to learn "
        "from failures within one case."
    )

    max_tokens: int = attrs.field(default=4096, validator=attrs.validators.ge(1))
    """Room for each of the two replies."""
    reflector_prompt: Prompt = Prompt.beside(__file__, "ace_reflector.md", *_VARIABLES)
    """Asks for the diagnosis."""
    curator_prompt: Prompt = Prompt.beside(
        __file__, "ace_curator.md", *_VARIABLES, "reflection", "sections"
    )
    """Asks for the additions, as JSON."""
    playbook: Playbook = attrs.field(factory=Playbook, init=False)

    async def learn(self, failure: Failure, ctx: Context) -> None:
        variables = {
            "task": ctx.task,
            "rules": ctx.rules,
            "playbook": self.playbook.render(),
            "failure": failure,
        }
        prompt = self.reflector_prompt.render(**variables)
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        reflection = diagnosis_in(reply)
        if not reflection:
            ctx.unusable("the reflector gave no diagnosis")
            return
        prompt = self.curator_prompt.render(**variables, reflection=reflection, sections=SECTIONS)
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        if not self.playbook.curate(reply):
            ctx.unusable("the curator gave no usable JSON")

    async def advise(self, ctx: Context) -> str:
        return self.playbook.render()
