"""Text that an environment fetches from outside, kept so that every trial sees the same."""

import asyncio
from collections.abc import Awaitable, Callable


class MemoryArchive:
    """An archive that lasts as long as the object. A run's own archive also lasts on disk."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._fetching: dict[str, asyncio.Lock] = {}

    def load(self, key: str) -> str | None:
        return self._texts.get(key)

    def save(self, key: str, text: str) -> None:
        self._texts[key] = text

    async def keep(self, key: str, fetch: Callable[[], Awaitable[str]]) -> str:
        """Return the text that is saved under `key`. If there is none, fetch and save it once."""
        if (text := self.load(key)) is not None:
            return text
        async with self._fetching.setdefault(key, asyncio.Lock()):
            if (text := self.load(key)) is None:
                text = await fetch()
                self.save(key, text)
                del self._fetching[key]
            return text
