"""Reads a run, finished or in progress. It runs none of the run's code."""

import functools
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import cattrs

from vrl_core.contract.calls import Message, Request, Usage
from vrl_core.contract.errors import ConfigError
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

FILE = "run.sqlite"
FORMAT = 1
APPLICATION_ID = int.from_bytes(b"vrl\0")


class Tables:
    """The queries that readers and the writer share."""

    db: sqlite3.Connection
    path: Path

    def check_format(self) -> None:
        (application,) = self.db.execute("PRAGMA application_id").fetchone()
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if application != APPLICATION_ID:
            raise ConfigError(f"{self.path} is not a vrl run. Name the folder that `vrl run` made.")
        if version > FORMAT:
            raise ConfigError(f"{self.path} has format {version}, from a newer vrl. Upgrade vrl.")

    def studies(self) -> Iterator[StudyRecord]:
        """The study as each session ran it, newest first."""
        for (text,) in self.db.execute("SELECT study FROM sessions ORDER BY id DESC").fetchall():
            yield loads(text, StudyRecord)

    def sessions(self) -> list[SessionRecord]:
        rows = self.db.execute(
            "SELECT id, started, versions, redone, source, seconds, stopped FROM sessions"
        )
        return [SessionRecord(r[0], r[1], json.loads(r[2]), json.loads(r[3]), *r[4:]) for r in rows]

    def pairs(self) -> list[Pair]:
        """The planned pairs, by setting and then in the environment's order."""
        rows = self.db.execute(
            "SELECT id, environment, model, case_id, repeat, family, ordinal FROM pairs"
            " WHERE ordinal IS NOT NULL ORDER BY environment, model, ordinal, repeat"
        )
        return [Pair(*row) for row in rows]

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
            " estimated, seconds, redone FROM calls WHERE stop_reason IS NOT NULL"
            f" {'' if pair is None else 'AND pair = :pair'} ORDER BY pair, arm, trial, id",
            {"pair": pair},
        )
        for row in rows:
            head: list[Any] = [*row[:9], Usage(*row[9:15]), bool(row[15]), row[16], bool(row[17])]
            yield CallRecord(*head)

    def exchange(self, call: int) -> Exchange | None:
        row = self.db.execute("SELECT reply, reasoning FROM calls WHERE id = ?", (call,)).fetchone()
        if row is None:
            return None
        request, _ = self.request(call)
        return Exchange(request.messages, request.choices, *(self.blob(each) or "" for each in row))

    def request(self, call: int) -> tuple[Request, bytes]:
        """A call's request, and the digest that was taken of it when it was sent."""
        query = (
            "SELECT content, digest FROM calls JOIN blobs ON blobs.id = request WHERE calls.id = ?"
        )
        text, digest = self.db.execute(query, (call,)).fetchone()
        sent = json.loads(text)
        messages = tuple(Message(m[0], self.blob(m[1]), self.blob(m[2])) for m in sent["messages"])
        return Request(messages, sent["max_tokens"], tuple(sent["choices"] or ()) or None), digest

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
            uri = f"{self.path.resolve().as_uri()}?mode=ro"
            self.db = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)
            self.db.executescript("PRAGMA trusted_schema = OFF; BEGIN")
            self.check_format()
        except sqlite3.DatabaseError as error:
            raise self._unreadable(error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.db.close()
        if isinstance(
            error, sqlite3.DatabaseError | json.JSONDecodeError | cattrs.BaseValidationError
        ):
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> ConfigError:
        return ConfigError(
            f"{self.path} cannot be read as a run: {error}. Name the folder that `vrl run` made, "
            "or restore a whole copy of it."
        )

    @functools.cached_property
    def study(self) -> StudyRecord:
        for study in self.studies():
            return study
        raise ConfigError(f"{self.path} holds no study yet. Start one with `vrl run`.")

    def history(self, pair: Pair, condition: str) -> list[TrialRecord]:
        """A condition's finished trials on a pair, the shared first one included."""
        first = self.study.conditions[condition].first[pair.environment]
        return self.trials(pair.id, first) + self.trials(pair.id, condition)
