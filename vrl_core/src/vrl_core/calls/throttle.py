"""How many calls one model has in flight: fewer after a rate limit, then slowly more again."""

import asyncio
import math
import time
from collections import deque


class Throttle:
    def __init__(self, most: int) -> None:
        self.limit = self._most = float(most)
        self.paused_until = 0.0
        self._open = 0
        self._lowered_at = -math.inf
        self._queue: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._queue.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._open -= 1
        self._admit()

    def _admit(self) -> None:
        while self._queue and self._open < int(self.limit):
            if not (turn := self._queue.popleft()).cancelled():
                self._open += 1
                turn.set_result(None)

    def answered(self) -> None:
        self.limit = min(self._most, self.limit + 0.5 / math.sqrt(self.limit))

    def rate_limited(self, sent_at: float, pause: float) -> None:
        """A burst of refusals lowers the limit once: only calls sent after that lower it again."""
        now = time.monotonic()
        self.paused_until = max(self.paused_until, now + pause)
        if sent_at >= self._lowered_at:
            self.limit = max(1.0, min(self.limit, self._open) * 0.7)
            self._lowered_at = now
