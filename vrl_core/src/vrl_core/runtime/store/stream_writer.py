"""Writes what a memory across tasks was taught. Every method commits before it returns."""

import json

from vrl_core.runtime.store.database import Database
from vrl_core.runtime.store.records import LEARNING_PHASES, SPEND_SQL
from vrl_core.runtime.store.streams import LessonRecord, StreamTables
from vrl_core.runtime.study.arms import ArmPlan
from vrl_core.runtime.study.manifest import Entry
from vrl_core.runtime.study.study import training_label


class StreamWriter(StreamTables):
    def __init__(self, database: Database) -> None:
        super().__init__(database.db)
        self._database = database
        self._shares: dict[object, float] = {}

    def save_lesson(self, record: LessonRecord) -> None:
        with self._database.transaction():
            self._database.insert(
                "lessons",
                pair=record.pair,
                arm=record.arm,
                cases=record.cases,
                calls=record.calls,
                unusable=json.dumps(record.lesson.unusable),
                error=record.lesson.error,
                size=record.lesson.size,
            )

    def note_rebuild(self, pair: int, arm: str) -> None:
        with self._database.transaction() as db:
            db.execute("INSERT OR IGNORE INTO rebuilds VALUES (?, ?)", (pair, arm))

    def learning_share(self, entry: Entry, plan: ArmPlan, measure: str) -> float:
        """Return one scored case's share of what its stream spent on learning, which has ended."""
        assert plan.first
        stream = {
            "scored": entry.environment,
            "training": training_label(entry.environment),
            "model": entry.model,
            "repeat": entry.repeat,
            "first": plan.first.name,
            "later": plan.name,
        }
        key = (*stream.values(), measure)
        if key not in self._shares:
            own = "pairs.model = :model AND repeat = :repeat"
            query = (
                f"SELECT total({SPEND_SQL[measure]}) / (SELECT count(*) FROM pairs"
                f" WHERE environment = :scored AND {own} AND ordinal IS NOT NULL)"
                " FROM pairs JOIN calls ON pair = pairs.id"
                f" WHERE environment IN (:scored, :training) AND {own} AND arm IN (:first, :later)"
                f" AND (environment = :training OR phase IN {LEARNING_PHASES})"
                " AND NOT redone AND NOT void"
            )
            self._shares[key] = self._db.execute(query, stream).fetchone()[0]
        return self._shares[key]
