"""One `vrl run`: check what is stored, then work through the pairs that are not finished."""

import asyncio
import contextlib
import functools
import traceback
from collections import deque
from collections.abc import Awaitable, Mapping, Sequence

from vrl_core.contract.errors import Halt
from vrl_core.contract.specs import Environment
from vrl_core.protocol.faults import Diverged, Interrupted, Stopped
from vrl_core.runtime.calls.assembly import count_earlier_sessions, make_callers
from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.evidence.evidence import Arms
from vrl_core.runtime.play.breakdowns import Breakdowns
from vrl_core.runtime.play.episode_pool import make_pools
from vrl_core.runtime.play.pairs import PairRun
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.play.streams import Stream, streams_of
from vrl_core.runtime.play.trials import RecordedTrials
from vrl_core.runtime.resume.changed_code import CodeCheck
from vrl_core.runtime.resume.changed_memories import check_streams
from vrl_core.runtime.resume.changes import latest
from vrl_core.runtime.resume.description import versions
from vrl_core.runtime.resume.redo import Redo, redo_flags
from vrl_core.runtime.run.admission import Admission
from vrl_core.runtime.run.lifetimes import Lifetimes
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.run.schedule import Round, rounds
from vrl_core.runtime.run.scoreboard import Scoreboard
from vrl_core.runtime.run.streams import Streams
from vrl_core.runtime.store.files import unreadable
from vrl_core.runtime.store.reader import UNREADABLE
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.manifest import Entry


