"""Bounds how many calls or episodes are open at once, counting those that have timed out."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from vrl_core.protocol.threads import PluginThread


class Slots:
    """A semaphore whose slots each come with a thread for a plugin's plain `def` methods.

    A plain `def` cannot be cancelled, so its slot stays taken until it has returned. If such calls
    hold every slot for `patience` seconds, `on_jam` is called and they are given up.
    """

    def __init__(self, count: int, patience: float, on_jam: Callable[[], object]) -> None:
        self._count, self._patience, self._on_jam = count, patience, on_jam
        self._free = asyncio.Semaphore(count)
        self._stuck: set[PluginThread] = set()
        self._jam: asyncio.TimerHandle | None = None

    @contextlib.asynccontextmanager
    async def hold(self) -> AsyncIterator[PluginThread]:
        """Wait for a slot, and give the thread on which any plain `def` has to run in it."""
        await self._free.acquire()
        thread = PluginThread()
        try:
            yield thread
        finally:
            thread.close()
            if thread.unfinished:
                self._keep_for(thread)
            else:
                self._free.release()

    def _keep_for(self, thread: PluginThread) -> None:
        self._stuck.add(thread)
        thread.when_idle(lambda _: self._release(thread))
        if len(self._stuck) == self._count:
            self._jam = asyncio.get_running_loop().call_later(self._patience, self._give_up)

    def _release(self, thread: PluginThread) -> None:
        if thread in self._stuck:
            self._stuck.remove(thread)
            self._free.release()
        if self._jam:
            self._jam.cancel()

    def _give_up(self) -> None:
        self._on_jam()
        for thread in list(self._stuck):
            self._release(thread)
