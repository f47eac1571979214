"""Plays an asynchronous environment from plain code, even under a notebook's running loop."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import Coroutine, Mapping
from typing import Any

import attrs
from gymnasium.error import ResetNeeded

from vrl_core import (
    Case,
    ConfigError,
    Environment,
    Episode,
    Halt,
    MemoryArchive,
    Retries,
    Step,
    StepResult,
)

LONGEST_PAUSE = 60.0
"""An outage that asks for a longer wait than this is left to the caller."""


def _is_transient(fault: BaseException, failures: int) -> bool:
    return isinstance(fault, Exception) and not isinstance(fault, ConfigError | Halt | ResetNeeded)


RETRIES = Retries(attempts=4, seconds=LONGEST_PAUSE, may_pass=_is_transient)


@attrs.frozen
class View:
    """What there is to see after a reset or a step."""

    result: StepResult
    actions: list[str]
    picture: bytes | None


class Player:
    """Plays one episode at a time, on an event loop in a thread of its own.

    After a fault or an interrupt, the episode is opened again and its actions are replayed.
    """

    def __init__(self, environment: Environment, *, in_memory: bool) -> None:
        self._environment = environment
        self._shows_pictures = environment.shows_pictures
        self._in_memory = in_memory
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread = threading.Thread(target=self._run_loop, name="vrl environment", daemon=True)
        self._started = False
        self._open_episode = contextlib.AsyncExitStack()
        self._episode: Episode | None = None
        self._history: list[Step] = []
        self._first_observation: str | None = None
        self._closing_error: Exception | None = None
        self._case, self._trial = Case(""), 1
        self.task = ""

    def begin(self, case: Case, trial: int) -> View:
        self._case, self._trial = case, trial
        self._episode = None
        self._first_observation = None
        self._history = []
        return self.act(None)

    def act(self, action: str | None) -> View:
        """Take a step or, with no action, look at the start."""
        view = RETRIES.run_blocking(lambda: self._attempt(action))
        if action is not None:
            self._history.append(Step(action, view.result.observation))
        return view

    def _attempt(self, action: str | None) -> View:
        # Only a step that ends well puts the episode back: otherwise its state is unknown.
        episode, self._episode = self._episode, None
        run = _without_loop if self._in_memory and episode else self._on_loop
        self._episode, view = run(self._advance(episode, action))
        return view

    def close(self) -> None:
        if self._loop and self._thread.is_alive():  # In a forked child it is not alive.
            self._loop.call_soon_threadsafe(self._loop.stop)
            if threading.current_thread() is not self._thread:  # A finalizer may run on it.
                self._thread.join()
            if self._closing_error:
                raise self._closing_error

    async def _advance(self, episode: Episode | None, action: str | None) -> tuple[Episode, View]:
        episode = episode or await self._reopen()
        result = StepResult(episode.observation) if action is None else await episode.step(action)
        offered = await episode.actions() or ()
        actions = list(offered.values() if isinstance(offered, Mapping) else offered)
        picture = await episode.picture() if self._shows_pictures else None
        return episode, View(result, actions, picture)

    async def _reopen(self) -> Episode:
        """Open the episode, and bring it to where it was by sending its actions again."""
        if not self._started:
            await self._environment.start(MemoryArchive())
            self._started = True
        await self._open_episode.aclose()
        episode = await self._open_episode.enter_async_context(
            self._environment.open(self._case, self._trial)
        )
        if self._first_observation is None:
            self.task, self._first_observation = episode.task, episode.observation
        if not await self._replays_equally(episode):
            raise ResetNeeded("The episode met a fault, and its replay differs. Call reset().")
        return episode

    async def _replays_equally(self, episode: Episode) -> bool:
        if episode.observation != self._first_observation:
            return False
        for step in self._history:
            result = await episode.step(step.action)
            if result.observation != step.observation:
                return False
        return True

    def _on_loop(self, work: Coroutine[Any, Any, tuple[Episode, View]]) -> tuple[Episode, View]:
        """Run a coroutine on the player's event loop, starting that if need be, and wait for it."""
        if self._loop is None:
            if sys.platform == "win32":  # Jupyter's default loop there cannot start a browser.
                self._loop = asyncio.ProactorEventLoop()
            else:
                self._loop = asyncio.new_event_loop()
            self._thread.start()
        elif not self._thread.is_alive():
            work.close()
            raise RuntimeError("This environment was in use before a fork. Make it in the child.")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def _run_loop(self) -> None:
        loop = self._loop
        assert loop is not None
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            loop.run_forever()
            try:
                runner.run(self._release())
            except Exception as error:
                self._closing_error = error

    async def _release(self) -> None:
        try:
            await self._open_episode.aclose()
        finally:
            await self._environment.close()


def _without_loop(work: Coroutine[Any, Any, tuple[Episode, View]]) -> tuple[Episode, View]:
    """Run a coroutine that never waits on this thread, which saves two thread switches."""
    try:
        work.send(None)
    except StopIteration as finished:
        outcome: tuple[Episode, View] = finished.value
        return outcome
    work.close()
    raise RuntimeError("This benchmark's steps wait for something. Pass in_memory=False.")
