"""One `vrl run`: check what is stored, then work through the pairs that are not finished."""

import asyncio
import contextlib
import traceback
from collections import deque
from collections.abc import Mapping

from vrl_core.contract.errors import Halt
from vrl_core.contract.specs import Environment
from vrl_core.protocol.faults import Diverged, Interrupted, Stopped
from vrl_core.runtime.calls.callers import count_earlier_sessions, make_callers
from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.evidence.evidence import Arms
from vrl_core.runtime.play.breakdowns import Breakdowns
from vrl_core.runtime.play.pairs import PairRun
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.play.stage import make_stages
from vrl_core.runtime.play.trials import RecordedTrials
from vrl_core.runtime.resume.changed_code import CodeCheck
from vrl_core.runtime.resume.changes import latest
from vrl_core.runtime.resume.description import versions
from vrl_core.runtime.resume.redo import Redo, redo_flags
from vrl_core.runtime.run.admission import Admission
from vrl_core.runtime.run.lifetimes import Lifetimes
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.run.schedule import Round, rounds
from vrl_core.runtime.run.standing import Standing
from vrl_core.runtime.store.files import unreadable
from vrl_core.runtime.store.reader import UNREADABLE
from vrl_core.runtime.store.writer import Store


class Session:
    def __init__(
        self, prepared: Prepared, store: Store, environments: Mapping[str, Environment]
    ) -> None:
        """Episodes are opened in `environments`, which may stand in for copies on a cluster."""
        study, limits = prepared.study, prepared.study.keys.limits
        self._prepared, self._store = prepared, store
        self.control = Control(prepared.secrets)
        self.caps = Caps(limits)
        self.standing = Standing(study.conditions, len(prepared.manifest))
        self.standing.shows_scores = not (prepared.record.pilot or prepared.record.stopping)
        self.callers = make_callers(
            study, prepared.models, prepared.tariffs, store.call_table, self.caps, self.control
        )
        stages = make_stages(environments, study, store, self.control)
        self._player = Player(stages, self.callers, self.control, limits)
        self._lifetimes = Lifetimes(environments, store, study.source, self.control.secrets)

    async def run(self, redo: Redo) -> None:
        async with self._lifetimes:
            await self._begin(redo)
            try:
                await self._play_what_is_left()
            finally:
                if self.caps.reached and not self.standing.complete:
                    self.control.stop(self.caps.reached)
                capped = self.caps.reached is not None and self.control.reason == self.caps.reached
                with contextlib.suppress(Halt):  # A full disk is already the reason.
                    self._store.end(self.control.reason, capped=capped)

    async def _begin(self, redo: Redo) -> None:
        """Check any changed code by replay, throw away what is redone, and record the session."""
        prepared = self._prepared
        check = CodeCheck(self._store, prepared.record, prepared.plans, self._stored_pairs(), redo)
        await self._lifetimes.start_environments(check.environments())

        async def replay(pair: PlannedPair) -> None:
            await check.replay(pair, prepared.environments[pair.entry.environment], self._player)

        await self._admission().work_through(deque(check.pairs), replay)
        if self.control.reason:
            raise Halt(self.control.reason)
        discards = check.conclude()
        self._reprice()
        self._store.begin(
            prepared.record,
            prepared.manifest,
            versions(prepared.study),
            redo.conditions,
            redo.cases,
            discards,
        )
        check.accept()

    async def _play_what_is_left(self) -> None:
        arms = self._store.arms()
        tried_before = {pair for (pair, _), arm in arms.items() if arm.unfinished}
        breakdowns = Breakdowns(self._store, self.control, tried_before)
        admission, reached = self._admission(), 0
        count_earlier_sessions(self.callers, self._store.call_table, self.caps)
        for work in rounds(self._prepared.record, self._stored_pairs(), self._store):
            reached += len(work)
            if self._prepared.record.pilot:
                self.standing.pairs = reached
            if queue := self._unfinished_pairs(work, arms):
                await self._play_round(queue, admission, breakdowns)
            if self.control.reason or self.caps.reached:
                return
        self.standing.pairs = reached

    async def _play_round(
        self, queue: deque[PlannedPair], admission: Admission, breakdowns: Breakdowns
    ) -> None:
        await self._lifetimes.start_environments(pair.entry.environment for pair in queue)
        await self._lifetimes.start_models(self._prepared.models)
        trials = RecordedTrials(self._player, self._store, breakdowns)

        async def play(pair: PlannedPair) -> None:
            await self._play(pair, trials)
            breakdowns.closed(pair)
            queue.extendleft(reversed(breakdowns.release()))

        while queue and not (self.control.reason or self.caps.reached):
            await admission.work_through(queue, play)
            if not (self.control.reason or self.caps.reached):
                breakdowns.conclude()
                queue += breakdowns.release()

    async def _play(self, pair: PlannedPair, trials: RecordedTrials) -> None:
        label = pair.entry.environment
        plans, environment = self._prepared.plans[label], self._prepared.environments[label]
        run = PairRun(pair, plans, environment, trials, self._player, self._store.call_table)
        left = self.standing.left_on(pair.id)
        await asyncio.gather(*(self._settle(run, condition) for condition in left))
        await run.finish()

    async def _settle(self, run: PairRun, label: str) -> None:
        """Store how a condition fared on a pair, or why it stays unfinished."""
        try:
            first_success, reason = await self._outcome(run, label)
            self._store.save_arm(run.pair.id, label, first_success, reason)
        except Stopped:
            return
        except Halt as halt:
            self.control.stop(str(halt))
            return
        except UNREADABLE as error:
            self.control.stop(str(unreadable(self._store.path, error)), bad_input=True)
            return
        if reason:
            self.standing.leave(run.pair.id, label, reason)
        else:
            self.standing.finish(run.pair.id, label, first_success)

    async def _outcome(self, run: PairRun, label: str) -> tuple[int | None, str | None]:
        try:
            return await run.outcome(label), None
        except (Stopped, Halt, *UNREADABLE):
            raise
        except Diverged as change:
            flag = redo_flags([f"{label}:{run.pair.entry.case.id}"])
            reason = f"{label} behaves differently on replay ({change}). Use {flag}."
        except Interrupted as fault:
            reason = str(fault)
        except Exception:
            reason = traceback.format_exc()
        return None, self.control.secrets.redact(reason)

    def _admission(self) -> Admission:
        return Admission(self._prepared.record, self.caps, self.control)

    def _stored_pairs(self) -> list[PlannedPair]:
        ids, seed = self._store.pair_ids(), self._prepared.study.keys.seed
        return [
            PlannedPair(entry, ids[entry.key], rank, seed)
            for rank, entry in enumerate(self._prepared.manifest)
            if entry.key in ids
        ]

    def _unfinished_pairs(self, work: Round, arms: Arms) -> deque[PlannedPair]:
        left: deque[PlannedPair] = deque()
        for pair, labels in work:
            outcomes = {}
            for label in labels:
                arm = arms.get((pair.id, label))
                if arm and arm.unfinished is None:
                    outcomes[label] = arm.first_success
            if not self.standing.take_stored(pair.id, labels, outcomes):
                left.append(pair)
        return left

    def _reprice(self) -> None:
        """A price that is given or corrected later holds for the earlier calls too."""
        earlier = latest([study.models for study in self._store.studies()])
        for label, model in self._prepared.record.models.items():
            was, tariff = earlier.get(label, model), self._prepared.tariffs[label]
            if tariff and (was.price, was.priced) != (model.price, model.priced):
                self._store.call_table.reprice(label, tariff.cost, tariff.most)
