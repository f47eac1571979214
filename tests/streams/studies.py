"""Small studies with a memory across tasks."""

import json
import re

import attrs

import vrl_core
from tests import studies
from vrl_core import CrossTaskMemory


@attrs.define
class Notes(CrossTaskMemory):
    """Has a note written on each window, and recalls the rooms that it was taught."""

    notes: list[str] = attrs.field(factory=list, init=False)

    async def remember(self, experiences, ctx):
        told = [(each.task, each.success, each.trials) for each in experiences]
        await ctx.model.complete(f"Take note: {told}")
        self.notes += [f"seen {room(each.task)}" for each in experiences]

    async def recall(self, task, ctx):
        return "; ".join(self.notes)


def room(text):
    return re.findall(r"in room (\d+)", text)[-1]


def study(memory=Notes, *, rooms=6, learning=None, others=None, environment=None, **keys):
    """By default: two streams of six rooms, in windows of two, with one trial."""
    conditions = {"retry": {}, "bank": {"memory": memory}, **(others or {})}
    return studies.study(
        conditions,
        environment=environment or {"rooms": rooms},
        **{"trials": 1, "repeats": 2, **keys},
        learning={"window": 2, "embedder": "scripted", **(learning or {})},
    )


def trained(**keys):
    """Four training rooms, and four others that are scored."""
    return study(environment={"cases": "0-3", "train": {"cases": "4-7"}}, **keys)


def own(lines, label="bank"):
    return [each for each in lines if label in each.get("shared_by", [each["condition"]])]


def reported(out, label="bank"):
    setting = json.loads(vrl_core.report(out).render("json"))["settings"][0]
    return (setting["conditions"] | setting["other_budgets"])[label]


def written(prompt, text):
    """A reply that says `text`, in the form that the prompt asks for."""
    if "You judge" in prompt:
        return "Verdict: success"
    if "<cheatsheet>" in prompt:
        return f"<cheatsheet>\n{text}\n</cheatsheet>"
    if '"operations"' in prompt:
        return json.dumps({"operations": [{"type": "ADD", "section": "others", "content": text}]})
    return f"ADD: {text}" if "AGREE <number>" in prompt else f"Title: {text}"
