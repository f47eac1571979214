"""Starts the conditions on one pair side by side, with each shared first trial played once."""

import asyncio
from collections.abc import Mapping

import attrs

from vrl_core.contract.specs import Environment
from vrl_core.protocol.loop import first_success
from vrl_core.protocol.records import TrialResult
from vrl_core.runtime.play.arm import PairArm, SpendingMatch
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.play.setbacks import GaveUp
from vrl_core.runtime.play.trials import Advised, Trials
from vrl_core.runtime.store.calls import CallTable
from vrl_core.runtime.study.arms import ArmPlan


@attrs.define
class PairRun:
    pair: PlannedPair
    plans: Mapping[str, ArmPlan]
    environment: Environment
    trials: Trials
    player: Player
    table: CallTable
    _first_trials: dict[str, asyncio.Task[TrialResult]] = attrs.field(factory=dict, init=False)
    _outcomes: dict[str, asyncio.Task[int | None]] = attrs.field(factory=dict, init=False)

    def first_trial(self, first: ArmPlan) -> asyncio.Task[TrialResult]:
        if first.name not in self._first_trials:
            playing = self.trials.trial(self.pair, first, 1, Advised())
            self._first_trials[first.name] = asyncio.create_task(playing)
        return self._first_trials[first.name]

    def outcome(self, label: str) -> asyncio.Task[int | None]:
        """Return the task that finds the trial on which a condition first succeeds."""
        if label not in self._outcomes:
            self._outcomes[label] = asyncio.create_task(self._walk(self._arm(self.plans[label])))
        return self._outcomes[label]

    async def finish(self) -> None:
        """Wait for the arms that were started only because another has to match them."""
        await asyncio.gather(*self._outcomes.values(), return_exceptions=True)

    def _arm(self, plan: ArmPlan) -> PairArm:
        assert plan.first
        match = None
        if other := plan.condition.keys.match:
            match = SpendingMatch(self.table, self.plans[other], self.outcome(other))
        first, seconds = self.first_trial(plan.first), self.player.limits.plugin_deadline
        return PairArm(self.pair, plan, self.environment, self.trials, first, match, seconds)

    async def _walk(self, arm: PairArm) -> int | None:
        """After an update's outage, fresh objects walk the arm again, as they do on a resume.

        That goes on for as long as it gets further.
        """
        while True:
            reached = arm.reached
            try:
                return await self.player.outlast(lambda: first_success(arm), self.pair, arm.plan)
            except GaveUp:
                if arm.reached == reached:
                    raise
