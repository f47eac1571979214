import asyncio
import re
from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext, Prompt
from vrl_plugins_updates.memories.texts import transcript_of, with_heading
from vrl_plugins_updates.playbook import SECTIONS, Playbook, diagnosis_in

_TAGS = re.compile(r"^\W{0,9}(helpful|harmful)\b[^:\n]{0,20}:(.*)", re.IGNORECASE | re.MULTILINE)
_ID = re.compile(r"\bb(\d{1,9})\b", re.IGNORECASE)


@attrs.define
class ACE(CrossTaskMemory):
    """Agentic Context Engineering: a playbook that grows, shown whole (Zhang et al. 2025)."""

    title: ClassVar[str] = "ACE"
    calls_per_case: ClassVar[int] = 2

    max_tokens: int = attrs.field(default=4096, validator=attrs.validators.ge(1))
    """Room for each of the two replies."""
    budget: int = attrs.field(default=80_000, validator=attrs.validators.ge(1))
    """The tokens that the curator is asked to keep the playbook within."""
    reflector_prompt: Prompt = Prompt.beside(
        __file__, "ace_reflector.md", "rules", "playbook", "attempt"
    )
    """Asks for the diagnosis, and which entries helped or harmed."""
    curator_prompt: Prompt = Prompt.beside(
        __file__, "ace_curator.md", "rules", "playbook", "task", "reflection", "sections", "budget"
    )
    """Asks for the additions, as JSON."""
    playbook: Playbook = attrs.field(factory=Playbook, init=False)

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        """Reflect on the cases side by side, and then curate the playbook after each in turn."""
        shown, entries = self.playbook.render(counts=True), len(self.playbook.bullets)
        reflections = await asyncio.gather(*(self._reflect(e, shown, ctx) for e in experiences))
        for experience, reflection in zip(experiences, reflections, strict=True):
            if reflection:
                self._count_tags(reflection, among=entries)
                await self._curate(experience, reflection, ctx)
            else:
                ctx.unusable("the reflector gave no diagnosis")

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        heading = "Playbook, with how often each entry has helped and harmed:"
        return with_heading(heading, [self.playbook.render(counts=True)])

    async def _reflect(self, experience: Experience, playbook: str, ctx: MemoryContext) -> str:
        attempt = transcript_of(experience)
        prompt = self.reflector_prompt.render(rules=ctx.rules, playbook=playbook, attempt=attempt)
        return diagnosis_in(await ctx.model.complete(prompt, max_tokens=self.max_tokens))

    def _count_tags(self, reflection: str, among: int) -> None:
        """Count the reflector's votes on the first `among` entries, which are those that it saw."""
        votes = {}
        for tag, ids in _TAGS.findall(reflection):
            for number in _ID.findall(ids):
                votes[int(number)] = tag.lower()
        for number, vote in votes.items():
            if not 1 <= number <= among:
                continue
            bullet = self.playbook.bullets[number - 1]
            if vote == "helpful":
                bullet.helpful += 1
            else:
                bullet.harmful += 1

    async def _curate(self, experience: Experience, reflection: str, ctx: MemoryContext) -> None:
        prompt = self.curator_prompt.render(
            rules=ctx.rules,
            playbook=self.playbook.render(counts=True),
            task=experience.task,
            reflection=reflection,
            sections=SECTIONS,
            budget=self.budget,
        )
        if not self.playbook.curate(await ctx.model.complete(prompt, max_tokens=self.max_tokens)):
            ctx.unusable("the curator gave no usable JSON")
