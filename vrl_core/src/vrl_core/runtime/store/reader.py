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
    ArmRecord,
    CallRecord,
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
"""What reading a damaged run can raise."""


class Tables:
    """The queries that readers and the writer share."""

    db: sqlite3.Connection
    path: Path

    def studies(self) -> Iterator[StudyRecord]:
        """The study as each session ran it, newest first."""
        for (text,) in self.db.execute("SELECT study FROM sessions ORDER BY id DESC").fetchall():
            yield loads(text, StudyRecord)

    def sessions(self) -> list[SessionRecord]:
        rows = self.db.execute(
            "SELECT id, started, versions, redone, source, seconds, stopped, redone_cases, capped"
            " FROM sessions"
        )
        return [
            SessionRecord(
                id,
                started,
                json.loads(versions),
                json.loads(redone),
                source,
                seconds,
                stopped,
                json.loads(cases),
                bool(capped),
            )
            for id, started, versions, redone, source, seconds, stopped, cases, capped in rows
        ]

    def pairs(self) -> list[Pair]:
        """The planned pairs, by setting and then in the environment's order."""
        rows = self.db.execute(
            "SELECT id, environment, model, case_id, repeat, family, ordinal,"
            " coalesce(position, id), stream_position FROM pairs WHERE ordinal IS NOT NULL"
            " ORDER BY environment, model, ordinal, repeat"
        )
        return [Pair(*row) for row in rows]

    def pair_ids(self) -> dict[tuple[str, str, str, int], int]:
        """The id of every pair that was ever planned, by environment, model, case and repeat."""
        rows = self.db.execute("SELECT environment, model, case_id, repeat, id FROM pairs")
        return {row[:4]: row[4] for row in rows}

    def identities(self, environment: str) -> list[str]:
        """The suite, task, state and seed of each of an environment's planned cases, as JSON."""
        query = "SELECT DISTINCT identity FROM pairs WHERE environment = ? AND ordinal IS NOT NULL"
        return [identity for (identity,) in self.db.execute(query, (environment,))]

    def dropped_pairs(self) -> list[tuple[str, str, int, bool]]:
        """The played pairs that are no longer planned.

        Each has its environment, its model, the last session that planned it, and whether some of
        its conditions solved it and others did not.
        """
        return self.db.execute(
            "SELECT environment, model, coalesce(planned_in, max(session)),"
            " count(first_success) NOT IN (0, count(*))"
            " FROM pairs JOIN arms ON pair = id WHERE ordinal IS NULL GROUP BY id"
        ).fetchall()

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
        """By pair and condition. It may hold some that the study no longer plans."""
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
        """The answered calls of one pair, or of the whole run, in the protocol's order."""
        rows = self.db.execute(
            "SELECT id, pair, arm, trial, phase, role, position, model, stop_reason, input_tokens,"
            " output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, cost_usd,"
            " estimated, seconds, redone, void, served_model, served_fingerprint, served_provider"
            " FROM calls WHERE stop_reason IS NOT NULL"
            f" {'' if pair is None else 'AND pair = :pair'} ORDER BY pair, arm, trial, id",
            {"pair": pair},
        )
        for row in rows:
            fields: list[Any] = [*row[:9], Usage(*row[9:15])]
            estimated, seconds, redone, void = row[15:19]
            fields += [bool(estimated), seconds, bool(redone), bool(void), Served(*row[19:])]
            yield CallRecord(*fields)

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
        """By arm and trial, the columns that reports read in place of the whole record."""
        cursor = self.db.execute("SELECT * FROM trials WHERE pair = ?", (pair,))
        names = [column[0] for column in cursor.description]
        return {row[1:3]: dict(zip(names, row, strict=True)) for row in cursor}

    def damage(self) -> list[str]:
        return [text for (text,) in self.db.execute("PRAGMA integrity_check") if text != "ok"]

    def image(self, pair: int, arm: str, trial: int, step: int) -> bytes | None:
        return self.value(  # type: ignore[no-any-return]
            "SELECT content FROM images JOIN blobs ON blobs.id = png"
            " WHERE pair = ? AND arm = ? AND trial = ? AND step = ?",
            *(pair, arm, trial, step),
        )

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
        row = self.db.execute(query, parameters).fetchone()
        return row[0] if row else None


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
        for study in self.studies():
            return study
        raise ConfigError(f"{self.path} holds no study yet. Start one with `vrl run`.")

    def history(self, pair: Pair, condition: str) -> list[TrialRecord]:
        """A condition's finished trials on a pair, the shared first one included."""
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
