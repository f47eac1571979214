"""Whether the study may go on, and what it is waiting for."""

import asyncio
import contextlib
from collections import Counter

from vrl_core.protocol.faults import Stopped
from vrl_core.runtime.plugins.secrets import Secrets


class Control:
    """Any part of a session stops the study through this, and waits on it between retries."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self.reason: str | None = None
        self.bad_input = False
        self.waiting: Counter[str] = Counter()
        self._stopping = asyncio.Event()

    def stop(self, reason: str, *, bad_input: bool = False) -> Stopped:
        """Let calls in flight finish, and start no others. Only the first reason is kept."""
        if not self.reason:
            self.reason, self.bad_input = self.secrets.redact(reason), bad_input
        self._stopping.set()
        return Stopped(self.reason)

    def check(self) -> None:
        """Raise `Stopped` if the study is stopping."""
        if self.reason:
            raise Stopped(self.reason)

    async def wait(self, seconds: float, why: str) -> None:
        """Sleep, with `why` on the progress display. Raise as soon as the study stops."""
        why = self.secrets.redact(why)[:120]
        self.waiting[why] += 1
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._stopping.wait()
        finally:
            self.waiting -= Counter([why])
        self.check()
