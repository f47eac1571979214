import itertools
import random
import re
from collections.abc import Sequence
from typing import ClassVar

import attrs

from vrl_core import CrossTaskMemory, Experience, MemoryContext, Prompt
from vrl_plugins_updates.answers import answer_in
from vrl_plugins_updates.memories.texts import not_failed, with_heading


@attrs.define
class Workflows(CrossTaskMemory):
    """Agent Workflow Memory: routines that recur in successes, shown whole (Wang et al. 2024)."""

    title: ClassVar[str] = "AWM"
    calls_per_case: ClassVar[int] = 1

    examples: int = attrs.field(default=12, validator=attrs.validators.ge(1))
    """The most successes that the workflows are written from."""
    max_tokens: int = attrs.field(default=2048, validator=attrs.validators.ge(1))
    """Room for the workflows."""
    prompt: Prompt = Prompt.beside(__file__, "awm.md", "rules", "examples")
    """Asks for the workflows."""
    successes: dict[str, list[str]] = attrs.field(factory=dict, init=False)
    """Transcripts, by their template."""
    workflows: str = attrs.field(default="", init=False)

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        if not (new := not_failed(experiences)):
            return
        for each in new:
            self.successes.setdefault(_template(each), []).append(each.trials[-1].transcript)
        prompt = self.prompt.render(rules=ctx.rules, examples=self._sample(ctx.rng))
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        workflows = answer_in(reply, "workflow", "workflows").strip()
        if workflows and reply.stop_reason == "end":
            self.workflows = workflows
        else:
            ctx.unusable("the writer gave no complete workflows")

    async def recall(self, task: str, ctx: MemoryContext) -> str:
        return with_heading(
            "Workflows. Fill in each {variable} from the task at hand:", [self.workflows]
        )

    def _sample(self, rng: random.Random) -> list[str]:
        """Draw one success of each template, and then further ones in turn while there is room."""
        templates = rng.sample(list(self.successes), min(self.examples, len(self.successes)))
        groups = [self.successes[template] for template in templates]
        drawn = [rng.sample(group, min(self.examples, len(group))) for group in groups]
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*drawn))
        return list(filter(None, in_turn))[: self.examples]


def _template(experience: Experience) -> str:
    """Return the kinds of action that a trial used. Tasks that need the same ones are alike."""
    verbs = (re.search(r"[^\W\d]+", step.action) for step in experience.trials[-1].steps)
    return " ".join(sorted({verb[0].lower() for verb in verbs if verb}))
