import attrs
from attrs.validators import ge, le

from vrl_core import Context, Scheduler


@attrs.define
class Epsilon(Scheduler):
    """The replay gate: now and then a trial gets no advice. Memory is written either way."""

    epsilon: float = attrs.field(default=0.5, validator=[ge(0), le(1)])
    """The chance of withholding the advice: 0 is the plain update, and 1 is retry."""

    async def expose(self, advice: str, ctx: Context) -> str:
        # Every condition makes the same draw, so the arms of a sweep are coupled.
        return "" if ctx.rng.random() < self.epsilon else advice
