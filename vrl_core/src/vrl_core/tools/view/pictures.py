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
class Film:
    frames: list[bytes] = attrs.Factory(list)
    """The state after each step, from the reset on."""
    problem: str = "The trial has no such step."
    """Why there are no more."""


class Replayer:
    """Serves any thread. Environments start on first need, and live on its own event loop."""

    def __init__(self, run: Path, study: Study | None) -> None:
        self._run, self._study = run, study
        self._films: OrderedDict[object, asyncio.Task[Film]] = OrderedDict()
        self._environments: dict[str, Environment] = {}
        self._started = contextlib.AsyncExitStack()
        self._starting, self._slots = asyncio.Lock(), asyncio.Semaphore(EPISODES_AT_ONCE)
        self._replays: set[asyncio.Task[Film]] = set()
        self._closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def picture(
        self, pair: Pair, record: EnvironmentRecord, played: TrialResult, step: int
    ) -> bytes:
        film = asyncio.run_coroutine_threadsafe(
            self._film(pair, record, played), self._loop
        ).result()
        if step >= len(film.frames):
            raise Unavailable(film.problem)
        return film.frames[step]

    def close(self) -> None:
        closing = asyncio.run_coroutine_threadsafe(self._close(), self._loop)
        with contextlib.suppress(Exception):  # Ctrl-C reaches a browser too, so it may be gone
            closing.result(CLOSING_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(1)
        if not self._thread.is_alive():
            self._loop.close()

    async def _close(self) -> None:
        self._closed = True
        if self._replays:  # a browser that is cut off while it starts could not be closed
            await asyncio.wait(self._replays, timeout=CLOSING_SECONDS / 2)
        for replay in self._replays:
            replay.cancel()
        await asyncio.gather(*self._replays, return_exceptions=True)
        await self._started.aclose()

    async def _film(self, pair: Pair, record: EnvironmentRecord, played: TrialResult) -> Film:
        story = (
            played.task,
            played.observation,
            *((s.action, s.observation) for s in played.steps),
            played.service_calls,
        )
        key = (pair.environment, pair.case, played.trial, hash(story))
        if key not in self._films:
            replay = self._films[key] = asyncio.create_task(self._replay(pair, record, played))
            self._replays.add(replay)
            replay.add_done_callback(self._replays.discard)
            if len(self._films) > KEPT_TRIALS:
                self._films.popitem(last=False)
        self._films.move_to_end(key)
        film = await self._films[key]
        if len(film.frames) <= len(played.steps):
            self._loop.call_later(RETRY_SECONDS, self._films.pop, key, None)
        return film

    async def _replay(self, pair: Pair, record: EnvironmentRecord, played: TrialResult) -> Film:
        film = Film()
        try:
            async with self._slots:
                self._require_open()
                environment = await self._environment(pair.environment, record)
                [case] = await call(environment.select, [pair.case])
                async with reopen(environment, case, played, STEP_SECONDS) as episode:
                    await self._shoot(episode, played, film)
        except Unavailable as error:
            film.problem = str(error)
        except (Exception, EnvironmentFault) as error:
            film.problem = f"The trial could not be replayed: {error}"
        return film

    async def _shoot(self, episode: MeteredEpisode, played: TrialResult, film: Film) -> None:
        """A frame is kept only while the replay agrees with the record."""

        async def keep(agrees: bool) -> None:
            self._require_open()
            if not (frame := await episode.picture()):
                raise Unavailable("This environment makes no pictures.")
            if not agrees:
                raise Unavailable(
                    "The replay differs from the record, so its pictures stop where they would "
                    "mislead. The environment may have changed: see `vrl verify`."
                )
            film.frames.append(frame)

        same_state = played.start_fingerprint in ("", episode.start_fingerprint)
        same_view = (episode.task, episode.observation) == (played.task, played.observation)
        await keep(same_state and same_view)
        for step in played.steps:
            if step.sent:
                await keep(shows_the_same(step, await send_again(episode, step)))
            else:
                film.frames.append(film.frames[-1])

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