class Session:
    """Connects a prepared study to its store, its models and its episodes, and plays it."""

    def __init__(self, prepared: Prepared, store: Store, hosts: Mapping[str, Environment]) -> None:
        """`hosts` open the episodes: the study's environments, or their copies on a cluster."""
        study, limits = prepared.study, prepared.study.keys.limits
        self._prepared, self._store = prepared, store
        self.control = Control(prepared.secrets)
        self.caps = Caps(limits)
        self.scoreboard = Scoreboard(study.conditions, len(prepared.manifest))
        self.scoreboard.shows_scores = not (prepared.record.pilot or prepared.record.stopping)
        self.callers = make_callers(
            study, prepared.models, prepared.tariffs, store.call_table, self.caps, self.control
        )
        pools = make_pools(prepared.environments, hosts, study, store, self.control)
        embedder = self.callers[study.embedder] if study.embedder else None
        self._player = Player(pools, self.callers, self.control, limits, embedder)
        self._lifetimes = Lifetimes(hosts, store, study.source, self.control.secrets)

    @property
    def _is_stopping(self) -> bool:
        return bool(self.control.reason or self.caps.reached)

    async def run(self, redo: Redo) -> None:
        async with self._lifetimes:
            await self._begin(redo)
            try:
                await self._play_what_is_left()
            finally:
                if self.caps.reached and not self.scoreboard.complete:
                    self.control.stop(self.caps.reached)
                capped = self.caps.reached is not None and self.control.reason == self.caps.reached
                with contextlib.suppress(Halt):  # A full disk is already the reason.
                    self._store.end(self.control.reason, capped=capped)

    async def _begin(self, redo: Redo) -> None:
        """Check any changed code by replay, throw away what is redone, and record the session."""
        prepared = self._prepared
        entries = [*prepared.manifest, *prepared.training]
        check = CodeCheck(self._store, prepared.record, prepared.plans, self._stored(entries), redo)
        self.scoreboard.code_check = check if check.pairs else None
        await self._lifetimes.start_environments(check.environments())
        replay = functools.partial(check.replay, player=self._player)
        await self._admission().work_through(deque(check.pairs), replay)
        learning = prepared.study.keys.learning
        await check_streams(
            check, self._streams(), prepared.plans, learning, self._player, self._store
        )
        if self.control.reason:
            raise Halt(self.control.reason)
        discards = check.conclude()
        self._reprice()
        self._store.begin(
            prepared.record,
            entries,
            versions(prepared.study),
            redo.conditions,
            redo.cases,
            discards,
        )
        check.accept()
        self.scoreboard.code_check = None

    async def _play_what_is_left(self) -> None:
        arms = self._store.arms()
        tried_before = {pair for (pair, _), arm in arms.items() if arm.unfinished}
        models = [caller.first_answer for caller in self.callers.values()]
        breakdowns = Breakdowns(self._store, self.control, tried_before, models)
        admission, reached = self._admission(), 0
        count_earlier_sessions(self.callers, self._store.call_table, self.caps)
        pairs = self._stored(self._prepared.manifest)
        for work in rounds(self._prepared.record, pairs, self._store):
            reached += len(work)
            if self._prepared.record.pilot:
                self.scoreboard.pairs = reached
            if queue := self._unfinished_pairs(work, arms):
                await self._play_round(queue, admission, breakdowns)
            if self._is_stopping:
                return
        self.scoreboard.pairs = reached

    async def _play_round(
        self, queue: deque[PlannedPair], admission: Admission, breakdowns: Breakdowns
    ) -> None:
        await self._lifetimes.start_environments(pair.entry.environment for pair in queue)
        trials = RecordedTrials(self._player, self._store, breakdowns)
        streams = Streams(
            self._prepared, self._streams(), self.scoreboard, admission, trials, self._settle
        )
        await self._lifetimes.start_environments(streams.environments())
        await streams.require_apart()
        await self._lifetimes.start_models(self._prepared.models)

        async def play(pair: PlannedPair) -> None:
            await self._play(pair, trials, streams)
            breakdowns.closed(pair)
            queue.extendleft(reversed(breakdowns.release()))

        while (queue or streams.waiting) and not self._is_stopping:
            await asyncio.gather(streams.play(), admission.work_through(queue, play))
            if not self._is_stopping:
                breakdowns.conclude()
                released = [*breakdowns.release(), *streams.release()]
                queue += {pair.id: pair for pair in released}.values()

    async def _play(self, pair: PlannedPair, trials: RecordedTrials, streams: Streams) -> None:
        plans = self._prepared.plans[pair.entry.environment]
        run = PairRun(pair, plans, trials, self._player, self._store)
        left = [each for each in self.scoreboard.left_on(pair.id) if streams.is_free(pair, each)]
        await asyncio.gather(*(self._settle(pair, each, run.outcome(each)) for each in left))
        await run.finish()

    async def _settle(self, pair: PlannedPair, label: str, outcome: Awaitable[int | None]) -> None:
        """Store how a condition fared on a pair, or why it stays unfinished."""
        try:
            first_success, reason = await self._outcome(pair, label, outcome)
            self._store.save_arm(pair.id, label, first_success, reason)
        except Stopped:
            return
        except Halt as halt:
            self.control.stop(str(halt))
            return
        except UNREADABLE as error:
            self.control.stop(str(unreadable(self._store.path, error)), bad_input=True)
            return
        if reason:
            self.scoreboard.leave(pair.id, label, reason)
        else:
            self.scoreboard.finish(pair.id, label, first_success)

    async def _outcome(
        self, pair: PlannedPair, label: str, outcome: Awaitable[int | None]
    ) -> tuple[int | None, str | None]:
        """Return the trial of the first success, and the reason if the arm stays unfinished."""
        try:
            return await outcome, None
        except (Stopped, Halt, *UNREADABLE):
            raise
        except Diverged as change:
            learns = self._prepared.study.conditions[label].learns
            flag = redo_flags([label if learns else f"{label}:{pair.entry.case.id}"])
            reason = f"{label} behaves differently on replay ({change}). Use {flag}."
        except Interrupted as fault:
            reason = str(fault)
        except Exception:
            reason = traceback.format_exc()
        return None, self.control.secrets.redact(reason)

    def _admission(self) -> Admission:
        return Admission(self._prepared.record, self.caps, self.control)

    def _streams(self) -> list[Stream]:
        prepared = self._prepared
        if not prepared.study.has_memory:
            return []
        pairs = [*self._stored(prepared.manifest), *self._stored(prepared.training)]
        return streams_of(pairs, prepared.plans, prepared.study.keys.learning.window)

    def _stored(self, entries: Sequence[Entry]) -> list[PlannedPair]:
        """Return those of the entries that the store has, each with its row and its rank."""
        ids, seed = self._store.pair_ids(), self._prepared.study.keys.seed
        return [
            PlannedPair(entry, ids[entry.key], rank, seed)
            for rank, entry in enumerate(entries)
            if entry.key in ids
        ]

    def _unfinished_pairs(self, work: Round, arms: Arms) -> deque[PlannedPair]:
        """Put a round's stored outcomes on the scoreboard, and return the pairs that are left."""
        left: deque[PlannedPair] = deque()
        for pair, labels in work:
            outcomes = {}
            for label in labels:
                arm = arms.get((pair.id, label))
                if arm and arm.unfinished is None:
                    outcomes[label] = arm.first_success
            if not self.scoreboard.take_stored(pair.id, labels, outcomes):
                left.append(pair)
        return left

    def _reprice(self) -> None:
        """Work out the cost of earlier calls again, if a price has been given or corrected
        since."""
        earlier = latest([study.models for study in self._store.studies()])
        for label, model in self._prepared.record.models.items():
            was, tariff = earlier.get(label, model), self._prepared.tariffs[label]
            if tariff and (was.price, was.priced) != (model.price, model.priced):
                self._store.call_table.reprice(label, tariff.cost, tariff.most)
