"""An environment and a scripted model for real runs whose true success rates are known.

Each trial is a draw at its case's logit, to which a condition's advice adds a constant. The draw
is made from the call's seed, so it is the same at any concurrency and after a kill.
"""

import contextlib
import math
import random
import re

import attrs

import vrl_core
from vrl_core import NEUTRAL, Case, Reply, StepResult, Usage


@attrs.define
class Lottery(vrl_core.Environment):
    rules = "draw TICKET SHIFT"
    default_steps = 1

    count: int = attrs.field(default=100, metadata=NEUTRAL)
    families: int = 0
    mean: float = -2.6
    spread: float = 3.4
    broken: list[int] = attrs.field(factory=list, metadata=NEUTRAL)
    """Cases on which a guided trial meets an outage."""

    def cases(self):
        return [
            Case(str(n), f"family {n % self.families}" if self.families else None)
            for n in range(self.count)
        ]

    def logit(self, case):
        return random.Random(f"case {case}").gauss(self.mean, self.spread)

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield Draw(f"Win draw {case.id}.", self.logit(case.id), int(case.id) in self.broken)


@attrs.define
class Draw(vrl_core.Episode):
    """A win takes one step. A loss takes all that the trial has."""

    task: str
    logit: float
    broken: bool
    observation: str = "A drum."
    lost: bool = False

    async def step(self, action):
        ticket, shift = map(float, action.split()[1:])
        if self.broken and shift:
            raise vrl_core.Outage("the drum is stuck")
        if not self.lost and ticket < 1 / (1 + math.exp(-self.logit - shift)):
            return StepResult("A prize.", done=True, success=True)
        self.lost = True
        return StepResult("A blank.")


@attrs.define
class Shift(vrl_core.CrossTrialUpdate):
    calls_per_trial = 0

    by: float = 0.0

    async def advise(self, ctx):
        return f"SHIFT {self.by}"


@attrs.define
class Gambler(vrl_core.Model):
    """A call costs a dollar for every thousand tokens, and prompts grow as a trial goes on."""

    async def generate(self, request):
        prompt = "\n".join(message.content for message in request.messages)
        shift = re.search(r"SHIFT (\S+)", prompt)
        ticket = random.Random(request.seed).random()
        usage = Usage(len(prompt) // 4, 10)
        return Reply(f"Action: draw {ticket:.6f} {shift[1] if shift else 0}", usage)


def study(shifts, *, limits=None, trials=3, seed=0, report=None, stopping=None, **environment):
    """`shifts` gives each method's label and constant. The baseline is retry."""
    config = {
        "trials": trials,
        "seed": seed,
        "environments": {"lottery": {"plugin": f"{__file__}:Lottery", **environment}},
        "models": {
            "m": {"plugin": f"{__file__}:Gambler", "price": {"input": 1000, "output": 1000}}
        },
        "conditions": {"retry": {}}
        | {k: {"update": {"plugin": f"{__file__}:Shift", "by": by}} for k, by in shifts.items()},
        "limits": {"backoff_seconds": 0.0001, **(limits or {})},
        "report": report or {},
    }
    return config | ({"stopping": stopping} if stopping else {})
