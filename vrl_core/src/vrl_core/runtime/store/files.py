"""The files of a run: making them, and telling whether those at hand are whole."""

import atexit
import contextlib
import functools
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from vrl_core.contract.errors import ConfigError

FILE = "run.sqlite"
FORMAT = 2
APPLICATION_ID = int.from_bytes(b"vrl\0")

_WRITE_VERSION = 18
"""The byte of SQLite's header that is 2 while the file has a write-ahead log."""
_copies: dict[tuple[object, ...], Path] = {}
_copying = threading.RLock()


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def mark_of(path: Path) -> Path:
    """Return the file that holds an open run's newest blob id, which shows if any is lost."""
    return path.with_name(f"{path.name}-mark")


def create(path: Path, fill: Callable[[sqlite3.Connection], object] | None = None) -> None:
    """Make a run in the present format. It appears at `path` whole, or not at all."""
    partial = path.with_name(f"{path.name}-partial")
    partial.unlink(missing_ok=True)
    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
    try:
        with contextlib.closing(sqlite3.connect(partial)) as db:
            db.executescript(
                f"PRAGMA journal_mode = OFF; BEGIN; {schema} PRAGMA user_version = {FORMAT};"
                f" PRAGMA application_id = {APPLICATION_ID}; COMMIT;"
            )
            if fill:
                fill(db)
                db.commit()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def format_of(db: sqlite3.Connection, path: Path) -> int:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID or version < 1:
        raise ConfigError(f"{path} is not a vrl run. Name the folder that `vrl run` made.")
    if version > FORMAT:
        raise ConfigError(f"{path} has format {version}, from a newer vrl. Upgrade vrl.")
    return int(version)


def require_whole(path: Path) -> None:
    """Refuse a file that is empty, or that was copied without the log that holds its end."""
    with path.open("rb") as file:
        header = file.read(100)
    if not header:
        raise ConfigError(
            f"{path} is empty, as after a copy that failed. Restore a whole copy of the run or, "
            "to start afresh, delete the file."
        )
    has_log = header[_WRITE_VERSION : _WRITE_VERSION + 1] == b"\2"
    if has_log and not log_of(path).exists() and _lacks_its_end(path):
        raise ConfigError(
            f"{path} was still open or had been killed when it was copied, and {log_of(path).name},"
            " which holds its latest replies, is missing. Copy the whole folder. If that file is "
            "lost, make an empty one of that name to go on without them."
        )


def open_read_only(path: Path) -> sqlite3.Connection:
    """Open one consistent snapshot, also where nothing may be written beside the file."""
    require_whole(path)
    try:
        return _snapshot(path, "mode=ro")
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            raise
    # SQLite reads a write-ahead log through an index file, which it cannot make here.
    if not log_of(path).exists():
        return _snapshot(path, "immutable=1")
    return _snapshot(temporary_copy(path, functools.partial(_copy_with_log, path)), "mode=ro")


def temporary_copy(path: Path, make: Callable[[Path], object]) -> Path:
    """Return a file that `make` derives from a run, once for as long as the run is unchanged."""
    stats = [each.stat() for each in (path, log_of(path)) if each.exists()]
    kind = getattr(make, "func", make).__qualname__
    key = (path.resolve(), kind, *((each.st_size, each.st_mtime_ns) for each in stats))
    with _copying:
        if key not in _copies:
            folder = tempfile.mkdtemp(prefix="vrl-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            make(Path(folder, FILE))
            _copies[key] = Path(folder, FILE)
        return _copies[key]


def unreadable(path: Path, error: object) -> ConfigError:
    return ConfigError(
        f"{path} cannot be read as a run: {error}. Name the folder that `vrl run` made, or restore "
        "a whole copy of it."
    )


def _snapshot(path: Path, option: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?{option}"
    db = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)
    try:
        db.executescript("PRAGMA trusted_schema = OFF; BEGIN; SELECT count(*) FROM sqlite_master")
    except BaseException:
        db.close()
        raise
    return db


def _copy_with_log(path: Path, target: Path) -> None:
    shutil.copyfile(path, target)
    shutil.copyfile(log_of(path), log_of(target))


def _lacks_its_end(path: Path) -> bool:
    """Tell whether a file whose write-ahead log is missing has lost commits with it.

    It has not if some program folded the log into the file when closing it.
    """
    with contextlib.closing(_snapshot(path, "immutable=1")) as db:
        format_of(db, path)
        (newest,) = db.execute("SELECT ifnull(max(id), 0) FROM blobs").fetchone()
        last = db.execute("SELECT seconds FROM sessions ORDER BY id DESC").fetchone()
    with contextlib.suppress(OSError, ValueError):
        return bool(newest < int(mark_of(path).read_text(encoding="ascii")))
    return last is None or last[0] is None
