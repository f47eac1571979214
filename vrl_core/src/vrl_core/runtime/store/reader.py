"""Reads a run, finished or in progress. It runs none of the run's code."""

import functools
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import cattrs

from vrl_core.contract.calls import Reply, Request, Served, Usage
from vrl_core.contract.codec import decode
from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.store import files
from vrl_core.runtime.store.files import FILE, unreadable
from vrl_core.runtime.store.migrations import migrate
from vrl_core.runtime.store.records import (
    USAGE_COLUMNS,
    ArmRecord,
    CallRecord,
    DroppedPair,
    Exchange,
    Pair,
    SessionRecord,
    StudyRecord,
    TrialRecord,
    loads,
)
from vrl_core.runtime.store.requests import RequestTable
from vrl_core.runtime.store.streams import StreamTables

T = TypeVar("T")

UNREADABLE = (sqlite3.DatabaseError, json.JSONDecodeError, cattrs.BaseValidationError)
"""Reading a damaged run can raise these."""

SELECT_PAIRS = (
    "SELECT id, environment, model, case_id, repeat, family, ordinal,"
    " coalesce(position, id), stream_position FROM pairs"
)
"""This selects the fields of `Pair`, in their order."""


class Tables:
    """The queries that readers and the writer share."""

    db: sqlite3.Connection
    path: Path

    def studies(self) -> Iterator[StudyRecord]:
        """Yield the study as each session ran it, newest first."""
        for (text,) in self.db.execute("SELECT study FROM sessions ORDER BY id DESC").fetchall():
            yield loads(text, StudyRecord)

    def sessions(self) -> list[SessionRecord]:
        return [
            SessionRecord(
                id=row["id"],
                started=row["started"],
                versions=json.loads(row["versions"]),
                redone=json.loads(row["redone"]),
                source=row["source"],
                seconds=row["seconds"],
                stopped=row["stopped"],
                redone_cases=json.loads(row["redone_cases"]),
                capped=bool(row["capped"]),
            )
            for row in self._named_rows("SELECT * FROM sessions")
        ]

    def pairs(self) -> list[Pair]:
        """Return the planned pairs, by setting and then in the environment's order."""
        rows = self.db.execute(
            f"{SELECT_PAIRS} WHERE ordinal IS NOT NULL ORDER BY environment, model, ordinal, repeat"
        )
        return [Pair(*row) for row in rows]

    def pair_ids(self) -> dict[tuple[str, str, str, int], int]:
        """Return the id of every pair ever planned, by environment, model, case and repeat."""
        rows = self.db.execute("SELECT environment, model, case_id, repeat, id FROM pairs")
        return {row[:4]: row[4] for row in rows}

    def identities(self, environment: str) -> list[str]:
        """Return the suite, task, state and seed of each planned case, as JSON."""
        query = "SELECT DISTINCT identity FROM pairs WHERE environment = ? AND ordinal IS NOT NULL"
        return [identity for (identity,) in self.db.execute(query, (environment,))]

    def pair_identities(self) -> dict[int, str]:
        """Return the identity of each planned pair's case, by the pair's id."""
        return dict(self.db.execute("SELECT id, identity FROM pairs WHERE ordinal IS NOT NULL"))

    def codes(self) -> Iterator[tuple[int, str, str, str]]:
        """Yield each pair and arm with the digests of the code that played and advised it."""
        return self.db.execute("SELECT DISTINCT pair, arm, play_code, memory_code FROM trials")

    def dropped_pairs(self) -> list[DroppedPair]:
        """Return the pairs that were played and are no longer planned."""
        rows = self.db.execute(
            "SELECT environment, model, coalesce(planned_in, max(session)),"
            " count(first_success) NOT IN (0, count(*))"
            " FROM pairs JOIN arms ON pair = id WHERE ordinal IS NULL GROUP BY id"
        )
        return [DroppedPair(*row) for row in rows]

    def first_session_with_results(self) -> int | None:
        first: int | None = self.value("SELECT min(session) FROM arms WHERE unfinished IS NULL")
        return first

    def holdings(self) -> set[tuple[str, str, str]]:
        """Return each environment, model and arm under which a result or a reply is stored."""
        rows = self.db.execute(
            "SELECT DISTINCT environment, model, arm FROM trials JOIN pairs ON pairs.id = pair"
            " UNION SELECT environment, model, arm FROM service_calls JOIN pairs ON pairs.id = pair"
            " UNION SELECT environment, calls.model, arm FROM calls JOIN pairs ON pairs.id = pair"
            " WHERE stop_reason IS NOT NULL AND NOT redone AND NOT void"
        )
        return set(rows)

    def arms(self) -> dict[tuple[int, str], ArmRecord]:
        """Return the outcomes by pair and condition, including some no longer planned."""
        rows = self.db.execute(
            "SELECT pair, condition, unfinished, first_success, session FROM arms"
        )
        return {row[:2]: ArmRecord(*row[2:]) for row in rows}

    def trial(self, pair: int, arm: str, trial: int) -> TrialRecord | None:
        row = self.db.execute(
            "SELECT content FROM trials JOIN blobs ON blobs.id = detail"
            " WHERE pair = ? AND arm = ? AND trial = ?",
            (pair, arm, trial),
        ).fetchone()
        return loads(row[0], TrialRecord) if row else None

    def trials(self, pair: int, arm: str) -> list[TrialRecord]:
        rows = self.db.execute(
            "SELECT content FROM trials JOIN blobs ON blobs.id = detail"
            " WHERE pair = ? AND arm = ? ORDER BY trial",
            (pair, arm),
        )
        return [loads(text, TrialRecord) for (text,) in rows]

    def calls(self, pair: int | None = None) -> Iterator[CallRecord]:
        """Yield the answered calls of one pair, or of the whole run, in the protocol's order."""
        of_pair = "" if pair is None else "AND pair = :pair"
        query = (
            f"SELECT * FROM calls WHERE stop_reason IS NOT NULL {of_pair}"
            " ORDER BY pair, arm, trial, id"
        )
        for row in self._named_rows(query, pair=pair):
            yield CallRecord(
                id=row["id"],
                pair=row["pair"],
                arm=row["arm"],
                trial=row["trial"],
                phase=row["phase"],
                role=row["role"],
                position=row["position"],
                model=row["model"],
                stop_reason=row["stop_reason"],
                usage=Usage(*(row[name] for name in USAGE_COLUMNS)),
                estimated=bool(row["estimated"]),
                seconds=row["seconds"],
                redone=bool(row["redone"]),
                void=bool(row["void"]),
                served=Served(
                    row["served_model"], row["served_fingerprint"], row["served_provider"]
                ),
            )

    def exchange(self, call: int) -> Exchange | None:
        """Return the request and the reply of a call, or None if there is no such call."""
        row = self.db.execute("SELECT request, reply FROM calls WHERE id = ?", (call,)).fetchone()
        if row is None:
            return None
        request, reply = row
        return Exchange(
            decode_stored(self.requests.read(request), Request),
            decode_stored(self.blob(reply), Reply) if reply else None,
        )

    def request_is_intact(self, call: int) -> bool:
        return self.requests.is_intact(self.value("SELECT request FROM calls WHERE id = ?", call))

    @functools.cached_property
    def requests(self) -> RequestTable:
        return RequestTable(self.db)

    @functools.cached_property
    def streams(self) -> StreamTables:
        return StreamTables(self.db)

    def summaries(self, pair: int) -> dict[tuple[str, int], dict[str, Any]]:
        """Return, by arm and trial, the columns that reports read instead of the whole record."""
        rows = self._named_rows("SELECT * FROM trials WHERE pair = :pair", pair=pair)
        return {(row["arm"], row["trial"]): dict(row) for row in rows}

    def damage(self) -> list[str]:
        """Return what SQLite's own check finds wrong with the file."""
        return [text for (text,) in self.db.execute("PRAGMA integrity_check") if text != "ok"]

    def image(self, pair: int, arm: str, trial: int, step: int) -> bytes | None:
        query = (
            "SELECT content FROM images JOIN blobs ON blobs.id = png"
            " WHERE pair = ? AND arm = ? AND trial = ? AND step = ?"
        )
        return self.value(query, pair, arm, trial, step)  # type: ignore[no-any-return]

    def archived(self, environment: str, key: str) -> str | None:
        query = "SELECT text FROM archive WHERE environment = ? AND key = ?"
        return self.value(query, environment, key)  # type: ignore[no-any-return]

    def services(self, environment: str) -> dict[str, list[str]]:
        """Return what each outside service of an environment has said that it is, oldest first."""
        query = "SELECT service, served FROM services WHERE environment = ? ORDER BY rowid"
        found: dict[str, list[str]] = {}
        for service, served in self.db.execute(query, (environment,)):
            found.setdefault(service, []).append(served)
        return found

    def blob(self, number: int | None) -> Any:
        return number and self.value("SELECT content FROM blobs WHERE id = ?", number)

    def value(self, query: str, *parameters: object) -> Any:
        """Return the first column of a query's first row, or None if it has no row."""
        row = self.db.execute(query, parameters).fetchone()
        return row[0] if row else None

    def _named_rows(self, query: str, **parameters: object) -> Iterator[sqlite3.Row]:
        cursor = self.db.execute(query, parameters)
        cursor.row_factory = sqlite3.Row
        return cursor


