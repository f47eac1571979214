"""The one connection that writes a run: its lock, its transactions and its write-ahead log."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from vrl_core.contract.errors import ConfigError, Halt
from vrl_core.runtime.store import files
from vrl_core.runtime.store.migrations import migrate
from vrl_core.runtime.store.reader import Run


class Database:
    def __init__(self, folder: Path, source: Path | None = None) -> None:
        """Open or create the run in `folder`. A new one starts as a copy of `source`, if given."""
        self.path = folder / files.FILE
        self._newest_blob = 0
        self._closing = threading.Event()
        with contextlib.ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(folder / "run.lock", timeout=0))
                self._create_or_upgrade(source)
                self._connect(stack)
            except filelock.Timeout:
                raise ConfigError(
                    f"{folder} is in use by another `vrl run`. Wait for it, or choose another "
                    "--out. `vrl report` works on it meanwhile."
                ) from None
            except (OSError, sqlite3.OperationalError) as error:
                raise ConfigError(f"cannot keep a run in {folder}: {error}. Check --out.") from None
            except sqlite3.DatabaseError as error:
                raise files.unreadable(self.path, error) from None
            self._open = stack.pop_all()
        self._syncer = threading.Thread(target=self._sync, daemon=True)
        self._syncer.start()

    def _connect(self, stack: contextlib.ExitStack) -> None:
        self.db: sqlite3.Connection = sqlite3.connect(
            self.path, timeout=30, isolation_level=None, check_same_thread=False
        )
        stack.callback(self.db.close)
        self._mark = stack.enter_context(files.mark_of(self.path).open("wb", buffering=0))
        self._newest_blob = self.db.execute("SELECT max(id) FROM blobs").fetchone()[0] or 0
        self._write_mark()
        self.db.executescript(
            "PRAGMA trusted_schema = OFF; PRAGMA journal_mode = WAL;"
            " PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000;"
        )

    def close(self) -> None:
        """Close the run. It becomes a single file, unless a reader still has it open."""
        self._closing.set()
        self._syncer.join()
        with self._open, contextlib.suppress(sqlite3.Error):
            self.db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            self._mark.close()
            files.mark_of(self.path).unlink(missing_ok=True)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commit what the block writes. A commit survives a killed process at once."""
        newest = self._newest_blob
        try:
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                yield self.db
        except sqlite3.OperationalError as error:
            raise Halt(
                f"cannot write to {self.path}: {error}. If the disk is full, free some space."
            ) from None
        if self._newest_blob != newest:
            self._write_mark()

    def insert(self, table: str, **row: Any) -> int:
        """Insert a row, or replace the one with the same key, and return its id."""
        query = f"REPLACE INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})"
        return self.db.execute(query, tuple(row.values())).lastrowid or 0

    def insert_blob(self, content: str | bytes) -> int:
        self._newest_blob = self.insert("blobs", content=content)
        return self._newest_blob

    def checkpoint(self, db: sqlite3.Connection | None = None) -> None:
        """Copy the log into the file, after which its commits also survive a power cut."""
        with contextlib.suppress(sqlite3.Error):  # The next transaction reports a full disk.
            (db or self.db).execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _sync(self) -> None:
        with contextlib.closing(sqlite3.connect(self.path)) as db:
            while not self._closing.wait(1):
                self.checkpoint(db)

    def _write_mark(self) -> None:
        with contextlib.suppress(OSError):
            self._mark.seek(0)
            self._mark.write(b"%20d" % self._newest_blob)

    def _create_or_upgrade(self, source: Path | None) -> None:
        if not self.path.exists():
            if files.log_of(self.path).exists():
                raise files.unreadable(self.path, "it is missing, though its log is there")
            files.create(self.path, None if source is None else lambda db: _copy(source, db))
            return
        files.require_whole(self.path)
        upgraded = self.path.with_name(f"{self.path.name}-upgraded")
        with contextlib.closing(sqlite3.connect(self.path, timeout=30)) as db:
            db.execute("PRAGMA trusted_schema = OFF")
            version = files.format_of(db, self.path)
            (soundness,) = db.execute("PRAGMA quick_check(1)").fetchone()
            if soundness != "ok":
                raise sqlite3.DatabaseError(" ".join(soundness.split()))
            if version == files.FORMAT:
                return
            db.execute("PRAGMA journal_mode = DELETE")  # Its log must not outlive it.
            migrate(db, upgraded)
        upgraded.replace(self.path)


def _copy(source: Path, copy: sqlite3.Connection) -> None:
    with Run(source) as run:
        run.db.backup(copy)
    copy.execute("PRAGMA journal_mode = DELETE")
    copy.execute("UPDATE sessions SET source = ? WHERE source IS NULL", (str(source),))
