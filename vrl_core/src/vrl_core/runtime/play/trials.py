"""Where an arm's trials come from: the store if they are there, and otherwise the player."""

import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from typing import Protocol

import attrs

from vrl_core.endpoint.lapses import misuse_since
from vrl_core.protocol.faults import Diverged, Stopped
from vrl_core.protocol.records import Briefing, TrialResult
from vrl_core.runtime.calls.journal import Journal
from vrl_core.runtime.play.breakdowns import Breakdowns, Suspect
from vrl_core.runtime.play.metering import cap_of, unmetered_message
from vrl_core.runtime.play.player import PlannedPair, Player
from vrl_core.runtime.store.records import TrialRecord
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.arms import ArmPlan


@attrs.frozen
class Preparation:
    """How a trial was prepared."""

    briefing: Briefing = attrs.field(factory=Briefing)
    calls: int = 0
    """The update or the memory made this many model calls."""
    learnt: bool = False
    """There was an eligible failure for the update to learn from, or a window for the memory."""
    unused_rows: Sequence[int] = ()
    """These calls were answered in an earlier start of the work, and are no part of this one."""


class Trials(Protocol):
    """A run uses `RecordedTrials`. The check of changed code has a source of its own."""

    def advising(
        self, pair: PlannedPair, plan: ArmPlan, number: int
    ) -> contextlib.AbstractAsyncContextManager[Journal]:
        """Give the journal for the calls that advise a trial."""

    async def trial(
        self, pair: PlannedPair, plan: ArmPlan, number: int, preparation: Preparation
    ) -> TrialResult: ...


@attrs.frozen
class RecordedTrials:
    """Serves a trial that is stored. Plays and stores one that is not."""

    player: Player
    store: Store
    breakdowns: Breakdowns

    @contextlib.asynccontextmanager
    async def advising(
        self, pair: PlannedPair, plan: ArmPlan, number: int
    ) -> AsyncIterator[Journal]:
        self.player.control.check()
        finished = self.store.has_trial(pair.id, plan.name, number)
        with self.breakdowns.at_work(suspect_in(pair, plan, "memory")):
            journal = self.player.journal(pair, plan, number, "memory", finished=finished)
            journal.allow_changing_prompts()
            yield journal

    async def trial(
        self, pair: PlannedPair, plan: ArmPlan, number: int, preparation: Preparation
    ) -> TrialResult:
        if stored := self.store.trial(pair.id, plan.name, number):
            require_same_guidance(stored, preparation.briefing)
            return stored.played
        briefing = preparation.briefing
        if briefing.error or briefing.advice or preparation.learnt:
            self.note_result(suspect_in(pair, plan, "memory"), pair, briefing.error)
        actor, began = suspect_in(pair, plan, "play"), time.perf_counter()
        with self.breakdowns.at_work(actor):
            attempt = await self.player.play(pair, plan, number, briefing, finished=False)
        result = attempt.result
        lacks_calls = plan.condition.actor.plugin.cls.calls_model and not attempt.calls
        if lacks_calls and (misuse := misuse_since(began, "actor", None)):
            raise self._stop_for_bad_actor(plan, misuse)
        self.note_result(actor, pair, result.error if result.ending == "actor_error" else None)
        record = TrialRecord(
            briefing=attrs.evolve(briefing, error=self.redacted(briefing.error)),
            played=attrs.evolve(result, error=self.redacted(result.error)),
            seconds=attempt.seconds,
            memory_calls=preparation.calls,
            play_calls=attempt.calls,
            unmetered=lacks_calls and bool(result.steps),
        )
        self.store.call_table.mark_void([*preparation.unused_rows, *attempt.unused_rows])
        self.store.save_trial(pair.id, plan.name, record, attempt.images, plan.code)
        if record.unmetered and (cap := cap_of(self.player.limits)):
            raise self._stop_for_bad_actor(plan, unmetered_message(cap))
        return record.played

    def _stop_for_bad_actor(self, plan: ArmPlan, why: str) -> Stopped:
        return self.player.control.stop(f"conditions.{plan.condition.label}: {why}", bad_input=True)

    def note_result(self, suspect: Suspect, pair: PlannedPair, error: str | None) -> None:
        """Tell `Breakdowns` whether a plugin worked. That may set the case aside."""
        if error:
            self.breakdowns.raised(suspect, pair.id, error)
        else:
            self.breakdowns.worked(suspect)

    def redacted(self, error: str | None) -> str | None:
        return error and self.player.control.secrets.redact(error)


def require_same_guidance(stored: TrialRecord, briefing: Briefing) -> None:
    if briefing.guidance != stored.briefing.guidance:
        change = first_difference(stored.briefing.guidance, briefing.guidance)
        raise Diverged(f"the guidance for trial {stored.played.trial} differs: {change}")


def first_difference(was: str, now: str) -> str:
    """Quote two texts around the first place where they differ."""
    same, shorter = 0, min(len(was), len(now))
    while same < shorter and was[same] == now[same]:
        same += 1
    window = slice(max(0, same - 20), same + 60)
    return f"was {was[window]!r}, now {now[window]!r}"


def suspect_in(pair: PlannedPair, plan: ArmPlan, phase: str) -> Suspect:
    """Name the plugin at work in a phase. Before a first trial, that is a memory's `recall`."""
    entry = pair.entry
    if phase == "memory" and plan.first is None:
        phase = "recall"
    return Suspect(entry.environment, entry.model, plan.name, phase, plan.condition.label)
