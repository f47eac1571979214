"""Decides when to open the next pair: enough to fill every slot, and no more than caps allow."""

import asyncio
import contextlib
import math
from collections import deque
from collections.abc import Awaitable, Callable

from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.store.records import StudyRecord

RECHECK_SECONDS = 0.05
"""What the caps can afford changes with every call, and not only when a pair closes."""
DEVIATIONS = 3.0
"""The margin on the cost of the open pairs is this many standard deviations."""
FEW_PAIRS = 4
"""Until a pair has closed, up to this many are opened with no such margin."""


class Admission:
    """Opens pairs in their order.

    The prefix is the run of pairs at the start of that order which have all closed. Costs here are
    shares of the tighter cap.
    """

    def __init__(self, study: StudyRecord, caps: Caps, control: Control) -> None:
        limits = study.limits
        self._caps, self._control = caps, control
        self._most_open = max(limits.concurrency * 5 // 4 + 1, limits.episodes or 0)
        self._most_calls = sum(
            each.trials * max(budget.turns or budget.steps for budget in each.budgets.values())
            for each in study.conditions.values()
        )
        self._slots = limits.concurrency
        self._conditions = sum(each.memory is None for each in study.conditions.values())
        self.reserved = 0
        """This many slots for calls are kept for streams, which open their own pairs."""
        self._open: set[int] = set()
        self._prefix, self._prefix_cost, self._prefix_squares = 0, 0.0, 0.0
        """These are the prefix's length, the sum of its pairs' costs, and that of their squares."""
        self._after_prefix: deque[int] = deque()
        """These are the ranks of the pairs that were opened after the prefix, closed or not."""
        self._changed = asyncio.Event()

    async def work_through(
        self, queue: deque[PlannedPair], play: Callable[[PlannedPair], Awaitable[None]]
    ) -> None:
        """Play the pairs in their order until none is left, or the study stops.

        `play` may put further pairs into the queue.
        """

        async def play_and_close(pair: PlannedPair) -> None:
            await play(pair)
            self._open.discard(pair.rank)
            self._extend_prefix()
            self._changed.set()

        async with asyncio.TaskGroup() as group:
            while (queue or self._open) and not (self._control.reason or self._caps.reached):
                if queue and self._has_room(len(queue)):
                    pair = queue.popleft()
                    self._open.add(pair.rank)
                    self._after_prefix.append(pair.rank)
                    group.create_task(play_and_close(pair))
                    await asyncio.sleep(0)
                    continue
                self._changed.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(RECHECK_SECONDS):
                        await self._changed.wait()

    def _has_room(self, queued: int) -> bool:
        if self.reserved:
            calls = len(self._open) * self._conditions
            return calls < max(1, self._slots - self.reserved) and self._affords_another()
        # The last wave starts early, or the run would end on a few long chains of calls.
        last_wave = queued + len(self._open) < 2 * self._most_open
        return (len(self._open) < self._most_open or last_wave) and self._affords_another()

    def _affords_another(self) -> bool:
        """Tell whether the prefix can almost surely take in one more pair under the caps.

        Money in a pair that a cap cuts short buys nothing, and neither does any pair after it.
        The first pairs to close are the cheap ones, so a pair's cost is judged only by the prefix
        that has closed, with one more pair that uses its whole budget. The last pairs that a cap
        allows are played one by one, so it stops at about the same pair at any concurrency.
        """
        caps = self._caps
        if not caps.active or not self._open:
            return True
        if not caps.spent_now:  # No bill has shown yet what a call costs, if it costs anything.
            return bool(self._prefix or caps.settled)
        dearest = caps.spent_now / max(caps.settled, 1) * self._most_calls
        known, beyond = self._prefix + 1, len(self._after_prefix) + 1
        mean = (self._prefix_cost + dearest) / known
        # The mean square stands in for the variance, which a few pairs would understate.
        variance = (self._prefix_squares + dearest**2) / known
        margin = DEVIATIONS * math.sqrt(variance * (beyond + beyond**2 / known))
        if not self._prefix and beyond <= FEW_PAIRS:
            margin = 0
        spent_beyond = caps.spent_now - self._prefix_cost
        expected = max(beyond * mean - spent_beyond, (len(self._open) + 1) * mean)
        return expected + margin <= caps.room

    def _extend_prefix(self) -> None:
        while self._after_prefix and self._after_prefix[0] not in self._open:
            cost = self._caps.spent_by_rank.pop(self._after_prefix.popleft(), 0.0)
            self._prefix += 1
            self._prefix_cost += cost
            self._prefix_squares += cost**2
