"""Calls `recall` and `remember` in a run, and stores how that went.

On a resume, a fresh memory is rebuilt from the same cases. It may not repeat itself, if it reads
the date or draws random ids. What was played then stands, a call that the journal cannot serve is
paid for again, and the report says so. But if it raises on a window that it had learnt before, it
is no longer the memory under test, and its stream goes no further.
"""

from typing import ClassVar

import attrs

from vrl_core.protocol.faults import Diverged, Interrupted
from vrl_core.protocol.keeper import Keeper
from vrl_core.runtime.calls.journal import Journal
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.play.streams import PendingLesson
from vrl_core.runtime.play.trials import Preparation, RecordedTrials, Trials, suspect_in
from vrl_core.runtime.store.streams import LessonRecord
from vrl_core.runtime.study.arms import ArmPlan


@attrs.frozen
class RecordedLessons:
    """Implements `streams.Lessons`."""

    finished: ClassVar[bool] = False

    trials: RecordedTrials
    _starts: dict[tuple[str, str], tuple[str, int]] = attrs.field(factory=dict, init=False)

    async def start_of(self, pair: PlannedPair, first: ArmPlan) -> tuple[str, int]:
        """Return a case's task, and a hash of what it first shows. One reset serves all streams."""
        key = pair.entry.environment, pair.entry.case.id
        if key not in self._starts:
            pool = self.trials.player.pools[pair.entry.environment]
            async with pool.episode(pair.entry.case, 1, first.code.environment) as episode:
                self._starts[key] = episode.task, hash(episode.observation)
        return self._starts[key]

    async def recall(self, keeper: Keeper, pair: PlannedPair, first: ArmPlan) -> Preparation:
        stored = self.trials.store.trial(pair.id, first.name, 1)
        if stored is None:
            task, _ = await self.start_of(pair, first)
            return await ask(keeper, task, pair, first, self.trials)
        try:
            again = await ask(keeper, stored.played.task, pair, first, self.trials)
        except Diverged:
            again = None
        if again is None or again.briefing.guidance != stored.briefing.guidance:
            self.trials.store.streams.note_rebuild(pair.id, first.name)
        if stored.briefing.guidance:
            self.trials.breakdowns.worked(suspect_in(pair, first, "memory"))
        return Preparation(stored.briefing, stored.memory_calls)

    async def remember(self, keeper: Keeper, pending: PendingLesson) -> None:
        pair, first, trials = pending.pair, pending.first, self.trials
        stored = trials.store.streams.lesson(pair.id, first.name)
        suspect = suspect_in(pair, first, "learn")
        trials.player.control.check()
        journal = trials.player.journal(pair, first, 1, "learn", finished=stored is not None)
        journal.allow_changing_prompts()
        journal.allow_new_calls()
        try:
            with trials.breakdowns.at_work(suspect):
                record = await teach(keeper, pending, journal)
        finally:
            if stored and journal.sent:
                trials.store.streams.note_rebuild(pair.id, first.name)
        if stored is None:
            trials.note_result(suspect, pair, record.lesson.error)
            lesson = attrs.evolve(record.lesson, error=trials.redacted(record.lesson.error))
            trials.store.call_table.mark_void(journal.unused_rows())
            trials.store.streams.save_lesson(attrs.evolve(record, lesson=lesson))
            return
        if record.lesson.error and not stored.lesson.error:
            raise Interrupted(
                f"the memory of {first.condition.label} could not be rebuilt: remember() raised on "
                f"window {pending.number + 1}, which it had learnt before. Mend the cause and run "
                f"again, or use --redo.\n{record.lesson.error}"
            )
        trials.breakdowns.worked(suspect)
        if not went_as_recorded(record, stored):
            trials.store.streams.note_rebuild(pair.id, first.name)


async def ask(
    keeper: Keeper, task: str, pair: PlannedPair, first: ArmPlan, trials: Trials
) -> Preparation:
    """Call the memory's `recall` for a case, with its model calls journalled."""
    async with trials.advising(pair, first, 1) as journal, journal.open() as writer:
        briefing = await keeper.recall(task, pair.entry.case.id, writer)
    # A `recall` starts again on the same memory, which may have kept an earlier start's reply and
    # needs it on a resume. Through the endpoint, it is more likely that its prompts change.
    return Preparation(briefing, journal.calls, unused_rows=journal.unused_endpoint_rows())


async def teach(keeper: Keeper, pending: PendingLesson, journal: Journal) -> LessonRecord:
    """Call the memory's `remember` for a window, and return the record to store."""
    async with journal.open() as writer:
        lesson = await keeper.remember(
            pending.experiences, pending.number, writer, measure=pending.measure
        )
    lesson = attrs.evolve(lesson, unusable=pending.unusable + lesson.unusable)
    return LessonRecord(pending.pair.id, pending.first.name, pending.cases, journal.calls, lesson)


def went_as_recorded(now: LessonRecord, stored: LessonRecord) -> bool:
    """Tell whether a lesson went as recorded. A traceback's line numbers may move."""
    return (now.calls, bool(now.lesson.error)) == (stored.calls, bool(stored.lesson.error))
