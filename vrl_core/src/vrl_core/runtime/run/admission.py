"""Decides when to open the next pair: enough to fill every slot, and no more than caps allow."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable

from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.study.study import Study

RECHECK_SECONDS = 0.05
"""What the caps can afford changes with every call, and not only when a pair closes."""


class Admission:
    def __init__(self, study: Study, caps: Caps, control: Control) -> None:
        limits = study.keys.limits
        self._caps, self._control = caps, control
        self._most_open = max(limits.concurrency * 5 // 4 + 1, limits.episodes or 0)
        self._trials_per_pair = sum(each.trials for each in study.conditions.values())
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
        # The last wave starts early, or the run would end on a few long chains of calls.
        last_wave = queued + self._open < 2 * self._most_open
        return (self._open < self._most_open or last_wave) and self._affords_another()

    def _affords_another(self) -> bool:
        """Tell whether the open pairs and one more can probably all finish under the caps.

        Until one has closed, each of a pair's trials counts as the largest reservation.
        """
        caps = self._caps
        if not caps.active or not self._open:
            return True
        guess = caps.largest if self._closed else caps.largest * self._trials_per_pair
        each = max(guess, caps.spent_now / max(1, self._closed))
        if not each:
            return bool(self._closed)
        return (self._open + 1) * each <= caps.room
