"""The trial loop: one condition on one case."""

import itertools
from typing import Protocol

from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.metered import Metered
from vrl_core.protocol.records import Briefing, TrialResult
from vrl_core.protocol.threads import PluginThread


class Arm(Protocol):
    """What the loop needs. On a resume, trials and model calls come back from the store."""

    async def first_trial(self) -> TrialResult:
        """Played once, with no guidance, for all the conditions with this Actor and budget."""

    def fresh_adviser(self, first: TrialResult, lane: PluginThread) -> Adviser: ...

    async def trials_left(self, trial: int) -> int:
        """How many remain, counting `trial`."""

    def writer(self, trial: int) -> Metered: ...

    async def play(self, trial: int, briefing: Briefing) -> TrialResult:
        """A whole attempt, from a reset to the state that every condition gets on this trial."""


async def first_success(arm: Arm) -> int | None:
    """The trial on which the condition solves the case, or None if it never does."""
    played = await arm.first_trial()
    if played.success:
        return 1
    with PluginThread() as lane:
        adviser = arm.fresh_adviser(played, lane)
        for trial in itertools.count(2):
            remaining = await arm.trials_left(trial)
            if not remaining:
                break
            writer = arm.writer(trial)
            failure = played.as_failure(writer.history_chars) if played.eligible else None
            briefing = await adviser.brief(failure, trial, remaining, writer)
            played = await arm.play(trial, briefing)
            if played.success:
                return trial
    return None
