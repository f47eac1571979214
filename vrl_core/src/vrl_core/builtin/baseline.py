"""The update and the scheduler that a condition has unless it names others."""

from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Scheduler


@attrs.define
class Retry(CrossTrialUpdate):
    """Nothing crosses the reset. The baseline, and a strong one."""

    calls_per_trial: ClassVar[int] = 0


@attrs.define
class Always(Scheduler):
    """The Actor sees all of the advice, on every trial."""

    async def expose(self, advice: str, ctx: Context) -> str:
        return advice
