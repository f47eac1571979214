"""A priced study in which one method beats retry, but not a retry that may spend as much."""

import attrs

from tests.reports import lottery
from vrl_core import Reply, Usage


@attrs.define
class Writing(lottery.Shift):
    """Pays a writer before each piece of advice."""

    calls_per_trial = 1

    words: int = 200

    async def advise(self, ctx):
        await ctx.model.complete("WRITE" + " word" * self.words)
        return await super().advise(ctx)


@attrs.define
class Both(lottery.Gambler):
    async def generate(self, request):
        prompt = request.messages[-1].content
        if prompt.startswith("WRITE"):
            return Reply("Advice.", Usage(len(prompt) // 4, 10))
        return await super().generate(request)


def study(count=60, **keys):
    """Three settings and eight conditions."""

    def method(by, words):
        return {"update": {"plugin": Writing, "by": by, "words": words}}

    def environment(**options):
        return {"plugin": lottery.Lottery, "count": count, "spread": 1.5, **options}

    return {
        "trials": 3,
        "environments": {
            "forms": environment(mean=-2.0, families=20),
            "shop": environment(mean=-2.3),
            "house": environment(mean=-1.7, families=5),
        },
        "models": {"nano": {"plugin": Both, "price": {"input": 2, "output": 8}}},
        "conditions": {
            "retry": {},
            "planner": method(1.0, 320),
            "reflection": method(0.3, 80),
            "playbook": method(0.0, 400),
            "cheatsheet": method(-1.5, 200),
            "recent": {"update": {"plugin": lottery.Shift, "by": 0.1}},
            "hints": method(0.2, 30),
            "retry-equal-spend": {"update": "retry", "match": "planner", "match_on": "cost_usd"},
        },
    } | keys
