"""Digests of what files and folders hold, such as a model's weights."""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vrl_core.contract.codec import digest
from vrl_core.contract.options import cache_folder

LARGE_FILE = 2**24
"""The digest of a larger file is kept on disk, so that a resume does not read it again."""


def short_digest(content: Any) -> str:
    """Return a short digest of text, bytes or JSON data."""
    text = content if isinstance(content, str | bytes) else json.dumps(content, sort_keys=True)
    return digest(text).hex()[:12]


def file_digest(path: Path) -> str:
    stat = path.stat()
    if stat.st_size < LARGE_FILE:
        return _read(path)
    return _remembered(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def folder_digest(folder: Path) -> str | None:
    """Return a digest of the names and contents of a folder's files, or None if it has none."""
    files = [(path.relative_to(folder).as_posix(), file_digest(path)) for path in files_in(folder)]
    return short_digest(files) if files else None


def files_in(folder: Path) -> Iterator[Path]:
    """Yield a folder's files in a fixed order, without hidden ones, bytecode and stored runs."""
    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen or "run.sqlite" in names or "run.lock" in names:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.is_file())


def _read(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


@functools.cache
def _remembered(path: Path, *version: int) -> str:
    """Return a large file's digest from the cache, unless its size or its times have changed."""
    note = cache_folder("digests") / short_digest([str(path), *version])
    with contextlib.suppress(OSError):
        if known := note.read_text(encoding="ascii"):
            return known
    found = _read(path)
    with contextlib.suppress(OSError):  # Without a cache folder, the file is read each time.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(found, encoding="ascii")
    return found
