"""Starts the conditions on one pair side by side, with each shared first trial played once."""

import asyncio
from collections.abc import Mapping

import attrs

from vrl_core.protocol.loop import first_success
from vrl_core.protocol.records import TrialResult
from vrl_core.runtime.play.arm import PairArm, SpendingMatch
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.play.trials import Preparation, Trials
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.arms import ArmPlan


@attrs.define
class PairRun:
    """Plays the conditions on one pair. Each first trial and each arm is a task, started once."""

    pair: PlannedPair
    plans: Mapping[str, ArmPlan]
    trials: Trials
    player: Player
    store: Store
    recalled: Preparation = attrs.field(factory=Preparation)
    """This is what a memory recalled. If it is given, only that memory's condition is played."""
    _first_trials: dict[str, asyncio.Task[TrialResult]] = attrs.field(factory=dict, init=False)
    _outcomes: dict[str, asyncio.Task[int | None]] = attrs.field(factory=dict, init=False)

    def first_trial(self, first: ArmPlan) -> asyncio.Task[TrialResult]:
        if first.name not in self._first_trials:
            playing = self.trials.trial(self.pair, first, 1, self.recalled)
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
        return PairArm(
            pair=self.pair,
            plan=plan,
            environment=self.player.pools[self.pair.entry.environment].environment,
            trials=self.trials,
            match=self._match(plan),
            shared_first=self.first_trial(plan.first),
            plugin_seconds=self.player.limits.plugin_deadline,
            recalled=self.recalled.briefing.recalled,
        )

    def _match(self, plan: ArmPlan) -> SpendingMatch | None:
        keys, table = plan.condition.keys, self.store.call_table
        if keys.match is None:
            return None
        other = self.plans[keys.match]
        if other.condition.memory is None:
            return SpendingMatch(table, other, self.outcome(other.name))
        learning = self.store.streams.learning_share(self.pair.entry, other, keys.match_on)
        return SpendingMatch(table, other, None, learning)

    async def _walk(self, arm: PairArm) -> int | None:
        """Run the trial loop. After an update's outage it starts again, as it does on a resume."""
        return await self.player.while_progressing(
            lambda: first_success(arm), self.pair, arm.plan, progress=lambda: arm.reached
        )
