"""Replays stored replies in their original order, so that a plugin does the same again."""

import asyncio
from collections.abc import Iterable

from vrl_core.runtime.store.calls import StoredReply

PATIENCE_SECONDS = 0.2
"""How long a reply waits for the one that came before it, which may never be asked for again."""


class ReplyOrder:
    def __init__(self, replies: Iterable[StoredReply], closed: asyncio.Future[None]) -> None:
        """`closed` is done once the plugin's method has returned."""
        self._closed = closed
        received = [reply for reply in replies if reply.abandoned_after is None]
        rows = [reply.row for reply in sorted(received, key=lambda reply: reply.arrival)]
        self._before = dict(zip(rows[1:], rows, strict=False))
        self._handed_over = {row: closed.get_loop().create_future() for row in rows}

    async def wait_for_turn(self, reply: StoredReply) -> None:
        """Wait until the reply that originally came before this one has been handed over."""
        if reply.abandoned_after is not None:
            # The plugin should give up on it again. If it no longer does, it gets the reply.
            await asyncio.wait([self._closed], timeout=2 * reply.abandoned_after + 1)
            return
        try:
            await asyncio.sleep(0)  # Calls that overlapped then also overlap now.
            earlier = self._handed_over.get(self._before.get(reply.row, 0))
            if earlier and not earlier.done():
                await asyncio.wait([earlier], timeout=PATIENCE_SECONDS)
                await asyncio.sleep(0.001)  # The plugin acts on that reply before it gets this one.
        finally:
            if not self._handed_over[reply.row].done():
                self._handed_over[reply.row].set_result(None)
