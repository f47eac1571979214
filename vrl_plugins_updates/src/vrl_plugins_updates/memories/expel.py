from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext, Prompt
from vrl_plugins_updates.answers import answer_in
from vrl_plugins_updates.memories.expel_rules import Rules
from vrl_plugins_updates.memories.similarity import TaskIndex
from vrl_plugins_updates.memories.texts import not_failed, with_heading

CHUNK = 8
"""The most successes that are compared in one call."""


@attrs.define
class ExpeL(CrossTaskMemory):
    """ExpeL: rules that are voted on, and the nearest successes (Zhao et al. 2024)."""

    title: ClassVar[str] = "ExpeL"
    calls_per_case: ClassVar[int] = 4
    embeds: ClassVar[bool] = True

    k: int = attrs.field(default=2, validator=attrs.validators.ge(0))
    """How many successes are recalled. Its authors take 6 for HotPotQA."""
    max_tokens: int = attrs.field(default=1024, validator=attrs.validators.ge(1))
    """Room for one call's operations."""
    prompt: Prompt = Prompt.beside(
        __file__, "expel.md", "rules", "insights", "is_full", "successes", "failure"
    )
    """Asks for operations on the rules, from a success and a failure, or from several successes."""
    insights: Rules = attrs.field(factory=Rules, init=False)
    tasks: TaskIndex[str] = attrs.field(factory=TaskIndex, init=False)
    shortest: dict[str, str] = attrs.field(factory=dict, init=False)
    """The transcript of the shortest success, by task."""

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        kept = not_failed(experiences)
        successes = [each.trials[-1].transcript for each in kept]
        for experience, success in zip(kept, successes, strict=True):
            for failure in experience.trials[:-1]:
                await self._revise([success], failure.transcript, ctx)
        for start in range(0, len(successes), CHUNK):
            await self._revise(successes[start : start + CHUNK], None, ctx)

        new = list(dict.fromkeys(each.task for each in kept if each.task not in self.shortest))
        await self.tasks.add(new, new, ctx)
        for each, success in zip(kept, successes, strict=True):
            self.shortest[each.task] = min(self.shortest.get(each.task, success), success, key=len)

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        nearest = await self.tasks.nearest(task, self.k, ctx)
        rules = with_heading(
            "Rules drawn from experience, the best supported first:", [str(self.insights)]
        )
        examples = with_heading("Similar tasks:", (self.shortest[each] for each in nearest))
        return f"{rules}\n\n{examples}" if self.k else rules

    async def _revise(self, successes: list[str], failure: str | None, ctx: MemoryContext) -> None:
        prompt = self.prompt.render(
            rules=ctx.rules,
            insights=str(self.insights),
            is_full=self.insights.is_full,
            successes=successes,
            failure=failure,
        )
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        lines = answer_in(reply, "operations").splitlines()
        if not self.insights.apply(lines if reply.stop_reason == "end" else lines[:-1]):
            ctx.unusable("the writer gave no operation on the rules")
