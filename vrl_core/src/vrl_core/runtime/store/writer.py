"""Writes a run. One process at a time; every method commits before it returns."""

import contextlib
import datetime
import hashlib
import json
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import filelock

from vrl_core.contract.calls import Reply, Request, Usage
from vrl_core.contract.errors import ConfigError, Halt
from vrl_core.runtime.store.reader import APPLICATION_ID, FILE, FORMAT, Run, Tables
from vrl_core.runtime.store.records import StudyRecord, TrialRecord, dumps

_REMEMBERED_BLOBS = 50_000


@attrs.frozen
class Place:
    """Where in the study a call belongs."""

    pair: int
    arm: str
    trial: int
    phase: str


def digest(content: str | bytes) -> bytes:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).digest()[:16]


class Store(Tables):
    def __init__(self, folder: Path, source: Path | None = None) -> None:
        """Open or create the run in `folder`. A new one starts as a copy of `source`, if given."""
        self.path = folder / FILE
        self.session = 0
        self._blobs: OrderedDict[bytes, int] = OrderedDict()
        self._closing = threading.Event()
        with contextlib.ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(folder / "run.lock", timeout=0))
                if source and not self.path.exists():
                    _copy(source, self.path)
                self.db = sqlite3.connect(
                    self.path, timeout=30, isolation_level=None, check_same_thread=False
                )
                stack.callback(self.db.close)
                self._prepare()
                if source and not any(session.source for session in self.sessions()):
                    raise ConfigError(
                        f"{folder} holds a run of its own, so it cannot start from {source}. "
                        "Choose a new --out, or leave out --from."
                    )
            except filelock.Timeout:
                raise ConfigError(
                    f"{folder} is in use by another `vrl run`. Wait for it, or choose another "
                    "--out. `vrl report` works on it meanwhile."
                ) from None
            except (OSError, sqlite3.DatabaseError) as error:
                raise ConfigError(f"cannot keep a run in {folder}: {error}. Check --out.") from None
            self._open = stack.pop_all()
        self._syncer = threading.Thread(target=self._sync, daemon=True)
        self._syncer.start()

    def _prepare(self) -> None:
        if not self.value("SELECT count(*) FROM sqlite_master"):
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            self.db.executescript(f"BEGIN; {schema} {marks} COMMIT;")
        self.check_format()
        self.db.executescript(
            "PRAGMA trusted_schema = OFF; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA wal_autocheckpoint = 8000;"
        )

    def _sync(self) -> None:
        """A commit survives a killed process at once, and a power cut after the next of these."""
        with contextlib.closing(sqlite3.connect(self.path)) as db:
            while not self._closing.wait(1):
                with contextlib.suppress(sqlite3.Error):  # the writer reports a full disk
                    db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._syncer.join()
        with self._open, contextlib.suppress(sqlite3.Error):  # a reader may still be there
            # Back to a single file, which can be mailed, and read from a read-only folder.
            self.db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[Callable[..., sqlite3.Cursor]]:
        try:
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                yield self.db.execute
        except sqlite3.OperationalError as error:
            self._blobs.clear()
            raise Halt(
                f"cannot write to {self.path}: {error}. If the disk is full, free some space."
            ) from None

    def _insert(self, table: str, **row: Any) -> int:
        query = f"REPLACE INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})"
        return self.db.execute(query, tuple(row.values())).lastrowid or 0

    def _blob(self, content: str | bytes) -> int:
        return self.db.execute("INSERT INTO blobs VALUES (NULL, ?)", (content,)).lastrowid or 0

    def _shared_blob(self, content: str | bytes) -> int:
        """A conversation sends its past again with every turn; store each message once."""
        key = digest(content)
        if key not in self._blobs:
            self._blobs[key] = self._blob(content)
            if len(self._blobs) > _REMEMBERED_BLOBS:
                self._blobs.popitem(last=False)
        self._blobs.move_to_end(key)
        return self._blobs[key]

    def begin(
        self,
        study: StudyRecord,
        manifest: Iterable[tuple[str, str, str, int, str | None, str, int]],
        versions: Mapping[str, str],
        redone: Sequence[str],
        discarded: Sequence[str],
    ) -> None:
        """Start a session on a new manifest, after throwing away the `discarded` arms."""
        with self._transaction() as execute:
            for arm in discarded:
                execute("UPDATE calls SET redone = 1 WHERE arm = ?", (arm,))
                execute("DELETE FROM trials WHERE arm = ?", (arm,))
                execute("DELETE FROM images WHERE arm = ?", (arm,))
                execute("DELETE FROM arms WHERE condition = ?", (arm,))
            execute(  # an environment with no results yet may have been given other options
                "DELETE FROM starts WHERE environment NOT IN (SELECT environment FROM pairs"
                " WHERE EXISTS (SELECT 1 FROM trials WHERE pair = pairs.id))"
            )
            execute("UPDATE pairs SET ordinal = NULL")
            self.db.executemany(
                "INSERT INTO pairs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (environment, model, case_id, repeat) DO UPDATE"
                " SET ordinal = excluded.ordinal, family = excluded.family",
                manifest,
            )
            self._began = time.monotonic()
            self.session = self._insert(
                "sessions",
                started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
                study=dumps(study),
                versions=json.dumps(versions),
                redone=json.dumps(redone),
            )

    def end(self, stopped: str | None) -> None:
        with self._transaction() as execute:
            row = (time.monotonic() - self._began, stopped, self.session)
            execute("UPDATE sessions SET seconds = ?, stopped = ? WHERE id = ?", row)

    def save_arm(
        self, pair: int, condition: str, first_success: int | None, unfinished: str | None = None
    ) -> None:
        with self._transaction() as execute:
            row = (pair, condition, unfinished, first_success, self.session)
            execute("REPLACE INTO arms VALUES (?, ?, ?, ?, ?)", row)

    def save_trial(
        self,
        pair: int,
        arm: str,
        record: TrialRecord,
        images: Mapping[int, bytes],
        codes: tuple[str, str],
    ) -> None:
        with self._transaction() as execute:
            self._insert(
                "trials",
                pair=pair,
                arm=arm,
                **record.summary(),
                detail=self._blob(dumps(record)),
                play_code=codes[0],
                memory_code=codes[1],
                session=self.session,
            )
            for step, png in images.items():
                row = (pair, arm, record.played.trial, step, self._shared_blob(png))
                execute("REPLACE INTO images VALUES (?, ?, ?, ?, ?)", row)

    def has_trial(self, pair: int, arm: str, trial: int) -> bool:
        query = "SELECT 1 FROM trials WHERE pair = ? AND arm = ? AND trial = ?"
        return bool(self.value(query, pair, arm, trial))

    def codes(self) -> Iterator[tuple[int, str, str, str]]:
        """For each pair and arm, the digests of the code that made its trials."""
        return self.db.execute("SELECT DISTINCT pair, arm, play_code, memory_code FROM trials")

    def accept_code(self, rows: Iterable[tuple[str, str, int, str]]) -> None:
        with self._transaction():
            query = "UPDATE trials SET play_code = ?, memory_code = ? WHERE pair = ? AND arm = ?"
            self.db.executemany(query, rows)

    def same_start(self, environment: str, case: str, trial: int, code: str, start: str) -> bool:
        """Whether this is how the trial started before. The first start sets the standard."""
        key, mark = (environment, case, trial, code), digest(start)
        where = "environment = ? AND case_id = ? AND trial = ? AND code = ?"
        if known := self.value(f"SELECT digest FROM starts WHERE {where}", *key):
            return bool(known == mark)
        with self._transaction() as execute:
            execute("INSERT INTO starts VALUES (?, ?, ?, ?, ?)", (*key, mark))
        return True

    def archive(self, environment: str, key: str, text: str) -> None:
        with self._transaction() as execute:
            execute("INSERT INTO archive VALUES (?, ?, ?)", (environment, key, text))

    def journal(self, place: Place) -> Iterator[tuple[str, bytes, Reply]]:
        """The role, the request's digest and the reply of each call answered at a place."""
        rows = self.db.execute(
            "SELECT role, digest, content, stop_reason, estimated, input_tokens, output_tokens,"
            " cached_tokens, cache_write_tokens, reasoning_tokens"
            " FROM calls JOIN blobs ON blobs.id = reply"
            " WHERE pair = ? AND arm = ? AND trial = ? AND phase = ? AND NOT redone"
            " ORDER BY position, calls.id",
            (place.pair, place.arm, place.trial, place.phase),
        )
        for role, request, text, stop_reason, estimated, *tokens in rows.fetchall():
            usage = None if estimated else Usage(*tokens)
            yield role, request, Reply(text, usage, stop_reason.replace("empty", "end"))

    def open_call(self, place: Place, request: Request, bound: Usage, **columns: Any) -> int:
        with self._transaction():
            messages = [
                (m.role, self._shared_blob(m.content), m.image and self._shared_blob(m.image))
                for m in request.messages
            ]
            sent = {"messages": messages, "max_tokens": request.max_tokens}
            return self._insert(
                "calls",
                pair=place.pair,
                arm=place.arm,
                trial=place.trial,
                phase=place.phase,
                request=self._blob(json.dumps({**sent, "choices": request.choices})),
                bound_input=bound.input_tokens,
                bound_output=bound.output_tokens,
                bound_usd=bound.cost_usd,
                **columns,
            )

    def answer_call(self, call: int, reply: Reply, usage: Usage, seconds: float) -> None:
        empty = reply.stop_reason == "end" and not reply.text.strip()
        with self._transaction() as execute:
            execute(
                "UPDATE calls SET stop_reason = ?, reply = ?, reasoning = ?, seconds = ?,"
                " estimated = ?, input_tokens = ?, output_tokens = ?, cached_tokens = ?,"
                " cache_write_tokens = ?, reasoning_tokens = ?, cost_usd = ? WHERE id = ?",
                (
                    "empty" if empty else reply.stop_reason,
                    self._shared_blob(reply.text),
                    self._blob(reply.reasoning) if reply.reasoning else None,
                    seconds,
                    reply.usage is None,
                    *attrs.astuple(usage, recurse=False),
                    call,
                ),
            )

    def drop_call(self, call: int) -> None:
        with self._transaction() as execute:
            execute("DELETE FROM calls WHERE id = ?", (call,))

    def reprice(
        self, model: str, cost: Callable[[Usage, float], float], most: Callable[..., float]
    ) -> None:
        """Work out the costs and reservations of a model's calls again."""
        self.db.create_function("cost", 6, lambda when, *tokens: cost(Usage(*tokens), when))
        self.db.create_function("most", 3, most)
        with self._transaction() as execute:
            execute(
                "UPDATE calls SET bound_usd = most(bound_input, bound_output, started), cost_usd ="
                " CASE WHEN stop_reason IS NOT NULL THEN cost(started, input_tokens, output_tokens,"
                " cached_tokens, cache_write_tokens, reasoning_tokens) END WHERE model = ?",
                (model,),
            )

    def held(self) -> tuple[int, float]:
        """The tokens and dollars that count against the caps."""
        tokens, usd = self.db.execute(
            "SELECT total(iif(estimated = 0, input_tokens + output_tokens, bound_input +"
            " bound_output)), total(iif(estimated = 0, cost_usd, bound_usd)) FROM calls"
        ).fetchone()
        return int(tokens), usd

    def spent(self, pair: int, arm: str, measure: str, through: int) -> float:
        """What an arm's own answered calls on a pair used, up to a trial."""
        column = {"tokens": "input_tokens + output_tokens", "cost_usd": "cost_usd"}[measure]
        query = f"SELECT total({column}) FROM calls WHERE pair = ? AND arm = ? AND trial <= ?"
        return float(self.value(f"{query} AND NOT redone", pair, arm, through))

    def holdings(self) -> set[tuple[str, str, str]]:
        """Each environment, model and arm under which a result or a reply is stored."""
        rows = self.db.execute(
            "SELECT DISTINCT environment, model, arm FROM trials JOIN pairs ON pairs.id = pair"
            " UNION SELECT environment, calls.model, arm FROM calls JOIN pairs ON pairs.id = pair"
            " WHERE stop_reason IS NOT NULL AND NOT redone"
        )
        return set(rows)

    def pair_ids(self) -> dict[tuple[str, str, str, int], int]:
        rows = self.db.execute("SELECT environment, model, case_id, repeat, id FROM pairs")
        return {row[:4]: row[4] for row in rows}

    def errors(self) -> list[tuple[str, str]]:
        """The arm and the traceback of each exception in a plugin, on a planned pair."""
        return self.db.execute(
            "SELECT arm, error FROM trials JOIN pairs ON pairs.id = pair"
            " WHERE error IS NOT NULL AND ordinal IS NOT NULL"
        ).fetchall()


def _copy(source: Path, target: Path) -> None:
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    with Run(source) as run, contextlib.closing(sqlite3.connect(partial)) as copy:
        run.db.backup(copy)
        copy.execute("UPDATE sessions SET source = ? WHERE source IS NULL", (str(source),))
        copy.commit()
    partial.replace(target)
