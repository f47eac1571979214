"""Changed plugin code is accepted if, with no model call, it reproduces what the old code did."""

import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Sequence

import attrs

from vrl_core.contract.errors import ConfigError, Halt
from vrl_core.protocol.faults import Diverged, Interrupted
from vrl_core.protocol.records import TrialResult
from vrl_core.runtime.calls.journal import Journal
from vrl_core.runtime.play.pairs import PairRun
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.play.trials import Preparation, require_same_guidance
from vrl_core.runtime.resume.changes import first_trials_of_changed_actors, latest
from vrl_core.runtime.resume.redo import Redo, redo_flags
from vrl_core.runtime.resume.stale_arms import StaleArm, stale_arms
from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.writer import Discard, Store
from vrl_core.runtime.study.arms import ArmPlan, ArmPlans


class Unrecorded(Interrupted):
    """A replay has reached the end of what is stored."""


@attrs.frozen
class ReplayedTrials:
    """Serves stored trials, and plays those of `played_again` once more to compare them."""

    player: Player
    store: Store
    played_again: Collection[str]
    check: "CodeCheck"

    @contextlib.asynccontextmanager
    async def advising(
        self, pair: PlannedPair, plan: ArmPlan, number: int
    ) -> AsyncIterator[Journal]:
        if not self.store.has_trial(pair.id, plan.name, number):
            raise Unrecorded
        yield self.player.journal(pair, plan, number, "memory", finished=True)

    async def trial(
        self, pair: PlannedPair, plan: ArmPlan, number: int, preparation: Preparation
    ) -> TrialResult:
        stored = self.store.trial(pair.id, plan.name, number)
        if stored is None:
            raise Unrecorded
        require_same_guidance(stored, preparation.briefing)
        if preparation.calls < stored.memory_calls:
            raise Diverged(f"it makes fewer calls before trial {number} than were recorded")
        if plan.name in self.played_again:
            attempt = await self.player.play(
                pair, plan, number, preparation.briefing, finished=True
            )
            is_same = _what_happened(attempt.result) == _what_happened(stored.played)
            if not is_same or attempt.calls != stored.play_calls:
                raise Diverged(f"trial {number} plays out differently")
        self.check.reached(pair, plan)
        return stored.played


def _what_happened(played: TrialResult) -> object:
    """Return what has to be reproduced of a trial. A traceback's line numbers may move."""
    steps = [(step.action, step.observation, step.thought, step.valid) for step in played.steps]
    start = (played.task, played.observation)
    return start, steps, played.ending, played.reward, played.scores, played.verdicts


@attrs.frozen
class _Divergence:
    """An arm that the present code does not reproduce."""

    labels: Sequence[str]
    """These conditions depend on the arm."""
    why: str


