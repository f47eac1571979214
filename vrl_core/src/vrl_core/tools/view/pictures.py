"""Pictures of a trial that stored none, made by sending its actions again."""

import asyncio
import contextlib
import threading
from collections import OrderedDict
from pathlib import Path

import attrs

from vrl_core.contract.services import MeteredEpisode
from vrl_core.contract.specs import Environment
from vrl_core.protocol.faults import EnvironmentFault
from vrl_core.protocol.records import TrialResult
from vrl_core.protocol.threads import call
from vrl_core.runtime.play.replays import reopen, send_again, shows_the_same
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.resume.recorded import recorded_environment
from vrl_core.runtime.store.records import EnvironmentRecord, Pair
from vrl_core.runtime.study.study import Study
from vrl_core.tools.view.guidance import installed_as
from vrl_core.tools.view.queries import Unavailable

KEPT_TRIALS = 64
EPISODES_AT_ONCE = 2
STEP_SECONDS = 60
CLOSING_SECONDS = 10
RETRY_SECONDS = 5
"""How long a failed replay is remembered, so that each step of a trial does not try again."""


def may_have_pictures(record: EnvironmentRecord) -> bool:
    """Tell, without starting an environment, whether a replay is worth offering.

    Each of vrl's own environments that can draw can also show its pictures to the Actor. Of any
    other, only an episode can tell.
    """
    plugin = installed_as("environment", record.plugin)
    if plugin is None or not is_vrls_own(plugin.cls.__module__.partition(".")[0]):
        return True
    return plugin.cls.shows_pictures is not Environment.shows_pictures


@attrs.define
class _Replay:
    """The pictures of one trial, as far as its replay got."""

    frames: list[bytes] = attrs.Factory(list)
    """The state after each step, from the reset on."""
    problem: str = "The trial has no such step."
    """Why there are no more."""


class Replayer:
    """Replays trials for pictures, and keeps the latest. Any thread may call it.

    An environment starts when it is first needed, on the replayer's own event loop.
    """

    def __init__(self, run: Path, study: Study | None) -> None:
        self._run, self._study = run, study
        self._kept: OrderedDict[object, asyncio.Task[_Replay]] = OrderedDict()
        self._environments: dict[str, Environment] = {}
        self._started = contextlib.AsyncExitStack()
        self._starting, self._slots = asyncio.Lock(), asyncio.Semaphore(EPISODES_AT_ONCE)
        self._running: set[asyncio.Task[_Replay]] = set()
        self._closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def picture(
        self, pair: Pair, record: EnvironmentRecord, played: TrialResult, step: int
    ) -> bytes:
        replay = asyncio.run_coroutine_threadsafe(
            self._kept_replay(pair, record, played), self._loop
        ).result()
        if step >= len(replay.frames):
            raise Unavailable(replay.problem)
        return replay.frames[step]

    def close(self) -> None:
        closing = asyncio.run_coroutine_threadsafe(self._close(), self._loop)
        with contextlib.suppress(Exception):  # Ctrl-C reaches a browser too, which may be gone.
            closing.result(CLOSING_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(1)
        if not self._thread.is_alive():
            self._loop.close()

    async def _close(self) -> None:
        self._closed = True
        if self._running:  # A browser that is cut off while it starts could not be closed.
            await asyncio.wait(self._running, timeout=CLOSING_SECONDS / 2)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._started.aclose()

    async def _kept_replay(
        self, pair: Pair, record: EnvironmentRecord, played: TrialResult
    ) -> _Replay:
        # Conditions that took the same steps share one replay.
        content = (
            played.task,
            played.observation,
            *((step.action, step.observation) for step in played.steps),
            played.service_calls,
        )
        key = (pair.environment, pair.case, played.trial, hash(content))
        if key not in self._kept:
            task = self._kept[key] = asyncio.create_task(self._make_replay(pair, record, played))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
            if len(self._kept) > KEPT_TRIALS:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        replay = await self._kept[key]
        if len(replay.frames) <= len(played.steps):
            self._loop.call_later(RETRY_SECONDS, self._kept.pop, key, None)
        return replay

    async def _make_replay(
        self, pair: Pair, record: EnvironmentRecord, played: TrialResult
    ) -> _Replay:
        replay = _Replay()
        try:
            async with self._slots:
                self._require_open()
                environment = await self._environment(pair.environment, record)
                [case] = await call(environment.select, [pair.case])
                async with reopen(environment, case, played, STEP_SECONDS) as episode:
                    await self._take_pictures(episode, played, replay)
        except Unavailable as error:
            replay.problem = str(error)
        except (Exception, EnvironmentFault) as error:
            replay.problem = f"The trial could not be replayed: {error}"
        return replay

    async def _take_pictures(
        self, episode: MeteredEpisode, played: TrialResult, replay: _Replay
    ) -> None:
        """Send the trial's actions again, and keep pictures for as long as the record agrees."""

        async def keep(agrees: bool) -> None:
            self._require_open()
            if not (frame := await episode.picture()):
                raise Unavailable("This environment makes no pictures.")
            if not agrees:
                raise Unavailable(
                    "The replay differs from the record, so its pictures stop where they would "
                    "mislead. The environment may have changed: see `vrl verify`."
                )
            replay.frames.append(frame)

        same_state = played.start_fingerprint in ("", episode.start_fingerprint)
        same_view = (episode.task, episode.observation) == (played.task, played.observation)
        await keep(same_state and same_view)
        for step in played.steps:
            if step.sent:
                await keep(shows_the_same(step, await send_again(episode, step)))
            else:
                replay.frames.append(replay.frames[-1])

    async def _environment(self, label: str, record: EnvironmentRecord) -> Environment:
        key = short_digest([label, record.given])
        async with self._starting:
            if key not in self._environments:
                starting = recorded_environment(self._run, label, record, self._study)
                self._environments[key] = await self._started.enter_async_context(starting)
        return self._environments[key]

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("The viewer has stopped.")
