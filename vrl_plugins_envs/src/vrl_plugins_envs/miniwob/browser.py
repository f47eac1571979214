"""One browser for all trials. It starts when first needed, and is replaced when it fails."""

import asyncio
import contextlib
import os
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from vrl_core import Halt, Outage
from vrl_plugins_envs.miniwob import devtools
from vrl_plugins_envs.miniwob.devtools import DevTools
from vrl_plugins_envs.miniwob.pages import Page
from vrl_plugins_envs.miniwob.tab import Tab

_MOST_FAILED_STARTS = 3
_FLAGS = (
    f"--renderer-process-limit={max(2, min(os.cpu_count() or 2, 8))}",
    # The same page on every machine.
    "--lang=en-US",
    "--disable-gpu",
    "--disable-smooth-scrolling",
    "--disable-field-trial-config",
    "--hide-scrollbars",
    "--force-color-profile=srgb",
    # Every tab runs at full speed.
    "--allow-pre-commit-input",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--disable-dev-shm-usage",
    # No calls home, and nothing of the user's.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
)


class Browser:
    def __init__(self, program: Path) -> None:
        self._program = program
        self._devtools: DevTools | None = None
        self._idle: deque[Tab] = deque()
        self._tabs = 0
        self._starting = asyncio.Lock()
        self._failed_starts = 0

    @contextlib.asynccontextmanager
    async def open(self, page: Page, seed: int, boxes: bool) -> AsyncIterator[tuple[Tab, Any]]:
        """A tab of its own with the task started, and the task's first state."""
        for last_try in (False, True):  # a browser that died while idle has cost nobody anything
            running = await self._running()
            tab = first = None
            try:
                tab = await self._take(running)
                first = await tab.load(page, seed, boxes)
                yield tab, first
                return
            except Outage:
                if first or last_try:
                    raise
            finally:
                if running.failure:
                    await running.close()
                elif tab:
                    tab.clear()
                    self._idle.append(tab)

    async def close(self) -> None:
        running, self._devtools = self._devtools, None
        self._idle.clear()
        self._tabs = 0
        if running:
            await running.close()

    async def _take(self, running: DevTools) -> Tab:
        """Two tabs take turns even in a plain loop, so that one clears while the other plays."""
        if self._idle and self._tabs >= 2:
            return self._idle.popleft()
        self._tabs += 1
        return await Tab.create(running)

    async def _running(self) -> DevTools:
        async with self._starting:
            if not self._devtools or self._devtools.failure:
                await self.close()
                self._devtools = await self._start()
            return self._devtools

    async def _start(self) -> DevTools:
        """In its sandbox if it can have one, which root and many containers cannot."""
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        for sandbox in (False,) if root else (True, False):
            async with contextlib.AsyncExitStack() as unless_started:
                started = devtools.Connection()
                unless_started.push_async_callback(started.close)
                try:
                    await started.launch(self._program, _FLAGS, sandbox=sandbox)
                except Outage as error:
                    outage = error
                    continue
                unless_started.pop_all()
                self._failed_starts = 0
                return started
        self._failed_starts += 1
        if self._failed_starts < _MOST_FAILED_STARTS:
            raise outage
        raise Halt(
            f"{outage}\nIf it lacks libraries, run `python -m playwright install-deps chromium`. "
            "Or name another Chromium with the option `browser` or VRL_BROWSER."
        )
