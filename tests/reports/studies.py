"""Outcomes and small real runs whose right answers are known."""

import contextlib
import json
import re

import attrs

import vrl_core
from tests.studies import save, vrl
from vrl_core import Case, Environment, Reply, StepResult, Usage

SCRIPT = "<script>alert(1)</script>"
MARKUP = "_a|b *c* [d](e) `f` &lt; $\\frac{$"
TEX = "\\input{x}% #&^~ ε→日本"
FORMULA = '=1+2,"x"'


def paired(wins, losses, cases):
    """Every case fails its first trial, and the tied ones are never solved."""
    ties = [None] * (cases - wins - losses)
    return {
        "retry": [None] * wins + [2] * losses + ties,
        "method": [2] * wins + [None] * losses + ties,
    }


def entry(report, label="method", setting=0):
    found = report["settings"][setting]
    return (found["conditions"] | found["other_budgets"])[label]


def versus(report, label="method", setting=0):
    return entry(report, label, setting)["vs_baseline"]


def noted(report, words):
    return any(words in note for note in report["notes"])


@attrs.define
class Locks(Environment):
    """`turn` makes progress, and `open` ends the trial. Case N opens at once if N % 4 is 0, from
    trial 3 if it is 1, to the action `open key` if it is 2, and never otherwise."""

    default_steps = 4
    rules = "turn, open, open key"
    notes = ("These locks are made up.",)

    count: int = attrs.field(default=8, metadata=vrl_core.NEUTRAL)

    def cases(self):
        return [Case(str(n)) for n in range(self.count)]

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield Lock(int(case.id), trial, f"Open lock {case.id}.")


@attrs.define
class Lock(vrl_core.Episode):
    number: int
    trial: int
    task: str
    observation: str = "A lock."

    async def step(self, action):
        if not action.startswith("open"):
            return StepResult("It turns.", valid=action == "turn")
        won = [True, self.trial >= 3, action == "open key", False][self.number % 4]
        scores = {"f1": 1.0 if won else 0.5}
        return StepResult("Done.", done=True, success=won, reward=float(won), scores=scores)


@attrs.define
class Hint(vrl_core.CrossTrialUpdate):
    word: str = "SECRET"

    async def advise(self, ctx):
        await ctx.model.complete("WRITE")
        return self.word


def prompt_of(request):
    return "\n".join(message.content for message in request.messages)


def lock_of(request):
    return int(re.search(r"Open lock (\d+)", prompt_of(request))[1])


def answer(request):
    """An Actor's call uses 110 tokens, and a writer's 1,100."""
    if prompt_of(request) == "WRITE":
        return Reply("A hint.", Usage(1000, 100, reasoning_tokens=40))
    action = "open key" if "SECRET" in prompt_of(request) else "open"
    return Reply(f"Action: {action}", Usage(100, 10, cached_tokens=50))


def model(answer=answer, **keys):
    return {"plugin": "scripted", "answer": answer, "price": {"input": 1, "output": 10}, **keys}


def run(out, conditions=None, count=8, answer=answer, redo=(), source=None, **keys):
    study = {
        "trials": 3,
        "environments": {"locks": {"plugin": Locks, "count": count}},
        "models": {"m": model(answer)},
        "conditions": {"retry": {}}
        | ({"method": {"update": Hint}} if conditions is None else conditions),
    }
    return vrl_core.run(study | keys, out, redo=redo, source=source, progress=False)


STOPPING = {"effect": 0.2}


def width(comparison):
    low, high = comparison["sr_interval_adjusted"]
    return high - low


def plan(config, folder, *options):
    result = vrl(
        "plan", save(config, folder), "--out", folder / "run", "--format", "json", *options
    )
    return json.loads(result.stdout)
