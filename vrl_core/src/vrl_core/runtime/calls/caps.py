"""Caps on tokens and dollars. Every call reserves its upper bound first, so none can overshoot."""

import asyncio
import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable

import attrs

from vrl_core.contract.calls import Usage
from vrl_core.protocol.faults import Stopped
from vrl_core.runtime.study.keys import Limits

_HELD = "is spent or held for calls of unknown usage, and a call has to reserve"


@attrs.frozen(order=True)
class _Waiting:
    """A call in the queue for room. The lowest rank goes first, and then the earliest arrival."""

    rank: int
    arrival: int
    bound: Callable[[], Usage] = attrs.field(order=False)
    admitted: asyncio.Future[Usage] = attrs.field(order=False)


class Caps:
    """Admits a call only if its reservation fits under the caps. All models share one."""

    def __init__(self, limits: Limits) -> None:
        self.tokens, self.usd = 0, 0.0
        """This much is spent, or reserved by calls that are in flight or of unknown usage."""
        self.reached: str | None = None
        """Once a call has been refused for lack of room, this is the message for the user."""
        self.spent_now = 0.0
        """This session has used this share of the tighter cap."""
        self.settled = 0
        """This session has been billed for this many calls."""
        self.spent_by_rank: defaultdict[int, float] = defaultdict(float)
        """This is `spent_now` split by pair."""
        self._limits = limits
        self._in_flight = 0
        self._queue: list[_Waiting] = []
        self._arrivals = itertools.count()
        self._spent_before = 0.0

    @property
    def active(self) -> bool:
        return self._limits.tokens is not None or self._limits.cost_usd is not None

    @property
    def room(self) -> float:
        """The share of the tighter cap that is not yet spent."""
        return 1 - self._spent_before - self.spent_now

    def count_earlier(self, tokens: int, usd: float) -> None:
        """Count what the earlier sessions of this run spent."""
        self.tokens, self.usd = tokens, usd
        self._spent_before = self._share(tokens, usd)

    def excess(self) -> str | None:
        """Say by how much this session has passed a cap, if a server's billing made it do so."""
        limits = self._limits
        if not self.spent_now:
            return None
        if limits.cost_usd is not None and self.usd > limits.cost_usd + 1e-9:
            passed = f"cost_usd = {limits.cost_usd:g} by ${self.usd - limits.cost_usd:,.4f}"
        elif limits.tokens is not None and self.tokens > limits.tokens:
            passed = f"tokens = {limits.tokens} by {self.tokens - limits.tokens:,} tokens"
        else:
            return None
        return (
            f"The run has exceeded the cap limits.{passed}, because the server billed more than "
            "the limits that were sent allow. Reservations now allow for that."
        )

    async def reserve(self, bound: Callable[[], Usage], rank: int) -> Usage:
        """Wait for room and reserve it. Raise `Stopped` if no call in flight can free enough.

        `bound` is worked out when the call's turn comes, since an overrun may have raised it.
        """
        if not self.active:
            return bound()
        turn: asyncio.Future[Usage] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, _Waiting(rank, next(self._arrivals), bound, turn))
        self._admit()
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and not turn.exception():
                self.settle(turn.result(), Usage(0, 0), rank)
            raise

    def settle(self, bound: Usage, used: Usage, rank: int) -> None:
        """Replace a call's reservation by what it has used."""
        if not self.active:
            return
        self._spend(used, rank)
        if used.input_tokens or used.output_tokens:
            self.settled += 1
        tokens, usd = _amounts(bound)
        self.tokens -= tokens
        self.usd -= usd
        self._in_flight -= 1
        self._admit()

    def correct(self, held: Usage, used: Usage, rank: int) -> None:
        """Put a late reply's usage in the place of the reservation that its call was settled at."""
        self._spend(held, rank, sign=-1)
        self._spend(used, rank)
        self._admit()

    def _spend(self, usage: Usage, rank: int, sign: int = 1) -> None:
        tokens, usd = _amounts(usage)
        share = self._share(tokens, usd)
        self.tokens += sign * tokens
        self.usd += sign * usd
        self.spent_now += sign * share
        self.spent_by_rank[rank] += sign * share

    def _admit(self) -> None:
        """Admit or refuse the waiting calls in order, until one has to go on waiting."""
        while self._queue:
            first = self._queue[0]
            if not first.admitted.cancelled() and not self._decide(first):
                return
            heapq.heappop(self._queue)

    def _decide(self, call: _Waiting) -> bool:
        """Admit or refuse a call. Return False if it has to wait for those in flight."""
        try:
            bound = call.bound()
        except Exception as error:  # The backend's `output_limit` is at fault.
            call.admitted.set_exception(error)
            return True
        tokens, usd = _amounts(bound)
        passed = self._passed(self.tokens + tokens, self.usd + usd)
        if passed and self._in_flight:
            return False
        if passed:
            self.reached = f"the next call could pass the cap {passed}. Raise the cap to go on."
            call.admitted.set_exception(Stopped(self.reached))
        else:
            self.tokens += tokens
            self.usd += usd
            self._in_flight += 1
            call.admitted.set_result(bound)
        return True

    def _passed(self, tokens: int, usd: float) -> str | None:
        """Describe the cap that these totals would pass, or return None if they pass none."""
        if self._limits.tokens is not None and tokens > self._limits.tokens:
            held = f"{self.tokens:,} {_HELD} {tokens - self.tokens:,}"
            return f"limits.tokens = {self._limits.tokens}: {held}"
        if self._limits.cost_usd is not None and usd > self._limits.cost_usd:
            held = f"${self.usd:,.4f} {_HELD} ${usd - self.usd:,.4f}"
            return f"limits.cost_usd = {self._limits.cost_usd:g}: {held}"
        return None

    def _share(self, tokens: int, usd: float) -> float:
        """Return the share of the tighter cap that these amounts make up."""
        caps = ((tokens, self._limits.tokens), (usd, self._limits.cost_usd))
        return max(amount / cap if cap else 0.0 for amount, cap in caps)


def _amounts(usage: Usage) -> tuple[int, float]:
    return usage.input_tokens + usage.output_tokens, usage.cost_usd or 0.0
