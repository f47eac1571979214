"""The trial loop: one condition on one case."""

import itertools
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.model import Channel
from vrl_core.protocol.records import Briefing, TrialResult


class Arm(Protocol):
    """One condition on one pair. On a resume, trials and model calls come back from the store."""

    async def first_trial(self) -> TrialResult:
        """Return the unguided trial that all conditions with this Actor and budget share."""

    def fresh_adviser(self, first: TrialResult) -> Adviser: ...

    async def trials_left(self, trial: int) -> int:
        """Return how many trials remain, counting `trial`."""

    def writer(self, trial: int) -> AbstractAsyncContextManager[Channel]:
        """Open the model that the update may call before `trial`."""

    async def play(self, trial: int, briefing: Briefing) -> TrialResult:
        """Play a whole attempt, from the state that every condition gets on this trial."""


async def first_success(arm: Arm) -> int | None:
    """Return the trial on which the condition solves the case, or None if it never does."""
    played = await arm.first_trial()
    if played.success:
        return 1
    with arm.fresh_adviser(played) as adviser:
        for trial in itertools.count(2):
            remaining = await arm.trials_left(trial)
            if not remaining:
                break
            async with arm.writer(trial) as writer:
                failure = played.as_failure(writer.history_chars) if played.eligible else None
                briefing = await adviser.brief(failure, trial, remaining, writer)
            played = await arm.play(trial, briefing)
            if played.success:
                return trial
    return None
