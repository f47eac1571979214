"""Plays one stream: a condition's memory on one repeat of one setting.

A resume takes the same way. A fresh memory is asked and taught again, on stored trials and stored
replies, so it needs no persistence.
"""

import asyncio
import functools
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import ClassVar, Protocol, TypeVar

import attrs

from vrl_core.contract.memories import Experience
from vrl_core.protocol import feedback
from vrl_core.protocol.faults import Diverged, SetAside, Stopped
from vrl_core.protocol.keeper import Keeper
from vrl_core.runtime.play.pairs import PairRun
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.play.trials import Preparation, Trials
from vrl_core.runtime.store.records import TrialRecord
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.arms import ArmPlan, ArmPlans
from vrl_core.runtime.study.keys import Learning
from vrl_core.runtime.study.study import training_label

T = TypeVar("T")

SIZES_MEASURED = 20
"""Counting a memory's size takes as long as the memory is large, so it is done only so often."""


@attrs.frozen
class Stream:
    """The order in which one condition's memory meets the cases of one setting and repeat."""

    plan: ArmPlan
    """The condition's plan in the scored environment."""
    windows: Sequence[Sequence[PlannedPair]]
    """The cases that it learns on: the scored ones, or the training cases."""
    frozen: Sequence[PlannedPair]
    """The cases that are played once all learning has ended."""

    @property
    def scored(self) -> Sequence[PlannedPair]:
        return self.frozen or [pair for window in self.windows for pair in window]

    @property
    def taught(self) -> Sequence[Sequence[PlannedPair]]:
        """These windows are given to `remember`. The last is not, unless some case follows it."""
        return self.windows if self.frozen else self.windows[:-1]


def streams_of(pairs: Iterable[PlannedPair], plans: ArmPlans, window: int) -> list[Stream]:
    """Group scored and training pairs into the streams of the conditions that have a memory."""
    orders: dict[tuple[str, str, int], list[PlannedPair]] = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: pair.entry.stream_position or 0):
        orders[pair.entry.environment, pair.entry.model, pair.entry.repeat].append(pair)
    streams = []
    for (environment, model, repeat), scored in orders.items():
        if scored[0].entry.training:
            continue
        training = orders.get((training_label(environment), model, repeat))
        for plan in plans[environment].values():
            if plan.condition.learns:
                order = training or scored
                windows = [order[start : start + window] for start in range(0, len(order), window)]
                streams.append(Stream(plan, windows, scored if training else ()))
            elif plan.condition.memory:
                streams.append(Stream(plan, (), scored))
    return streams


@attrs.frozen
class PendingLesson:
    """One window, on its way to the memory."""

    pair: PlannedPair
    """The lesson is stored under this pair, which is the last of its window."""
    first: ArmPlan
    """This is the plan of the condition's first trials, under whose name the lesson is stored."""
    number: int
    cases: int
    """How many cases the memory has been taught, with this window."""
    experiences: Sequence[Experience]
    unusable: tuple[str, ...]
    """What went wrong with the judge."""
    measure: bool
    """If true, the memory's size is counted afterwards."""


class Lessons(Protocol):
    """A run uses `RecordedLessons`. The check of changed code has a source of its own."""

    finished: ClassVar[bool]
    """Every call has to be in the store, and none is sent."""

    async def recall(self, keeper: Keeper, pair: PlannedPair, first: ArmPlan) -> Preparation:
        """Return how the memory prepares a case."""

    async def remember(self, keeper: Keeper, pending: PendingLesson) -> None: ...


Settle = Callable[[PlannedPair, str, Awaitable[int | None]], Awaitable[None]]
"""It awaits a condition's outcome on a scored pair, and stores that."""