class Run(Tables):
    """One consistent snapshot of a run. Use it in a `with` block, and open it again to refresh."""

    def __init__(self, run: str | os.PathLike[str]) -> None:
        self.path = Path(run) if Path(run).is_file() else Path(run, FILE)
        if not self.path.is_file():
            raise ConfigError(
                f"there is no run at {Path(run)}. Name the folder that `vrl run` made."
            )
        try:
            self.db = open_for_reading(self.path)
        except sqlite3.DatabaseError as error:
            raise unreadable(self.path, error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.db.close()
        if isinstance(error, UNREADABLE):
            raise unreadable(self.path, error) from None

    @functools.cached_property
    def study(self) -> StudyRecord:
        newest = next(self.studies(), None)
        if newest is None:
            raise ConfigError(f"{self.path} holds no study yet. Start one with `vrl run`.")
        return newest

    def history(self, pair: Pair, condition: str) -> list[TrialRecord]:
        """Return a condition's finished trials on a pair, the shared first one included."""
        first = self.study.conditions[condition].first[pair.environment]
        return self.trials(pair.id, first) + self.trials(pair.id, condition)


def decode_stored(encoded: bytes | str, cls: type[T]) -> T:
    try:
        return decode(encoded, cls)
    except (ValueError, TypeError, LookupError) as error:
        raise sqlite3.DataError(f"a stored {cls.__name__} is garbled ({error})") from None


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Open a snapshot of a run. One in an older format is read from a copy, and left as it is."""
    db = files.open_read_only(path)
    try:
        if files.format_of(db, path) == files.FORMAT:
            return db
        copy = files.temporary_copy(path, lambda target: migrate(db, target))
    except BaseException:
        db.close()
        raise
    db.close()
    return files.open_read_only(copy)
