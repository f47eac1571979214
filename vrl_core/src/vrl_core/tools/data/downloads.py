"""Fetches the files that an environment declares. A file gets its name only once it is whole.

gdown does the transfers: it resumes them, retries them, and submits Google Drive's confirmation
form. This module chooses among the mirrors, and checks what arrives.
"""

import hashlib
import shutil
import zipfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Protocol
from urllib.parse import urlsplit

import filelock
import gdown
import requests
from rich.filesize import decimal as size_text

from vrl_core.contract.errors import ConfigError, Halt
from vrl_core.contract.records import Download
from vrl_core.tools.data.unpacking import DAMAGED_ARCHIVE, unpack

MAX_UNDECLARED_BYTES = 20 * 10**9
RETRIES = 3


class Watcher(Protocol):
    """Shows the user how a fetch is going."""

    def say(self, text: str) -> None: ...

    def progress(self, name: str, done: int, total: int | None) -> None: ...


class _MirrorFailed(Exception):
    """The mirror did not give the file."""


class _CannotContinue(_MirrorFailed):
    """The part that was already here is bad, or the mirror does not send parts of files."""


def still_to_fetch(downloads: Sequence[Download], folder: Path) -> int:
    """Return how many bytes are missing, as far as sizes are declared."""
    missing = 0
    for download in downloads:
        target = folder / download.name
        if download.size and not (target.is_file() and target.stat().st_size == download.size):
            begun = sum(part.stat().st_size for part in _staging(target).glob("resumed/*"))
            missing += max(0, download.size - begun)
    return missing


def fetch(downloads: Sequence[Download], folder: Path, watcher: Watcher) -> None:
    """Bring `folder` up to date. Whatever stops it, a second call goes on from there."""
    for name in (each.name for each in downloads):
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise ConfigError(f"the download {name!r} lies outside its folder. Fix its plugin.")
    lock = _lock(folder, watcher)
    try:
        needed, free = still_to_fetch(downloads, folder), shutil.disk_usage(folder).free
        if needed > free:
            raise Halt(
                f"{folder} needs room for {size_text(needed)} more, and its disk has "
                f"{size_text(free)} free. Free some space, or name another folder with --to."
            )
        for download in downloads:
            target = folder / download.name
            _fetch_file(download, target, watcher)
            if download.unpack:
                watcher.say(f"{download.name}: unpacked {unpack(target):,} files.")
    except OSError as error:
        raise Halt(f"cannot write to {folder}: {error}. Fix that and fetch again.") from None
    finally:
        lock.release()


def _lock(folder: Path, watcher: Watcher) -> filelock.BaseFileLock:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".fetch.lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            watcher.say(f"Waiting for another fetch into {folder}.")
            lock.acquire()
    except OSError as error:
        raise ConfigError(
            f"cannot write to {folder}: {error.strerror}. Name another folder with --to."
        ) from None
    return lock


def _fetch_file(download: Download, target: Path, watcher: Watcher) -> None:
    checked = "SHA-256 checked" if download.sha256 else "it has no published checksum"
    if target.exists():
        if not (fault := _fault(download, target)):
            watcher.say(f"{download.name}: already here; {checked}.")
            return
        watcher.say(f"{download.name} {fault}. Fetching it again.")
    received = _from_any_mirror(download, target, watcher)
    if target.exists():
        kept = _set_aside(target)
        watcher.say(f"{download.name}: the earlier file is kept as {kept.name}.")
    received.replace(target)
    shutil.rmtree(_staging(target))
    watcher.say(f"{download.name}: fetched {size_text(target.stat().st_size)}; {checked}.")


def _set_aside(file: Path) -> Path:
    """Rename a file to the first free name of NAME.old, NAME.old1, NAME.old2 and so on."""
    kept, number = file.with_name(f"{file.name}.old"), 0
    while kept.exists():
        number += 1
        kept = file.with_name(f"{file.name}.old{number}")
    return file.rename(kept)


def _from_any_mirror(download: Download, target: Path, watcher: Watcher) -> Path:
    """Return a checked copy from the first mirror that gives one.

    Each mirror is first asked to continue an earlier, partial download. One that cannot is asked
    again, for the whole file, after the others have had their turn.
    """
    # Parts of two different copies could be spliced, so only a file that can be checked is resumed.
    can_resume = bool(download.sha256) or _is_zip(download)
    attempts = deque((url, can_resume) for url in download.urls)
    failures = {}
    while attempts:
        url, resume = attempts.popleft()
        try:
            return _from_mirror(download, url, _staging(target), resume, watcher)
        except _MirrorFailed as error:
            failures[url] = " ".join(str(error).split())
            watcher.say(f"{download.name}: {urlsplit(url).hostname} failed: {failures[url]}")
            if isinstance(error, _CannotContinue):
                attempts.append((url, False))
    listed = "".join(f"\n  {url}: {failure}" for url, failure in failures.items())
    raise Halt(
        f"could not fetch {download.name}.{listed}\nFetch again to go on, name a "
        f"mirror with --from, or put the file in {target.parent} yourself."
    )


def _from_mirror(
    download: Download, url: str, staging: Path, resume: bool, watcher: Watcher
) -> Path:
    def progress(done: int, total: int | None) -> None:
        if download.size and total not in (None, download.size):
            raise _MirrorFailed(f"its copy has {total:,} bytes, not {download.size:,}")
        if done > (download.size or MAX_UNDECLARED_BYTES):
            raise _MirrorFailed("it sends more than was expected")
        watcher.progress(download.name, done, total or download.size)

    folder = staging / ("resumed" if resume else "afresh")
    if not resume:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    continued = any(part.stat().st_size for part in folder.iterdir())
    file = folder / "file"
    try:
        gdown.download(
            url,
            str(file),
            resume=True,
            retries=RETRIES,
            timeout=30,
            progress=progress,
            quiet=True,
            use_cookies=False,  # These would be the user's own Google cookies.
        )
        if fault := _fault(download, file):
            raise _MirrorFailed(f"its copy {fault}")
    except _MirrorFailed as error:
        shutil.rmtree(folder)
        if continued:
            raise _CannotContinue(error) from None
        raise
    except (requests.RequestException, gdown.FileURLRetrievalError) as error:
        raise _MirrorFailed(error) from None
    except gdown.DownloadError as error:
        # A broken connection is the cause of gdown's error. A refused range has no cause.
        if resume and error.__cause__ is None:
            raise _CannotContinue(error) from None
        raise _MirrorFailed(error.__cause__ or error) from None
    return file


def _fault(download: Download, file: Path) -> str | None:
    """Return what is wrong with a file, as the rest of a sentence about it."""
    with file.open("rb") as content:
        opening = content.read(1024).lstrip().lower()
    if opening.startswith((b"<!doctype html", b"<html")) and ".htm" not in download.name:
        return "is a web page, such as a quota notice"
    size = file.stat().st_size
    if download.size not in (None, size):
        return f"has {size:,} bytes, not {download.size:,}"
    if download.sha256:
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        if digest == download.sha256.lower():
            return None
        return f"has the SHA-256 {digest}, not {download.sha256}"
    if _is_zip(download) and not _is_whole_zip(file):
        return "is not a whole zip archive"
    return None if size else "is empty"


def _is_zip(download: Download) -> bool:
    return download.unpack and not download.name.endswith((".tar", ".tar.gz", ".tgz", ".tar.bz2"))


def _is_whole_zip(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.testzip() is None
    except DAMAGED_ARCHIVE:
        return False


def _staging(target: Path) -> Path:
    """Return the hidden folder that holds a download until it is whole."""
    return target.with_name(f".{target.name}.fetching")