@attrs.define
class StreamRun:
    """Plays a stream window by window, and has the memory remember each one."""

    stream: Stream
    owed: Collection[int]
    """These scored pairs are still to be played. The stream goes no further than the last."""
    plans: ArmPlans
    learning: Learning
    player: Player
    store: Store
    trials: Trials
    lessons: Lessons
    settle: Settle
    _windows_taught: int = attrs.field(default=0, init=False)
    _settled: set[int] = attrs.field(factory=set, init=False)

    async def play(self) -> None:
        """Play the stream. After a memory's outage, a fresh memory starts it again."""
        pair, plan = self.stream.scored[0], self.stream.plan
        await self.player.while_progressing(
            self._walk, pair, plan, progress=lambda: self._windows_taught
        )

    async def _walk(self) -> None:
        stream = self.stream
        last_owed = max(pair.entry.stream_position or 0 for pair in self._owed(stream.scored))
        async with self._fresh_keeper() as keeper:
            for number, window in enumerate(stream.windows):
                is_last_needed = last_owed <= (window[-1].entry.stream_position or 0)
                if is_last_needed and not stream.frozen:
                    await self._side_by_side(self._owed(window), keeper, number, self._case)
                    return
                experiences = await self._side_by_side(window, keeper, number, self._experience)
                await self.lessons.remember(keeper, self._pending_lesson(number, experiences))
                self._windows_taught = max(self._windows_taught, number + 1)
            await self._side_by_side(self._owed(stream.frozen), keeper, None, self._case)

    def _owed(self, pairs: Iterable[PlannedPair]) -> list[PlannedPair]:
        return [pair for pair in pairs if pair.id in self.owed]

    def _fresh_keeper(self) -> Keeper:
        pair, condition = self.stream.scored[0], self.stream.plan.condition
        assert condition.memory
        seed, seconds = f"{pair.study_seed}/{pair.entry.repeat}", self.player.limits.plugin_deadline
        return Keeper(condition.memory.make(), self._rules(pair), seed, seconds)

    def _rules(self, pair: PlannedPair) -> str:
        environment = self.player.pools[pair.entry.environment].environment
        return self.stream.plan.budget.stated_after(environment.rules)

    def _plans(self, pair: PlannedPair) -> tuple[ArmPlan, ArmPlan]:
        """Return the plans of a pair's first trial and of its later ones."""
        plan = self.plans[pair.entry.environment][self.stream.plan.name]
        assert plan.first
        return plan.first, plan

    async def _side_by_side(
        self,
        pairs: Sequence[PlannedPair],
        keeper: Keeper,
        window: int | None,
        work: Callable[[PlannedPair, Keeper, int | None], Awaitable[T]],
    ) -> list[T]:
        """Do the work on every pair. A fault on one is raised once the others have ended."""
        results: dict[int, T] = {}
        faults: dict[int, BaseException] = {}

        async def work_through(queue: Iterable[PlannedPair]) -> None:
            for pair in queue:
                try:
                    results[pair.id] = await work(pair, keeper, window)
                except asyncio.CancelledError:
                    raise
                except BaseException as fault:
                    faults[pair.id] = fault
                    if isinstance(fault, Stopped):
                        return

        async def work_on(chosen: Sequence[PlannedPair]) -> None:
            queue = iter(chosen)
            workers = min(len(chosen), self.player.limits.most_episodes)
            await asyncio.gather(*(work_through(queue) for _ in range(workers)))

        await work_on(pairs)
        if results:  # A plugin that raised on one case may since have worked on another.
            set_aside = [pair for pair in pairs if isinstance(faults.get(pair.id), SetAside)]
            await work_on(set_aside)
        if failed := [fault for pair, fault in faults.items() if pair not in results]:
            # What the caller has to act on goes before what only ends the stream for now.
            urgent = [fault for fault in failed if isinstance(fault, Diverged | SetAside)]
            raise (urgent or failed)[0]
        return [results[pair.id] for pair in pairs]

    async def _case(self, pair: PlannedPair, keeper: Keeper, window: int | None) -> None:
        outcome = asyncio.create_task(self._first_success(pair, keeper, window))
        if pair.id in self.owed and pair.id not in self._settled:
            await self.settle(pair, self.stream.plan.name, outcome)
        await outcome
        self._settled.add(pair.id)

    async def _first_success(
        self, pair: PlannedPair, keeper: Keeper, window: int | None
    ) -> int | None:
        first, plan = self._plans(pair)
        recall = functools.partial(self.lessons.recall, keeper, pair, first)
        recalled = await self.player.with_retries(recall, pair, plan)
        history = [] if self.lessons.finished else self._history(pair)
        if history and history[-1].played.success:
            return len(history)
        if len(history) == plan.condition.trials:
            return None
        # An empty memory is no test of whether `recall` works.
        recalled = attrs.evolve(recalled, learnt=window != 0)
        plans = self.plans[pair.entry.environment]
        run = PairRun(pair, plans, self.trials, self.player, self.store, recalled)
        return await run.outcome(plan.name)

    def _history(self, pair: PlannedPair) -> list[TrialRecord]:
        first, plan = self._plans(pair)
        return self.store.trials(pair.id, first.name) + self.store.trials(pair.id, plan.name)

    async def _experience(
        self, pair: PlannedPair, keeper: Keeper, window: int | None
    ) -> Experience:
        """Play a case, and return what the memory may know of it, as the store has it."""
        await self._case(pair, keeper, window)
        first, _ = self._plans(pair)
        history = self._history(pair)
        recalled = history[0].briefing.recalled
        trials = [record.played for record in history]
        history_chars = self.player.writer(pair, first).backend.history_chars
        if self.learning.feedback == "success":
            return feedback.with_outcome(trials, recalled, history_chars)
        experience = feedback.without_outcome(trials[0], recalled, history_chars)
        if self.learning.feedback == "none" or window is None:
            return experience
        last_pair = self.stream.windows[window][-1]
        if self.lessons.finished and not self.store.streams.lesson(last_pair.id, first.name):
            return experience  # A replay ends before this window's lesson.
        journal = self.player.journal(pair, first, 1, "judge", finished=self.lessons.finished)
        async with journal.open() as judge:
            prompt = self.learning.judge_prompt
            return await feedback.judged(experience, self._rules(pair), prompt, judge)

    def _pending_lesson(self, number: int, experiences: Sequence[Experience]) -> PendingLesson:
        last_pair, lessons = self.stream.windows[number][-1], len(self.stream.taught)
        unjudged = []
        if self.learning.feedback == "judge":
            unjudged = [feedback.NO_VERDICT for each in experiences if each.success is None]
        every = math.ceil(lessons / SIZES_MEASURED)
        return PendingLesson(
            pair=last_pair,
            first=self._plans(last_pair)[0],
            number=number,
            cases=(last_pair.entry.stream_position or 0) + 1,
            experiences=experiences,
            unusable=tuple(unjudged),
            measure=(lessons - 1 - number) % every == 0,
        )
