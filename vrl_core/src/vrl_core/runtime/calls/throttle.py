"""How fast one model is called: less after a rate limit, and one probe at a time in an outage."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable

FIRST_CALLS = 2


class Throttle:
    def __init__(self, most: int) -> None:
        self.limit = self._most = float(most)
        self._allowed_by_answers = math.inf
        self._paused_until = 0.0
        self.failed_rounds = 0
        """Since the last answer. Calls that were in flight together count as one round."""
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

    def delay(self, backoff: Callable[[int], float], *, aside: bool = False) -> float:
        """Return the seconds until a call may be sent. If none, the caller has to send one now.

        A failed attempt may have been billed and keeps its reservation, so without probing, an
        outage would use up a cap. A call `aside` waits only for a rate limit.
        """
        now = time.monotonic()
        if aside:
            return self._paused_until - now
        probe_at = self._probed_at + backoff(self.failed_rounds) if self.failed_rounds > 1 else now
        if (delay := max(self._paused_until, probe_at) - now) <= 0:
            self._probed_at = now
        return delay

    def failed(self, sent_at: float) -> None:
        if sent_at >= self._failed_at:
            self.failed_rounds += 1
            self._failed_at = time.monotonic()

    def answered(self) -> None:
        self.failed_rounds = 0
        self._allowed_by_answers += 1
        self.limit = min(self._most, self.limit + 0.5 / math.sqrt(self.limit))

    def rate_limited(self, sent_at: float, pause: float) -> None:
        """A burst of refusals lowers the limit once: only calls sent after that lower it again."""
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + pause)
        if sent_at >= self._lowered_at:
            self.limit = max(1.0, min(self.limit, self._open) * 0.7)
            self._lowered_at = now
