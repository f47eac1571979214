"""What a run holds about its memories across tasks, beyond their trials and calls."""

import json
import sqlite3

import attrs

from vrl_core.protocol.keeper import Lesson
from vrl_core.runtime.store.records import Pair
from vrl_core.runtime.study.study import scored_label


@attrs.frozen
class LessonRecord:
    """One finished call of `remember`."""

    pair: int
    """The last pair of its window."""
    arm: str
    cases: int
    """How many cases the memory has been taught, with this window."""
    calls: int
    lesson: Lesson


class StreamTables:
    """The queries that readers and the writer share."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def lesson(self, pair: int, arm: str) -> LessonRecord | None:
        return next(iter(self._lessons("WHERE pair = ? AND arm = ?", pair, arm)), None)

    def lessons(self) -> list[LessonRecord]:
        return self._lessons("ORDER BY cases, pair, arm")

    def rebuilt(self) -> list[tuple[int, str]]:
        """Return a pair and the arm of each stream whose memory a resume did not reproduce."""
        return self._db.execute("SELECT pair, arm FROM rebuilds").fetchall()

    def training_pairs(self) -> list[Pair]:
        """Return the planned training pairs, in stream order, under their scored environment."""
        rows = self._db.execute(
            "SELECT id, environment, model, case_id, repeat, family, position, stream_position"
            " FROM pairs WHERE ordinal IS NULL AND stream_position IS NOT NULL"
            " ORDER BY environment, model, repeat, stream_position"
        )
        return [
            Pair(id, scored_label(label), model, case, repeat, family, 0, position, place, True)
            for id, label, model, case, repeat, family, position, place in rows
        ]

    def _lessons(self, clause: str, *parameters: object) -> list[LessonRecord]:
        rows = self._db.execute(
            f"SELECT pair, arm, cases, calls, unusable, error, size FROM lessons {clause}",
            parameters,
        )
        return [
            LessonRecord(pair, arm, cases, calls, Lesson(tuple(json.loads(unusable)), error, size))
            for pair, arm, cases, calls, unusable, error, size in rows
        ]
