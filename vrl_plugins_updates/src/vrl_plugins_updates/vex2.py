import re
from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Outline, Prompt
from vrl_plugins_updates.answers import answer_in

_NODE = re.compile(r"([ \t]*)(?:[-*+]|\d+\.) +(.*)")
_LEAF = re.compile(r"[*`]*\[(next|reserve|parked)\W+(?:quota\W+)?(\d{1,4})\][*`:]*", re.IGNORECASE)
_HEADING = re.compile(r"(?:#+ +|\*\*)(.{1,200}?)[*:]*")
_DEEPEST = 12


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
        """The decision tree, with each leaf's status and quota as its tag."""
        section: list[tuple[int, str]] = []
        for line in advice.splitlines():
            if node := _NODE.fullmatch(line):
                section.append((len(node[1].expandtabs(4)), node[2]))
            elif _HEADING.fullmatch(line.strip()):
                if any(_LEAF.search(text) for _, text in section):
                    break
                section = []
        quotas = [leaf[2] for _, text in section if (leaf := _LEAF.search(text))]
        if not quotas:
            return None
        return Outline("Plan", f"quotas {' + '.join(quotas)}", _branches(section, _DEEPEST))


def _branches(lines: list[tuple[int, str]], depth: int) -> tuple[Outline, ...]:
    groups: list[list[tuple[int, str]]] = []
    for line in lines:
        if groups and depth and line[0] > groups[-1][0][0]:
            groups[-1].append(line)
        else:
            groups.append([line])
    nodes = []
    for (_, text), *below in groups:
        leaf = _LEAF.search(text)
        tag = f"{leaf[1].lower()}, {leaf[2]}" if leaf else ""
        nodes.append(Outline(_LEAF.sub("", text).strip(), tag, _branches(below, depth - 1)))
    return tuple(nodes)
