"""Paces the calls to one model: fewer at once after a rate limit, and one by one in an outage."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable

FIRST_CALLS = 2


class Throttle:
    """An `async with` block waits for its turn, so that at most `limit` calls are open."""

    def __init__(self, most: int) -> None:
        self.limit = self._most = float(most)
        self._allowed_by_answers = math.inf
        self._paused_until = 0.0
        self.failed_rounds = 0
        """It counts failures since the last answer. Calls in flight together count as one."""
        self._failed_at = self._probed_at = -math.inf
        self._open = 0
        self._lowered_at = -math.inf
        self._queue: deque[asyncio.Future[None]] = deque()

    def open_slowly(self, answered: int) -> None:
        """Allow few calls at first, and one more with each answer.

        Under a cap, the first answers show whether the server keeps to what is reserved.
        """
        self._allowed_by_answers = FIRST_CALLS + answered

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
        while self._queue and self._open < min(int(self.limit), self._allowed_by_answers):
            if not (turn := self._queue.popleft()).cancelled():
                self._open += 1
                turn.set_result(None)

    def delay(self, backoff: Callable[[int], float], *, is_test: bool = False) -> float:
        """Return the seconds until a call may be sent. If none, the caller has to send one now.

        In an outage, only one call is let through after each backoff. A failed attempt keeps its
        reservation, so otherwise an outage would use up a cap. A call that only tests the server
        waits for nothing but a rate limit.
        """
        now = time.monotonic()
        allowed_at = self._paused_until
        if is_test:
            return allowed_at - now
        if self.failed_rounds > 1:
            allowed_at = max(allowed_at, self._probed_at + backoff(self.failed_rounds))
        if allowed_at <= now:
            self._probed_at = now
        return allowed_at - now

    def failed(self, sent_at: float) -> None:
        if sent_at >= self._failed_at:
            self.failed_rounds += 1
            self._failed_at = time.monotonic()

    def answered(self) -> None:
        self.failed_rounds = 0
        self._allowed_by_answers += 1
        self.limit = min(self._most, self.limit + 0.5 / math.sqrt(self.limit))

    def rate_limited(self, sent_at: float, pause: float) -> None:
        """Pause all calls and lower the limit. A burst of refusals lowers it only once."""
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + pause)
        if sent_at >= self._lowered_at:
            self.limit = max(1.0, min(self.limit, self._open) * 0.7)
            self._lowered_at = now
