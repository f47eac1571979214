import re
from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Outline, Prompt
from vrl_plugins_updates.answers import answer_in

_NODE = re.compile(r"[ \t]*(?:[-*+]|\d+\.) +(.*)")
_LEAF = re.compile(r"[*`]*\[(next|reserve|parked)\W+(?:quota\W+)?(\d{1,4})\][*`:]*", re.IGNORECASE)
_HEADING = re.compile(r"(?:#+ +|\*\*)(.{1,200}?)[*:]*")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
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
        section = _tree_items(advice)
        quotas = [leaf[2] for _, text in section if (leaf := _LEAF.search(text))]
        if not quotas:
            return None
        return Outline("Plan", f"quotas {' + '.join(quotas)}", _branches(section, _DEEPEST))


def _tree_items(advice: str) -> list[tuple[int, str]]:
    """Return the indent and the whole text of each list item in the first section with a leaf."""
    items: list[tuple[int, list[str]]] = []
    in_item = False
    for line in advice.splitlines():
        text = line.strip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if node := _NODE.fullmatch(line):
            items.append((indent, [node[1]]))
            in_item = True
        elif not text or text.startswith(("```", "---", "</")):
            in_item = False
        elif items and indent > items[-1][0] and not text.startswith("#"):
            items[-1][1].append(text)
            in_item = True
        elif _HEADING.fullmatch(text):
            if any(_LEAF.search(part) for _, lines in items for part in lines):
                break
            items, in_item = [], False
        elif in_item and not text.endswith(":"):  # Markdown lets a wrapped line go unindented.
            items[-1][1].append(text)
        else:
            in_item = False
    return [(indent, " ".join(part.strip() for part in lines)) for indent, lines in items]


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
        plain = _BOLD.sub(r"\1", _LEAF.sub("", text)).strip()
        nodes.append(Outline(plain, tag, _branches(below, depth - 1)))
    return tuple(nodes)
