"""The conditions on one pair, played live or served from the store."""

import asyncio
import itertools
import random
import time
from collections.abc import Mapping

import attrs

from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.specs import Environment
from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.loop import first_success
from vrl_core.protocol.metered import Metered
from vrl_core.protocol.records import Briefing, Budget, TrialResult
from vrl_core.protocol.threads import PluginThread
from vrl_core.protocol.trial import LiveTrial
from vrl_core.runtime.calls.endpoint import Endpoint, Traffic
from vrl_core.runtime.calls.journal import Diverged, Journal
from vrl_core.runtime.plugins.episodes import EnvironmentFault, open_episode
from vrl_core.runtime.store.records import TrialRecord
from vrl_core.runtime.store.writer import Place
from vrl_core.runtime.study.prepared import Entry, Prepared
from vrl_core.runtime.study.study import Condition

OUTAGES_PER_TRIAL = 8
CRASHES_PER_TRIAL = 3


class Unrecorded(Interrupted):
    """A replay has reached the end of what is stored."""


@attrs.frozen
class Workplace:
    """All that the pairs of a session share."""

    prepared: Prepared
    traffic: Traffic
    endpoints: Mapping[str, Endpoint]
    environments: Mapping[str, Environment]
    episode_slots: Mapping[str, asyncio.Semaphore]
    codes: Mapping[tuple[str, str], tuple[str, str]]


@attrs.define
class PairWork:
    workplace: Workplace
    entry: Entry
    id: int
    rank: int
    replayed: frozenset[str] | None = None
    """If given, nothing new is played, and these arms' stored trials are played again."""
    _firsts: dict[str, asyncio.Task[TrialResult]] = attrs.Factory(dict)
    _arms: dict[str, asyncio.Task[int | None]] = attrs.Factory(dict)

    def outcome(self, label: str) -> asyncio.Task[int | None]:
        if label not in self._arms:
            arm = StoredArm(self, self.workplace.prepared.study.conditions[label])
            self._arms[label] = asyncio.create_task(first_success(arm))
        return self._arms[label]

    def first_arm(self, label: str) -> str:
        return self.workplace.prepared.record.conditions[label].first[self.entry.environment]

    def budget(self, label: str) -> Budget:
        return self.workplace.prepared.record.conditions[label].budgets[self.entry.environment]

    def first_trial(self, condition: Condition) -> asyncio.Task[TrialResult]:
        if (arm := self.first_arm(condition.label)) not in self._firsts:
            self._firsts[arm] = asyncio.create_task(self.trial(condition, arm, 1, Briefing(), 0))
        return self._firsts[arm]

    def spent(self, label: str, measure: str, through: int) -> float:
        store, arms = self.workplace.traffic.store, (self.first_arm(label), label)
        return sum(store.spent(self.id, arm, measure, through) for arm in arms)

    @property
    def seed(self) -> str:
        return f"{self.workplace.prepared.study.keys.seed}/{self.entry.case.id}/{self.entry.repeat}"

    def journal(self, model: str, arm: str, trial: int, phase: str, finished: bool) -> Journal:
        place, endpoint = Place(self.id, arm, trial, phase), self.workplace.endpoints[model]
        seed = f"{self.seed}/{self.entry.environment}/{self.entry.model}"
        return Journal(endpoint, place, seed, self.rank, finished=finished)

    async def trial(
        self, condition: Condition, arm: str, number: int, briefing: Briefing, memory_calls: int
    ) -> TrialResult:
        store, control = self.workplace.traffic.store, self.workplace.traffic.control
        stored = store.trial(self.id, arm, number)
        if stored is None:
            if self.replayed is not None:
                raise Unrecorded
            played, images, seconds, calls = await self._outlast_faults(
                condition, arm, number, briefing.guidance, finished=False
            )
            if played.error or briefing.error:
                played = attrs.evolve(played, error=control.blanked(played.error or "") or None)
                briefing = attrs.evolve(
                    briefing, error=control.blanked(briefing.error or "") or None
                )
            record = TrialRecord(briefing, played, seconds, memory_calls, calls)
            store.save_trial(
                self.id, arm, record, images, self.workplace.codes[self.entry.environment, arm]
            )
            return played
        if briefing.guidance != stored.briefing.guidance:
            raise Diverged(
                f"the guidance for trial {number} differs: "
                + first_difference(stored.briefing.guidance, briefing.guidance)
            )
        if memory_calls != stored.memory_calls:
            raise Diverged(f"it makes fewer calls before trial {number} than were recorded")
        if arm in (self.replayed or ()):
            played, _, _, calls = await self._outlast_faults(
                condition, arm, number, briefing.guidance, finished=True
            )
            same = attrs.evolve(played, error=stored.played.error) == stored.played
            if not same or calls != stored.play_calls:
                raise Diverged(f"trial {number} plays out differently")
        return stored.played

    async def _outlast_faults(
        self, condition: Condition, arm: str, number: int, guidance: str, finished: bool
    ) -> tuple[TrialResult, Mapping[int, bytes], float, int]:
        """After a fault the trial starts again, and the journal gives back the replies so far."""
        control, label = self.workplace.traffic.control, self.entry.environment
        for failures in itertools.count(1):
            try:
                async with self.workplace.episode_slots[label]:
                    control.check()
                    began = time.monotonic()
                    journal = self.journal(self.entry.model, arm, number, "play", finished)
                    played, images = await self._play(condition, arm, number, guidance, journal)
                    return played, images, time.monotonic() - began, journal.calls
            except EnvironmentFault as fault:
                why, cause = f"environments.{label}: {fault}", fault.cause
                if isinstance(cause, Halt | ConfigError):
                    raise control.stop(why, bad_input=isinstance(cause, ConfigError)) from None
                outage = isinstance(cause, Outage)
                if failures >= (OUTAGES_PER_TRIAL if outage else CRASHES_PER_TRIAL):
                    raise Interrupted(f"gave up after {failures} attempts: {why}") from None
                delay = control.backoff(failures, getattr(cause, "retry_after", None))
                await control.wait(delay, f"{label}: {cause}"[:120])
        raise AssertionError

    async def _play(
        self, condition: Condition, arm: str, number: int, guidance: str, journal: Journal
    ) -> tuple[TrialResult, Mapping[int, bytes]]:
        place, entry = self.workplace, self.entry
        environment, seconds = (
            place.environments[entry.environment],
            place.traffic.limits.step_seconds,
        )
        budget = self.budget(condition.label)
        code = place.codes[entry.environment, arm][0].partition("/")[0]
        async with open_episode(environment, entry.case, number, seconds) as episode:
            start = f"{episode.task}\0{episode.observation}"
            if not place.traffic.store.same_start(
                entry.environment, entry.case.id, number, code, start
            ):
                raise Interrupted(
                    f"environments.{entry.environment}: start mismatch: a trial's first "
                    "observation differs from the one recorded. See `vrl check environment`."
                )
            rng = random.Random(f"{self.seed}/{number}/actor")
            trial = LiveTrial(environment, episode, journal.model("actor"), budget, guidance, rng)
            return await trial.run(condition.actor.make(), number)


