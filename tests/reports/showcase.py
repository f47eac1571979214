"""A priced study in which one method beats retry, but not a retry that may spend as much.

The outcomes are fixed, so that 30 cases a setting are enough. Case N opens at once if N % 3 is 0,
at the third trial or to the planner's advice if it is 1, and never otherwise.
"""

import contextlib

import attrs

import vrl_core
from tests.reports import studies
from vrl_core import Case, StepResult


@attrs.define
class Safes(studies.Locks):
    notes = ()

    families: int = 0

    def cases(self):
        return [
            Case(str(n), f"family-{n % self.families}" if self.families else None)
            for n in range(self.count)
        ]

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield Safe(int(case.id), trial, f"Open lock {case.id}.")


@attrs.define
class Safe(studies.Lock):
    async def step(self, action):
        won = [True, self.trial >= 3 or action == "open key", False][self.number % 3]
        return StepResult("Done.", done=True, success=won, reward=float(won))


@attrs.define
class Note(vrl_core.CrossTrialUpdate):
    """Gives advice that changes nothing, and calls no writer."""

    calls_per_trial = 0

    text: str = ""

    async def advise(self, ctx):
        return self.text


def study():
    """Three settings, of which the first has the family as its unit, and eight conditions."""
    others = ["reflection", "playbook", "cheatsheet", "recent", "hints"]
    return {
        "trials": 2,
        "environments": {
            "forms": {"plugin": Safes, "count": 30, "families": 20},
            "shop": {"plugin": Safes, "count": 30},
            "house": {"plugin": Safes, "count": 30, "families": 5},
        },
        "models": {"nano": studies.model()},
        "conditions": {
            "retry": {},
            "planner": {"update": studies.Hint},
            **{label: {"update": {"plugin": Note, "text": label}} for label in others},
            "richer-retry": {"update": "retry", "match": "planner", "match_on": "cost_usd"},
        },
    }