class CodeCheck:
    """Finds the stored arms that other code has played, and collects what their replay shows."""

    def __init__(
        self,
        store: Store,
        study: StudyRecord,
        plans: ArmPlans,
        pairs: Sequence[PlannedPair],
        redo: Redo,
    ) -> None:
        """`pairs` are those of the manifest that the store already has."""
        self._store, self._study, self._plans, self._redo = store, study, plans, redo
        self._diverged: dict[str, _Divergence] = {}
        self._stale: dict[int, dict[str, StaleArm]] = defaultdict(dict)
        by_id = {pair.id: pair for pair in pairs}
        for pair_id, arms in stale_arms(store, plans).items():
            if pair_id not in by_id:
                continue
            for name, arm in arms.items():
                condition = arm.plan.condition
                memory_is_redone = condition.memory and condition.label in redo.conditions
                if not (memory_is_redone or redo.covers(name, by_id[pair_id].entry.case.id)):
                    self._stale[pair_id][name] = arm
        self.pairs = [by_id[pair_id] for pair_id in self._stale]
        """The pairs that have to be replayed. A memory's arms are replayed with their stream."""
        self._unreached = {(pair, name) for pair, stale in self._stale.items() for name in stale}
        self._stale_count = len(self._unreached)

    @property
    def share_replayed(self) -> float:
        """The share of the stale arms that the replay has reached."""
        return 1 - len(self._unreached) / max(1, self._stale_count)

    def reached(self, pair: PlannedPair, plan: ArmPlan) -> None:
        self._unreached.discard((pair.id, plan.name))

    def environments(self) -> Iterator[str]:
        """Yield the environments in which trials will be played."""
        for pair in self.pairs:
            if any(arm.plays_differently for arm in self._stale[pair.id].values()):
                yield pair.entry.environment

    async def replay(self, pair: PlannedPair, player: Player) -> None:
        """Replay a pair's stale arms, and note those that the present code does not reproduce."""
        stale, entry = self._stale[pair.id], pair.entry
        played_again = [name for name, arm in stale.items() if arm.plays_differently]
        trials = ReplayedTrials(player, self._store, played_again, self)
        plans = self._plans[entry.environment]
        run = PairRun(pair, plans, trials, player, self._store)
        on_their_own = [arm for arm in stale.values() if arm.plan.condition.memory is None]
        firsts_first = sorted(on_their_own, key=lambda arm: arm.plan.first is not None)
        for arm in firsts_first:
            plan = arm.plan
            if plan.name in self._diverged:
                continue
            labels = self._study.sharing(entry.environment, plan.name) or [plan.name]
            try:
                await (run.outcome(plan.name) if plan.first else run.first_trial(plan))
            except Diverged as change:
                by_case = all(self._redo.covers(label, entry.case.id) for label in labels)
                if not by_case or set(labels) <= set(self._redo.conditions):
                    self._diverged.setdefault(plan.name, _Divergence(labels, f"{entry}: {change}"))
            except Unrecorded:
                pass
            except (Interrupted, Halt) as fault:
                player.control.stop(f"changed code could not be checked: {fault}")
        await run.finish()

    def stale_among(self, pairs: Sequence[PlannedPair], arms: Collection[str]) -> list[StaleArm]:
        found = (self._stale.get(pair.id, {}) for pair in pairs)
        return [arm for stale in found for name, arm in stale.items() if name in arms]

    def has_diverged(self, label: str) -> bool:
        return label in self._diverged

    def diverges(self, label: str, why: str) -> None:
        self._diverged.setdefault(label, _Divergence([label], why))

    def conclude(self) -> list[Discard]:
        """Refuse the run, or accept the code and return what has to be thrown away."""
        self._require_diverged_to_be_redone()
        sharers = self._conditions_on_first_trials()
        case_of_pair = {}
        if self._redo.cases:
            case_of_pair = {pair: case for (_, _, case, _), pair in self._store.pair_ids().items()}
        discards = list(self._redo.discards(sharers, case_of_pair))
        outdated = {*self._diverged, *first_trials_of_changed_actors(self._store, self._study)}
        for first in sharers.keys() & outdated:
            # Conditions that have left the study may share it too, and have to go with it.
            discards += map(Discard, (first, *sharers[first]))
        return discards

    def _require_diverged_to_be_redone(self) -> None:
        redone = self._redo.conditions
        refused = [each for each in self._diverged.values() if not set(each.labels) <= set(redone)]
        if refused:
            lines = "".join(f"\n  {', '.join(each.labels)}: {each.why}" for each in refused)
            flags = redo_flags([*redone, *(label for each in refused for label in each.labels)])
            raise ConfigError(
                f"plugin code has changed, and does not reproduce {self._store.path.parent}:{lines}"
                f"\nUndo the change, run again with {flags}, or start a new run with --out."
            )

    def accept(self) -> None:
        """Mark what is left of the stale arms as made by the present code."""
        self._store.accept_code(
            (pair, name, arm.plan.code)
            for pair, stale in self._stale.items()
            for name, arm in stale.items()
        )

    def _conditions_on_first_trials(self) -> dict[str, set[str]]:
        """Return, for each first trial, the conditions that share it or have ever shared it."""
        sharers: dict[str, set[str]] = defaultdict(set)
        studies = [self._study, *self._store.studies()]
        for label, condition in latest([study.conditions for study in studies]).items():
            for first in condition.first.values():
                sharers[first].add(label)
        return sharers
