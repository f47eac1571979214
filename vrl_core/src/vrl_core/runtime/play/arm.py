"""One condition on one pair, as the protocol's loop needs it."""

import contextlib
from collections.abc import AsyncIterator, Awaitable

import attrs

from vrl_core.contract.specs import Environment
from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.model import Channel
from vrl_core.protocol.records import Briefing, TrialResult
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.play.trials import Preparation, Trials
from vrl_core.runtime.store.calls import CallTable
from vrl_core.runtime.study.arms import ArmPlan


@attrs.frozen
class SpendingMatch:
    """Lets an arm go on past its trials until it has spent on a pair what another did."""

    table: CallTable
    other: ArmPlan
    other_outcome: Awaitable[object] | None
    """It is None if the other arm is known to be finished."""
    learning: float = 0.0
    """This is the pair's share of what the other arm's memory spent on learning."""

    async def has_room(self, pair: PlannedPair, plan: ArmPlan, trial: int) -> bool:
        """Tell whether an arm has spent less than the other before `trial`, and so may play it."""
        if self.other_outcome:
            await self.other_outcome
        measure = plan.condition.keys.match_on

        def spent(arm: ArmPlan, through: int) -> float:
            assert arm.first
            names = (arm.first.name, arm.name)
            return sum(self.table.spent(pair.id, name, measure, through) for name in names)

        allowance = spent(self.other, self.other.condition.trials) + self.learning
        return spent(plan, trial - 1) < allowance


@attrs.define
class PairArm:
    """Implements `protocol.loop.Arm`."""

    pair: PlannedPair
    plan: ArmPlan
    environment: Environment
    trials: Trials
    shared_first: Awaitable[TrialResult]
    match: SpendingMatch | None
    plugin_seconds: float
    recalled: str = ""
    """What a memory across tasks recalled for the case. It joins every trial's guidance."""
    reached: int = attrs.field(default=1, init=False)
    """The last trial that has ended."""
    _latest: TrialResult = attrs.field(init=False)
    _advising: Preparation = attrs.field(factory=Preparation, init=False)
    """It holds the calls with which the next trial was advised."""

    async def first_trial(self) -> TrialResult:
        self._latest = await self.shared_first
        return self._latest

    def fresh_adviser(self, first: TrialResult) -> Adviser:
        return Adviser(
            self.plan.condition.update.make(),
            self.plan.condition.scheduler.make(),
            task=self.environment.describe(self.pair.entry.case) or first.task,
            rules=self.plan.budget.stated_after(self.environment.rules),
            seed=self.pair.seed,
            seconds=self.plugin_seconds,
        )

    async def trials_left(self, trial: int) -> int:
        condition = self.plan.condition
        if trial <= condition.trials:
            return condition.trials - trial + 1
        if self.match is None or trial > condition.most_trials:
            return 0
        return 1 if await self.match.has_room(self.pair, self.plan, trial) else 0

    @contextlib.asynccontextmanager
    async def writer(self, trial: int) -> AsyncIterator[Channel]:
        async with self.trials.advising(self.pair, self.plan, trial) as journal:
            async with journal.open() as channel:
                yield channel
            self._advising = Preparation(calls=journal.calls, unused_rows=journal.unused_rows())

    async def play(self, trial: int, briefing: Briefing) -> TrialResult:
        briefing = briefing.after(self.recalled)
        preparation = attrs.evolve(self._advising, briefing=briefing, learnt=self._latest.eligible)
        self._latest = await self.trials.trial(self.pair, self.plan, trial, preparation)
        self.reached = max(self.reached, trial)
        return self._latest
