from typing import ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate


@attrs.define
class RecentFailures(CrossTrialUpdate):
    """Shows the last few failed transcripts as they are. It makes no model call."""

    calls_per_trial: ClassVar[int] = 0

    window: int = attrs.field(default=3, validator=attrs.validators.ge(1))
    """How many."""

    async def advise(self, ctx: Context) -> str:
        recent = ctx.failures[-self.window :]
        return "\n\n".join(f"Failed trial {each.trial}:\n{each.transcript}" for each in recent)
