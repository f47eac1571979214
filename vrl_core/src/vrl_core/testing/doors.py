import contextlib
import random
from collections.abc import AsyncIterator
from typing import ClassVar

import attrs

from vrl_core import NEUTRAL, Case, Environment, Episode, StepResult


@attrs.define
class Doors(Environment):
    """A tiny task for tests and dry runs: find the prize. Remembering what failed helps."""

    default_steps: ClassVar[int] = 3
    action_pattern: ClassVar[str] = r"open \d+|look"

    rooms: int = attrs.field(default=20, metadata=NEUTRAL)
    """The number of cases."""
    doors: int = attrs.field(default=4, validator=attrs.validators.ge(1))
    """Doors in a room."""

    @property
    def rules(self) -> str:
        return "`open N` opens door N and ends the trial. `look` describes the room."

    def cases(self) -> list[Case]:
        return [Case(str(room)) for room in range(self.rooms)]

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        yield Room(
            task=f"Open the door that hides the prize in room {case.id}.",
            observation=f"You see doors 1 to {self.doors}.",
            doors=self.doors,
            prize=random.Random(case.id).randint(1, self.doors),
        )


@attrs.define
class Room(Episode):
    task: str
    observation: str
    doors: int
    prize: int
    over: bool = False

    async def actions(self) -> list[str]:
        return [] if self.over else ["look", *(f"open {n}" for n in range(1, self.doors + 1))]

    async def step(self, action: str) -> StepResult:
        if action not in await self.actions():
            return StepResult("You cannot do that.", done=self.over, valid=False)
        if action == "look":
            return StepResult(self.observation)
        self.over, won = True, action == f"open {self.prize}"
        found = "the prize" if won else "a bare wall"
        return StepResult(f"Behind it is {found}.", done=True, success=won, reward=float(won))
