"""One browser for all trials. It starts on first use, and is replaced when it fails or ages."""

import asyncio
import contextlib
import os
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import attrs

from vrl_core import Halt, Outage
from vrl_plugins_envs.miniwob import devtools
from vrl_plugins_envs.miniwob.devtools import DevTools
from vrl_plugins_envs.miniwob.pages import Page
from vrl_plugins_envs.miniwob.tab import Tab

TRIALS_PER_TAB = 500
"""Each trial leaves some 20 kB behind in the browser, so it is replaced now and then."""
_MOST_FAILED_STARTS = 3
_FLAGS = (
    f"--renderer-process-limit={max(2, min(os.cpu_count() or 2, 8))}",
    "--js-flags=--expose-gc --heap-growing-percent=60",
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


@attrs.define(eq=False)
class _Instance:
    """One run of the browser, and its tabs."""

    devtools: DevTools
    idle: deque[Tab] = attrs.field(factory=deque)
    tabs: int = 0
    lent: int = 0
    trials: int = 0

    @property
    def spent(self) -> bool:
        return bool(self.devtools.failure) or self.trials >= TRIALS_PER_TAB * max(2, self.tabs)

    async def take(self) -> Tab:
        """Two tabs take turns even in a plain loop, so that one clears while the other plays."""
        self.trials += 1
        if self.idle and self.tabs >= 2:
            return self.idle.popleft()
        self.tabs += 1
        return await Tab.create(self.devtools)


class Browser:
    def __init__(self, program: Path) -> None:
        self._program = program
        self._instances: list[_Instance] = []  # the last is in use; others finish their trials
        self._starting = asyncio.Lock()
        self._failed_starts = 0

    @contextlib.asynccontextmanager
    async def open(self, page: Page, seed: int, boxes: bool) -> AsyncIterator[tuple[Tab, Any]]:
        """A tab of its own with the task started, and the task's first state."""
        for last_try in (False, True):  # a browser that died while idle has cost nobody anything
            instance = await self._current()
            instance.lent += 1
            tab = first = None
            try:
                tab = await instance.take()
                first = await tab.load(page, seed, boxes)
                yield tab, first
                return
            except Outage:
                if first or last_try:
                    raise
            finally:
                instance.lent -= 1
                if tab:
                    tab.clear(collect_every=12 * instance.tabs)  # more tabs, slower collection
                    instance.idle.append(tab)
                await self._close_spent()

    async def close(self) -> None:
        while self._instances:
            await self._instances.pop().devtools.close()

    async def _close_spent(self) -> None:
        for each in list(self._instances):
            if each in self._instances and each.spent and (each.devtools.failure or not each.lent):
                self._instances.remove(each)
                await each.devtools.close()

    async def _current(self) -> _Instance:
        async with self._starting:
            if not self._instances or self._instances[-1].spent:
                await self._close_spent()
                self._instances.append(_Instance(await self._start()))
            return self._instances[-1]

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
