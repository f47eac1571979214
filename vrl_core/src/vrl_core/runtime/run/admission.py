"""Decides when to open the next pair: enough to fill every slot, and no more than caps allow."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable

from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.store.records import StudyRecord

RECHECK_SECONDS = 0.05
"""What the caps can afford changes with every call, and not only when a pair closes."""
MARGIN = 1.5
EARLY_MARGIN = 8
"""The first calls are the cheapest, since prompts grow with the history."""
FEW_PAIRS = 4
"""So few are opened without the early margin, since little is lost if they are cut short."""
SPARE_PAIRS = 2
"""The last pairs under a cap are played one by one, so it stops at about the same pair at any
concurrency."""


class Admission:
    def __init__(self, study: StudyRecord, caps: Caps, control: Control) -> None:
        limits = study.limits
        self._caps, self._control = caps, control
        self._most_open = max(limits.concurrency * 5 // 4 + 1, limits.episodes or 0)
        self._most_calls = sum(
            each.trials * max(budget.turns or budget.steps for budget in each.budgets.values())
            for each in study.conditions.values()
        )
        self._slots, self._conditions = limits.concurrency, len(study.conditions)
        self._conditions -= sum(each.memory is not None for each in study.conditions.values())
        self.reserved = 0
        """The calls in flight that streams need, which open their own pairs."""
        self._open = self._closed = 0
        self._changed = asyncio.Event()

    async def work_through(
        self, queue: deque[PlannedPair], play: Callable[[PlannedPair], Awaitable[None]]
    ) -> None:
        """Play the pairs in their order until none is left, or the study stops.

        `play` may put further pairs into the queue.
        """

        async def play_and_close(pair: PlannedPair) -> None:
            await play(pair)
            self._open -= 1
            self._closed += 1
            self._changed.set()

        async with asyncio.TaskGroup() as group:
            while (queue or self._open) and not (self._control.reason or self._caps.reached):
                if queue and self._has_room(len(queue)):
                    self._open += 1
                    group.create_task(play_and_close(queue.popleft()))
                    await asyncio.sleep(0)
                    continue
                self._changed.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(RECHECK_SECONDS):
                        await self._changed.wait()

    def _has_room(self, queued: int) -> bool:
        if self.reserved:
            calls = self._open * self._conditions
            return calls < max(1, self._slots - self.reserved) and self._affords_another()
        # The last wave starts early, or the run would end on a few long chains of calls.
        last_wave = queued + self._open < 2 * self._most_open
        return (self._open < self._most_open or last_wave) and self._affords_another()

    def _affords_another(self) -> bool:
        """Tell whether the open pairs and one more can all finish under the caps, with a margin.

        Money in a pair that a cap cuts short buys nothing, and neither does any pair after it.
        The first pairs to close are the cheap ones. So a pair's cost is judged by all that has been
        spent, with one more pair that uses its whole budget, and trusted more as more have closed.
        """
        caps = self._caps
        if not caps.active or not self._open:
            return True
        call = caps.spent_now / caps.settled if caps.settled else caps.largest
        if not call:
            return bool(self._closed or caps.settled)
        each = (caps.spent_now + call * self._most_calls) / (self._closed + 1)
        margin = MARGIN
        if self._open >= FEW_PAIRS:
            margin += EARLY_MARGIN / (self._closed + 1)
        return (margin * (self._open + 1) + SPARE_PAIRS) * each <= caps.room
