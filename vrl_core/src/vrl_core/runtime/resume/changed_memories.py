"""Changed code is accepted in a stream if, with no model call, it reproduces the whole stream."""

import contextlib
from collections.abc import Awaitable, Sequence
from typing import ClassVar

import attrs

from vrl_core.contract.errors import Halt
from vrl_core.protocol.faults import Diverged, Interrupted
from vrl_core.protocol.keeper import Keeper
from vrl_core.runtime.play.lessons import ask, teach, went_as_recorded
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.play.streams import PendingLesson, Stream, StreamRun
from vrl_core.runtime.play.trials import Preparation
from vrl_core.runtime.resume.changed_code import CodeCheck, ReplayedTrials, Unrecorded
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.arms import ArmPlan, ArmPlans
from vrl_core.runtime.study.keys import Learning


@attrs.frozen
class ReplayedLessons:
    """Implements `streams.Lessons`."""

    finished: ClassVar[bool] = True

    trials: ReplayedTrials

    async def recall(self, keeper: Keeper, pair: PlannedPair, first: ArmPlan) -> Preparation:
        stored = self.trials.store.trial(pair.id, first.name, 1)
        if stored is None:
            raise Unrecorded
        return await ask(keeper, stored.played.task, pair, first, self.trials)

    async def remember(self, keeper: Keeper, pending: PendingLesson) -> None:
        pair, first = pending.pair, pending.first
        stored = self.trials.store.streams.lesson(pair.id, first.name)
        if stored is None:
            raise Unrecorded
        journal = self.trials.player.journal(pair, first, 1, "learn", finished=True)
        with contextlib.suppress(Diverged):
            if went_as_recorded(await teach(keeper, pending, journal), stored):
                return
        raise Diverged(f"it learns differently from window {pending.number + 1}")


async def check_streams(
    check: CodeCheck,
    streams: Sequence[Stream],
    plans: ArmPlans,
    learning: Learning,
    player: Player,
    store: Store,
) -> None:
    """Replay each stream that other code has played, and tell `check` what is not reproduced."""
    for stream in streams:
        plan, entry = stream.plan, stream.scored[0].entry
        assert plan.first
        pairs = [*(pair for window in stream.windows for pair in window), *stream.frozen]
        stale = check.stale_among(pairs, {plan.name, plan.first.name})
        if not stale or check.has_diverged(plan.name):
            continue
        played_again = {arm.plan.name for arm in stale if arm.plays_differently}
        trials = ReplayedTrials(player, store, played_again, check)
        owed = {pair.id for pair in stream.scored}
        lessons = ReplayedLessons(trials)
        replay = StreamRun(
            stream, owed, plans, learning, player, store, trials, lessons, settle=_store_nothing
        )
        try:
            await replay.play()
        except Diverged as change:
            where = f"{entry.environment}/{entry.model}, stream {entry.repeat}"
            check.diverges(plan.name, f"{where}: {change}")
        except Unrecorded:
            pass
        except (Interrupted, Halt) as fault:
            player.control.stop(f"changed code could not be checked: {fault}")


async def _store_nothing(pair: PlannedPair, label: str, outcome: Awaitable[int | None]) -> None:
    """A replay stores no outcome."""
