"""Writes a run's sessions, trials and outcomes. Every method commits before it returns."""

import datetime
import json
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import attrs

from vrl_core.contract.codec import digest
from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.store.calls import CallTable
from vrl_core.runtime.store.database import Database
from vrl_core.runtime.store.files import unreadable
from vrl_core.runtime.store.reader import UNREADABLE, Run, Tables
from vrl_core.runtime.store.records import StudyRecord, TrialRecord, dumps
from vrl_core.runtime.store.services import ServiceTable
from vrl_core.runtime.store.stream_writer import StreamWriter
from vrl_core.runtime.study.arms import Code
from vrl_core.runtime.study.manifest import Entry


@attrs.frozen
class Discard:
    """Trials that are to be played again. Their calls stay in the ledger."""

    arm: str
    pair: int | None = None
    """None stands for every pair."""


def _columns(entry: Entry) -> tuple[object, ...]:
    """Return the values of an entry's row in `pairs`.

    A training pair has no ordinal, so nothing that reads the scored pairs can meet it.
    """
    ordinal = None if entry.training else entry.ordinal
    return *entry.key, entry.case.family, json.dumps(entry.identity), ordinal, entry.stream_position


class Store(Tables):
    """The run in `folder`, held open by one process at a time. Use it in a `with` block."""

    def __init__(self, folder: Path, source: Path | None = None) -> None:
        self._database = Database(folder, source)
        self._source = source
        self.db, self.path = self._database.db, self._database.path
        self.call_table = CallTable(self._database)
        self.service_table = ServiceTable(self._database)
        self.streams: StreamWriter = StreamWriter(self._database)
        self.session = 0

    def __enter__(self) -> Self:
        try:
            if self._source:
                self._require_copy_of(self._source)
        except BaseException:
            self._database.close()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._database.close()
        if isinstance(error, UNREADABLE):
            raise unreadable(self.path, error) from None

    def _require_copy_of(self, source: Path) -> None:
        """Refuse a folder that is no copy of `source`, since it would pay again for those calls."""
        folder = self.path.parent
        copied = self.db.execute(
            "SELECT source, started, study FROM sessions WHERE source IS NOT NULL ORDER BY id"
        ).fetchall()
        if not copied:
            raise ConfigError(
                f"{folder} holds a run of its own, so it cannot start from {source}. "
                "Choose a new --out, or leave out --from."
            )
        if not source.exists() and copied[-1][0] == str(source):
            return
        with Run(source) as run:
            theirs = run.db.execute("SELECT started, study FROM sessions ORDER BY id").fetchall()
        if theirs != [row[1:] for row in copied]:
            raise ConfigError(
                f"{folder} started from {copied[-1][0]} as it then stood, and cannot take in "
                f"{source} as well. Choose a new --out, or leave out --from."
            )

    def begin(
        self,
        study: StudyRecord,
        manifest: Iterable[Entry],
        versions: Mapping[str, str],
        redone: Sequence[str] = (),
        redone_cases: Mapping[str, Sequence[str]] | None = None,
        discards: Iterable[Discard] = (),
    ) -> None:
        """Start a session on a new manifest, after throwing away what is to be redone."""
        with self._database.transaction() as db:
            for discard in discards:
                self._discard(discard)
            for table in ("starts", "services"):
                db.execute(  # An environment with no results yet may have been given other options.
                    f"DELETE FROM {table} WHERE environment NOT IN (SELECT environment FROM pairs"
                    " WHERE EXISTS (SELECT 1 FROM trials WHERE pair = pairs.id)"
                    " OR EXISTS (SELECT 1 FROM service_calls WHERE pair = pairs.id))"
                )
            self._replace_manifest(manifest)
            self._began = time.monotonic()
            self.session = self._database.insert(
                "sessions",
                started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
                study=dumps(study),
                versions=json.dumps(versions),
                redone=json.dumps(redone),
                redone_cases=json.dumps(redone_cases or {}),
            )
            db.execute("UPDATE pairs SET planned_in = ? WHERE ordinal IS NOT NULL", (self.session,))
        self._database.checkpoint()  # A copy of the file alone now shows that a session is open.

    def _replace_manifest(self, manifest: Iterable[Entry]) -> None:
        """Plan exactly these pairs. One that is no longer planned keeps its row and its results."""
        by_ordinal = sorted(enumerate(manifest), key=lambda numbered: numbered[1].ordinal)
        self.db.execute("UPDATE pairs SET ordinal = NULL, stream_position = NULL")
        self.db.executemany(
            "INSERT INTO pairs (environment, model, case_id, repeat, family, identity, ordinal,"
            " stream_position, position) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (environment, model, case_id, repeat) DO UPDATE SET"
            " ordinal = excluded.ordinal, position = excluded.position,"
            " stream_position = excluded.stream_position, family = excluded.family",
            ((*_columns(entry), position) for position, entry in by_ordinal),
        )

    def _discard(self, discard: Discard) -> None:
        pairs = "" if discard.pair is None else " AND pair = :pair"
        for statement in (
            "UPDATE calls SET redone = 1 WHERE arm = :arm",
            "DELETE FROM trials WHERE arm = :arm",
            "DELETE FROM service_calls WHERE arm = :arm",
            "DELETE FROM images WHERE arm = :arm",
            "DELETE FROM lessons WHERE arm = :arm",
            "DELETE FROM rebuilds WHERE arm = :arm",
            "DELETE FROM arms WHERE condition = :arm",
        ):
            self.db.execute(statement + pairs, attrs.asdict(discard))

    def end(self, stopped: str | None, *, capped: bool = False) -> None:
        with self._database.transaction() as db:
            row = (time.monotonic() - self._began, stopped, capped, self.session)
            db.execute("UPDATE sessions SET seconds = ?, stopped = ?, capped = ? WHERE id = ?", row)

    def save_arm(
        self, pair: int, condition: str, first_success: int | None, unfinished: str | None = None
    ) -> None:
        with self._database.transaction():
            self._database.insert(
                "arms",
                pair=pair,
                condition=condition,
                unfinished=unfinished,
                first_success=first_success,
                session=self.session,
            )

    def save_trial(
        self, pair: int, arm: str, record: TrialRecord, images: Mapping[int, bytes], code: Code
    ) -> None:
        insert, trial = self._database.insert, record.played.trial
        with self._database.transaction() as db:
            if record.played.service_calls:
                moved = "DELETE FROM service_calls WHERE pair = ? AND arm = ? AND trial = ?"
                db.execute(moved, (pair, arm, trial))
            insert(
                "trials",
                pair=pair,
                arm=arm,
                **record.summary(),
                detail=self._database.insert_blob(dumps(record)),
                play_code=code.play,
                memory_code=code.advice,
                session=self.session,
            )
            blobs = {png: self._database.insert_blob(png) for png in dict.fromkeys(images.values())}
            for step, png in images.items():
                insert("images", pair=pair, arm=arm, trial=trial, step=step, png=blobs[png])

    def has_trial(self, pair: int, arm: str, trial: int) -> bool:
        query = "SELECT 1 FROM trials WHERE pair = ? AND arm = ? AND trial = ?"
        return bool(self.value(query, pair, arm, trial))

    def has_worked(self, environment: str, model: str, arm: str, phase: str) -> bool:
        """Tell whether an arm's stored trials show that its Actor or its update is not broken."""
        shown = "1" if phase == "play" else "(advice_chars > 0 OR error IS NOT NULL)"
        query = (
            "SELECT 1 FROM pairs JOIN trials ON pair = pairs.id"
            f" WHERE environment = ? AND model = ? AND arm = ? AND {shown} LIMIT 1"
        )
        return bool(self.value(query, environment, model, arm))

    def accept_code(self, accepted: Iterable[tuple[int, str, Code]]) -> None:
        with self._database.transaction() as db:
            db.executemany(
                "UPDATE trials SET play_code = ?, memory_code = ? WHERE pair = ? AND arm = ?",
                ((code.play, code.advice, pair, arm) for pair, arm, code in accepted),
            )

    def same_start(self, environment: str, case: str, trial: int, code: str, start: str) -> bool:
        """Tell whether a trial starts as it did before. Its first start is recorded."""
        key, mark = (environment, case, trial, code), digest(start)
        where = "environment = ? AND case_id = ? AND trial = ? AND code = ?"
        if known := self.value(f"SELECT digest FROM starts WHERE {where}", *key):
            return bool(known == mark)
        with self._database.transaction() as db:
            db.execute("INSERT INTO starts VALUES (?, ?, ?, ?, ?)", (*key, mark))
        return True

    def archive(self, environment: str, key: str, text: str) -> None:
        with self._database.transaction() as db:
            db.execute("INSERT INTO archive VALUES (?, ?, ?)", (environment, key, text))

    def errors(self) -> list[tuple[str, str]]:
        """Return the arm and the traceback of each exception in a plugin, on a planned pair."""
        return self.db.execute(
            "SELECT arm, error FROM (SELECT pair, arm, error FROM trials"
            " UNION ALL SELECT pair, arm, error FROM lessons) JOIN pairs ON pairs.id = pair"
            " WHERE error IS NOT NULL AND coalesce(ordinal, stream_position) IS NOT NULL"
        ).fetchall()
