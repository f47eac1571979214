"""One browser for all trials. It starts on first use, and is replaced when it fails or ages."""

import asyncio
import contextlib
import os
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path

import attrs

from vrl_core import Halt, Outage
from vrl_plugins_envs.miniwob.pages import Page
from vrl_plugins_envs.miniwob.process import BrowserProcess
from vrl_plugins_envs.miniwob.tab import Start, Tab

TRIALS_PER_TAB = 500
"""The browser is replaced after this many trials a tab. Each leaves some 30 kB behind, mostly
because Playwright keeps an object for every frame that a page has had."""
_FEWEST_TABS = 2
"""Tabs take turns even when trials run one by one, so that one clears while the other plays."""
_TRIALS_PER_COLLECTION = 12
"""A tab collects garbage after this many trials, times the number of tabs that share the heap."""
_TRIALS_PER_FULL_COLLECTION = 1001
"""After this many trials in all, one tab collects garbage in full. That slows the next trials, so
it is rare, and matters only where many tabs give the browser a long life."""
_MOST_FAILED_STARTS = 3


@attrs.define(eq=False)
class _TabPool:
    """The tabs of one run of the browser."""

    process: BrowserProcess
    idle: deque[Tab] = attrs.field(factory=deque)
    tabs: int = 0
    open_trials: int = 0
    trials: int = 0
    ended_trials: int = 0

    @property
    def is_retired(self) -> bool:
        """Whether it has failed or aged, and so takes no new trial."""
        aged = self.trials >= TRIALS_PER_TAB * max(_FEWEST_TABS, self.tabs)
        return aged or bool(self.process.failure)

    @property
    def can_close(self) -> bool:
        return bool(self.process.failure) or (self.is_retired and not self.open_trials)

    @contextlib.asynccontextmanager
    async def lend(self) -> AsyncIterator[Tab]:
        self.trials += 1
        self.open_trials += 1
        try:
            tab = await self._take()
            try:
                yield tab
            finally:
                self.ended_trials += 1
                tab.clear(
                    collect_every=_TRIALS_PER_COLLECTION * self.tabs,
                    collect_in_full=self.ended_trials % _TRIALS_PER_FULL_COLLECTION == 0,
                )
                self.idle.append(tab)
        finally:
            self.open_trials -= 1

    async def _take(self) -> Tab:
        if self.idle and self.tabs >= _FEWEST_TABS:
            return self.idle.popleft()
        self.tabs += 1
        return await Tab.create(self.process)


class Browser:
    def __init__(self, program: Path) -> None:
        self._program = program
        self._pools: list[_TabPool] = []  # The last takes new trials, and the others finish theirs.
        self._starting = asyncio.Lock()
        self._failed_starts = 0

    @contextlib.asynccontextmanager
    async def open(self, page: Page, seed: int, boxes: bool) -> AsyncIterator[tuple[Tab, Start]]:
        """Lend a tab with the task started in it, along with the task's text and first page.

        A failure before the task has started gets a second try, since the browser may have died
        while it was idle.
        """
        for is_last_try in (False, True):
            pool = await self._current_pool()
            start = None
            try:
                async with pool.lend() as tab:
                    start = await tab.load(page, seed, boxes)
                    yield tab, start
                return
            except Outage:
                if start or is_last_try:
                    raise
            finally:
                await self._close_retired()

    async def close(self) -> None:
        while self._pools:
            await self._pools.pop().process.close()

    async def _close_retired(self) -> None:
        # The list is searched anew each time, since other trials change it during the wait.
        while closable := [pool for pool in self._pools if pool.can_close]:
            self._pools.remove(closable[0])
            await closable[0].process.close()

    async def _current_pool(self) -> _TabPool:
        async with self._starting:
            if not self._pools or self._pools[-1].is_retired:
                await self._close_retired()
                self._pools.append(_TabPool(await self._start()))
            return self._pools[-1]

    async def _start(self) -> BrowserProcess:
        try:
            process = await _start_with_sandbox_if_possible(self._program)
        except Outage as outage:
            self._failed_starts += 1
            if self._failed_starts < _MOST_FAILED_STARTS:
                raise
            raise Halt(
                f"{outage}\nIf it lacks libraries, run `python -m playwright install-deps "
                "chromium`. Or name another Chromium with the option `browser` or VRL_BROWSER."
            ) from None
        self._failed_starts = 0
        return process


async def _start_with_sandbox_if_possible(program: Path) -> BrowserProcess:
    """Start the browser, without its sandbox where that fails: as root, and in many containers."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    if not is_root:
        with contextlib.suppress(Outage):
            return await _start_process(program, sandbox=True)
    return await _start_process(program, sandbox=False)


async def _start_process(program: Path, *, sandbox: bool) -> BrowserProcess:
    process = BrowserProcess()
    try:
        await process.start(program, sandbox=sandbox)
    except BaseException:
        await process.close()
        raise
    return process
