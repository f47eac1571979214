"""Plays one trial: opens its episode and its journal, and hands both to the protocol."""

import random
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

import attrs

from vrl_core.protocol.records import Briefing, TrialResult
from vrl_core.protocol.trial import LiveTrial
from vrl_core.runtime.calls.caller import Caller
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.journal import Journal, Origin
from vrl_core.runtime.play import retrying
from vrl_core.runtime.play.episode_pool import EpisodePool
from vrl_core.runtime.store.records import Phase, Place
from vrl_core.runtime.study.arms import ArmPlan
from vrl_core.runtime.study.keys import Limits
from vrl_core.runtime.study.manifest import Entry

T = TypeVar("T")


@attrs.frozen
class PlannedPair:
    """An entry of the manifest, with its row in the store."""

    entry: Entry
    id: int
    rank: int
    """This is its place in the order of work, from 0."""
    study_seed: int

    @property
    def seed(self) -> str:
        """Seeds the plugins' random streams, which are the same in every condition."""
        return f"{self.study_seed}/{self.entry.case.id}/{self.entry.repeat}"


@attrs.frozen
class FinishedTrial:
    """A trial that has just been played to its end."""

    result: TrialResult
    images: Mapping[int, bytes]
    seconds: float
    calls: int
    unused_rows: Sequence[int]
    """These calls were answered in an earlier start of the trial, and are no part of this one."""


@attrs.frozen
class Player:
    """Holds what it takes to play a trial: the episodes, the models and the limits."""

    pools: Mapping[str, EpisodePool]
    callers: Mapping[str, Caller]
    control: Control
    limits: Limits
    embedder: Caller | None = None

    async def play(
        self, pair: PlannedPair, plan: ArmPlan, number: int, briefing: Briefing, *, finished: bool
    ) -> FinishedTrial:
        """Play a trial, and start it again after a fault. A `finished` one makes no new call."""

        async def attempt() -> FinishedTrial:
            pool = self.pools[pair.entry.environment]
            async with pool.episode(pair.entry.case, number, plan.code.environment) as episode:
                began = time.monotonic()
                journal = self.journal(
                    pair, plan, number, "play", finished=finished, guidance=briefing.guidance
                )
                place = Place(pair.id, plan.name, number, "play")
                episode.journal = services = pool.services.journal(place, finished=finished)
                async with journal.open() as channel:
                    trial = LiveTrial(
                        pool.environment,
                        episode,
                        channel,
                        plan.budget,
                        briefing.guidance,
                        random.Random(f"{pair.seed}/{number}/actor"),
                        self.limits.plugin_deadline,
                        recalled=briefing.recalled,
                    )
                    result, images = await trial.run(plan.condition.actor.make(), number)
            result = attrs.evolve(result, service_calls=tuple(services.made))
            seconds = time.monotonic() - began
            return FinishedTrial(result, images, seconds, journal.calls, journal.unused_rows())

        return await self.with_retries(attempt, pair, plan)

    def journal(
        self,
        pair: PlannedPair,
        plan: ArmPlan,
        number: int,
        phase: Phase,
        *,
        finished: bool,
        guidance: str = "",
    ) -> Journal:
        entry = pair.entry
        caller = self.callers[entry.model] if phase == "play" else self.writer(pair, plan)
        seed = f"{pair.seed}/{entry.environment}/{entry.model}"
        place = Place(pair.id, plan.name, number, phase)
        case, label = entry.case.id, plan.condition.label
        origin = Origin(place, entry.environment, case, label, seed, pair.rank, len(guidance))
        return Journal(caller, origin, finished=finished, embedder=self.embedder)

    def writer(self, pair: PlannedPair, plan: ArmPlan) -> Caller:
        """Return the caller of the model that an arm's update or memory uses."""
        return self.callers[plan.condition.writer or pair.entry.model]

    async def with_retries(
        self, work: Callable[[], Awaitable[T]], pair: PlannedPair, plan: ArmPlan
    ) -> T:
        """Return what `work()` gives, and start it again after a plugin's fault."""
        environment, condition = pair.entry.environment, plan.condition.label
        backoff = self.limits.backoff_seconds
        return await retrying.with_retries(work, environment, condition, self.control, backoff)

    async def while_progressing(
        self,
        work: Callable[[], Awaitable[T]],
        pair: PlannedPair,
        plan: ArmPlan,
        progress: Callable[[], int],
    ) -> T:
        """Work like `with_retries`, but allow further attempts whenever `progress()` has risen."""
        while True:
            before = progress()
            try:
                return await self.with_retries(work, pair, plan)
            except retrying.GaveUp:
                if progress() == before:
                    raise
