"""Caps on tokens and dollars. Every call reserves its upper bound first, so none can overshoot."""

import asyncio
import heapq
import itertools

from vrl_core.contract.calls import Usage
from vrl_core.runtime.calls.control import Stopped
from vrl_core.runtime.study.keys import Limits

_HELD = "is spent or held for calls of unknown usage, and a call has to reserve"


class Caps:
    def __init__(self, limits: Limits, tokens: int, usd: float) -> None:
        self.tokens, self.usd = tokens, usd
        """What is spent, or reserved by calls that are in flight or of unknown usage."""
        self.reached: str | None = None
        self._limits = limits
        self._in_flight = 0
        self._queue: list[tuple[int, int, Usage, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._spent_before = self._share(tokens, usd)
        self._spent_now = self._largest = 0.0

    @property
    def active(self) -> bool:
        return self._limits.tokens is not None or self._limits.cost_usd is not None

    async def reserve(self, bound: Usage, rank: int) -> None:
        """Wait for room, lowest rank first. Raise once nothing in flight can free enough."""
        self._largest = max(self._largest, self._share(*_amounts(bound)))
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (rank, next(self._arrivals), bound, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and not turn.exception():
                self.settle(bound, Usage(0, 0))
            raise

    def settle(self, bound: Usage, used: Usage) -> None:
        (reserved, reserved_usd), (tokens, usd) = _amounts(bound), _amounts(used)
        self.tokens += tokens - reserved
        self.usd += usd - reserved_usd
        self._spent_now += self._share(tokens, usd)
        self._in_flight -= 1
        self._admit()

    def affords_another_pair(self, open_pairs: int, closed_pairs: int, trials: int) -> bool:
        """Whether the open pairs and one more can probably all finish, so that few are left half
        done. Until one has closed, each of a pair's `trials` counts as the largest reservation."""
        if not self.active or not open_pairs:
            return True
        guess = self._largest * (1 if closed_pairs else trials)
        each = max(guess, self._spent_now / max(1, closed_pairs))
        if not each:
            return bool(closed_pairs)
        return (open_pairs + 1) * each <= 1 - self._spent_before - self._spent_now

    def _admit(self) -> None:
        while self._queue:
            _, _, bound, turn = self._queue[0]
            tokens, usd = _amounts(bound)
            passed = self._passed(self.tokens + tokens, self.usd + usd)
            if passed and self._in_flight and not turn.cancelled():
                return
            heapq.heappop(self._queue)
            if turn.cancelled():
                continue
            if passed:
                self.reached = f"the next call could pass the cap {passed}. Raise the cap to go on."
                turn.set_exception(Stopped(self.reached))
            else:
                self.tokens += tokens
                self.usd += usd
                self._in_flight += 1
                turn.set_result(None)

    def _passed(self, tokens: int, usd: float) -> str | None:
        if self._limits.tokens is not None and tokens > self._limits.tokens:
            held = f"{self.tokens:,} {_HELD} {tokens - self.tokens:,}"
            return f"limits.tokens = {self._limits.tokens}: {held}"
        if self._limits.cost_usd is not None and usd > self._limits.cost_usd:
            held = f"${self.usd:,.4f} {_HELD} ${usd - self.usd:,.4f}"
            return f"limits.cost_usd = {self._limits.cost_usd:g}: {held}"
        return None

    def _share(self, tokens: int, usd: float) -> float:
        caps = ((tokens, self._limits.tokens), (usd, self._limits.cost_usd))
        return max(amount / cap if cap else 0.0 for amount, cap in caps)


def _amounts(usage: Usage) -> tuple[int, float]:
    return usage.input_tokens + usage.output_tokens, usage.cost_usd or 0.0