@attrs.define
class StoredArm:
    """The protocol's `Arm`."""

    pair: PairWork
    condition: Condition
    _memory: Journal = attrs.field(init=False)

    async def first_trial(self) -> TrialResult:
        return await self.pair.first_trial(self.condition)

    def fresh_adviser(self, first: TrialResult, lane: PluginThread) -> Adviser:
        prepared, entry = self.pair.workplace.prepared, self.pair.entry
        environment = prepared.environments[entry.environment]
        budget = self.pair.budget(self.condition.label)
        return Adviser(
            self.condition.update.make(),
            self.condition.scheduler.make(),
            task=environment.describe(entry.case) or first.task,
            rules=budget.stated_after(environment.rules),
            seed=self.pair.seed,
            lane=lane,
        )

    async def trials_left(self, trial: int) -> int:
        condition, pair = self.condition, self.pair
        if trial <= condition.trials:
            return condition.trials - trial + 1
        if not condition.keys.match or trial > condition.most_trials:
            return 0
        matched = pair.workplace.prepared.study.conditions[condition.keys.match]
        await pair.outcome(matched.label)
        measure = condition.keys.match_on
        goal = pair.spent(matched.label, measure, matched.trials)
        return int(pair.spent(condition.label, measure, trial - 1) < goal)

    def writer(self, trial: int) -> Metered:
        pair, label = self.pair, self.condition.label
        finished = pair.workplace.traffic.store.has_trial(pair.id, label, trial)
        if not finished and pair.replayed is not None:
            raise Unrecorded
        model = self.condition.writer or pair.entry.model
        self._memory = pair.journal(model, label, trial, "memory", finished)
        return self._memory.model("writer")

    async def play(self, trial: int, briefing: Briefing) -> TrialResult:
        label = self.condition.label
        return await self.pair.trial(self.condition, label, trial, briefing, self._memory.calls)


def first_difference(was: str, now: str) -> str:
    same = sum(1 for _ in itertools.takewhile(lambda p: p[0] == p[1], zip(was, now, strict=False)))
    window = slice(max(0, same - 20), same + 60)
    return f"was {was[window]!r}, now {now[window]!r}"
