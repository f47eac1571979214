"""Whether the study may go on, and what it is waiting for."""

import asyncio
import contextlib
import random
from collections import Counter
from collections.abc import Iterable

from vrl_core.protocol.faults import Interrupted

LONGEST_BACKOFF = 60.0


class Stopped(Interrupted):
    """The study as a whole is stopping."""


class Control:
    def __init__(self, backoff_seconds: float, secrets: Iterable[str] = ()) -> None:
        self.reason: str | None = None
        self.bad_input = False
        self.waiting: Counter[str] = Counter()
        self._backoff = backoff_seconds
        self._secrets = sorted(set(secrets), key=len, reverse=True)
        self._stopping = asyncio.Event()
        self._jitter = random.Random()

    def stop(self, reason: str, *, bad_input: bool = False) -> Stopped:
        """Let calls in flight land, and start no others."""
        self.bad_input |= bad_input and not self.reason
        self.reason = self.reason or self.blanked(reason)
        self._stopping.set()
        return Stopped(self.reason)

    def check(self) -> None:
        if self.reason:
            raise Stopped(self.reason)

    def blanked(self, text: str, shortest: int = 4) -> str:
        """`text` without any key. A placeholder key can be so short that it is an ordinary word."""
        for secret in self._secrets:
            if len(secret) >= shortest:
                text = text.replace(secret, "[key]")
        return text

    def longest_backoff(self, failures: int) -> float:
        return min(LONGEST_BACKOFF, self._backoff * 2.0 ** min(failures - 1, 30))

    def backoff(self, failures: int, retry_after: float | None) -> float:
        """Seconds to wait: what the server asked for, plus a jittered share that doubles."""
        ceiling = self.longest_backoff(failures)
        return (retry_after or 0) + self._jitter.uniform(ceiling / 2, ceiling)

    async def wait(self, seconds: float, why: str) -> None:
        self.waiting[why] += 1
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._stopping.wait()
        finally:
            self.waiting -= Counter([why])
        self.check()
