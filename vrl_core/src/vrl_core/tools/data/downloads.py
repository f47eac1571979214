"""Fetches the files that an environment declares. A file gets its name only once it is whole."""

import hashlib
import os
import re
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Protocol
from urllib.parse import urlsplit

import filelock
import httpx2
from rich.filesize import decimal as size_text

from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.records import Download
from vrl_core.tools.data.unpacking import need_space, unpack

MAX_UNDECLARED_BYTES = 20 * 10**9
PAUSES = (0.5, 2.0)
"""Seconds before each further attempt at a mirror. An attempt that gets further is not counted."""
_LONGEST_PAUSE = 60
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class Watcher(Protocol):
    def say(self, text: str) -> None: ...

    def progress(self, name: str, done: int, total: int | None) -> None: ...


class _BadMirror(Exception):
    """Asking this mirror again would not help."""


def still_to_fetch(downloads: Sequence[Download], folder: Path) -> int:
    """How many bytes are missing, as far as sizes are declared."""
    return sum(
        max(0, each.size - _size(_partial(folder / each.name)))
        for each in downloads
        if each.size and _size(folder / each.name) != each.size
    )


def fetch(downloads: Sequence[Download], folder: Path, watcher: Watcher) -> None:
    """Bring `folder` up to date. Whatever stops it, a second call goes on from there."""
    for name in (each.name for each in downloads):
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise ConfigError(f"the download {name!r} lies outside its folder. Fix its plugin.")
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
    headers = {"User-Agent": "vrl", "Accept-Encoding": "identity"}
    try:
        need_space(folder, still_to_fetch(downloads, folder))
        with httpx2.Client(headers=headers, timeout=30, follow_redirects=True) as client:
            for download in downloads:
                target = folder / download.name
                _fetch_file(client, download, target, watcher)
                if download.unpack:
                    watcher.say(f"{download.name}: {unpack(target)}")
    except OSError as error:
        raise Halt(f"cannot write to {folder}: {error}. Fix that and fetch again.") from None
    finally:
        lock.release()


def _fetch_file(client: httpx2.Client, download: Download, target: Path, watcher: Watcher) -> None:
    checked = "SHA-256 checked" if download.sha256 else "it has no published checksum"
    if target.exists():
        if not (fault := _fault(download, target)):
            watcher.say(f"{download.name}: already here; {checked}.")
            return
        watcher.say(f"{download.name} {fault}. Fetching it again.")
    target.parent.mkdir(parents=True, exist_ok=True)
    transfer, failures = _Transfer(client, download, _partial(target), watcher), []
    for url in download.urls:
        try:
            transfer.complete(url)
            break
        except (_BadMirror, Outage) as error:
            failures.append(f"\n  {url}: {error}")
            watcher.say(f"{download.name}: {urlsplit(url).hostname} failed: {error}")
    else:
        raise Halt(
            f"could not fetch {download.name}.{''.join(failures)}\nFetch again to go on, name a "
            f"mirror with --from, or put the file in {target.parent} yourself."
        )
    if target.exists():
        names = (target.with_name(f"{target.name}.old{number or ''}") for number in range(10**6))
        kept = target.rename(next(name for name in names if not name.exists()))
        watcher.say(f"{download.name}: the earlier file is kept as {kept.name}.")
    transfer.file.replace(target)
    watcher.say(f"{download.name}: fetched {size_text(_size(target))}; {checked}.")


class _Transfer:
    """One partial file. With a checksum any mirror may continue it; without, only the same copy."""

    def __init__(
        self, client: httpx2.Client, download: Download, file: Path, watcher: Watcher
    ) -> None:
        self.file = file
        self._client, self._download, self._watcher = client, download, watcher
        self._origin = file.with_name(f"{file.name}-origin")
        self._one_piece = False

    def complete(self, url: str) -> None:
        while True:
            digest = self._receive_patiently(url)
            fault = _fault(self._download, self.file, digest)
            self._origin.unlink(missing_ok=True)
            if not fault:
                return
            self.file.unlink()
            if self._one_piece:  # otherwise the earlier piece may be the bad one
                raise _BadMirror(f"its copy {fault}")

    def _receive_patiently(self, url: str) -> str | None:
        pauses, furthest = iter(PAUSES), _size(self.file)
        while True:
            try:
                return self._receive(url)
            except (httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
                raise _BadMirror(error) from None
            except httpx2.HTTPError as error:
                outage = Outage(str(error) or type(error).__name__)
            except Outage as error:
                outage = error
            if _size(self.file) > furthest:
                pauses, furthest = iter(PAUSES), _size(self.file)
            elif (pause := next(pauses, None)) is None:
                raise outage
            else:
                time.sleep(min(_LONGEST_PAUSE, outage.retry_after or pause))

    def _receive(self, url: str) -> str | None:
        """Fill the file, and return its SHA-256 if that came for free."""
        download, headers, self._one_piece = self._download, {}, False
        origin = self._origin.read_text("utf-8") if self._origin.exists() else ""
        source, _, version = origin.partition("\n")
        if not download.sha256 and source == url and version:
            headers["If-Range"] = version
        have = _size(self.file) if download.sha256 or headers else 0
        if have and have == download.size:
            return None
        ask = headers | {"Range": f"bytes={have}-"} if have else {}
        with self._client.stream("GET", url, headers=ask) as response:
            if have and response.status_code == 416:
                self.file.unlink()
                return self._receive(url)
            start, total = self._extent(response, have)
            need_space(self.file.parent, (total or 0) - _size(self.file))
            self._one_piece = start == 0
            with self.file.open("a+b" if start else "w+b") as file:
                self._origin.write_text(f"{url}\n{_version(response)}", "utf-8")
                file.seek(0)
                digest, done = hashlib.file_digest(file, "sha256"), start
                for chunk in response.iter_bytes():
                    if (done := done + len(chunk)) > (download.size or MAX_UNDECLARED_BYTES):
                        raise _BadMirror("it sends more than was expected")
                    file.write(chunk)
                    digest.update(chunk)
                    self._watcher.progress(download.name, done, total)
                file.flush()
                os.fsync(file.fileno())
        if total and done < total:
            raise Outage(f"it stopped after {done:,} of {total:,} bytes")
        return digest.hexdigest()

    def _extent(self, response: httpx2.Response, have: int) -> tuple[int, int | None]:
        """Where the body starts in the file, and the file's whole size if that is known."""
        status, headers = response.status_code, response.headers
        if status in (408, 429) or status >= 500:
            pause = headers.get("Retry-After", "")
            raise Outage(f"HTTP {status}", retry_after=int(pause) if pause.isdecimal() else None)
        if status not in (200, 206):
            raise _BadMirror(f"HTTP {status}")
        if "text/html" in headers.get("Content-Type", "") and ".htm" not in self._download.name:
            raise _BadMirror("it sends a web page, such as a quota notice, in place of the file")
        length = "" if "Content-Encoding" in headers else headers.get("Content-Length", "")
        start, total = 0, int(length) if length.isdecimal() else None
        if status == 206:
            stated = _CONTENT_RANGE.fullmatch(headers.get("Content-Range", ""))
            if not stated or int(stated[1]) not in (0, have):
                raise _BadMirror("it sends another part of the file than was asked for")
            start, total = int(stated[1]), int(stated[2])
        expected = self._download.size
        if expected and total not in (None, expected):
            raise _BadMirror(f"its copy has {total:,} bytes, not {expected:,}")
        return start, total or expected


def _version(response: httpx2.Response) -> str:
    """What to send as If-Range. Empty where the bytes on disk are not those that were sent."""
    tag = response.headers.get("ETag", "")
    version = tag if tag.startswith('"') else response.headers.get("Last-Modified", "")
    return version if version.isascii() and "Content-Encoding" not in response.headers else ""


def _fault(download: Download, file: Path, digest: str | None = None) -> str | None:
    """What is wrong with a file, as the rest of a sentence about it."""
    if download.size not in (None, size := _size(file)):
        return f"has {size:,} bytes, not {download.size:,}"
    if not download.sha256:
        if download.unpack and not zipfile.is_zipfile(file):
            return "is not a whole zip archive"
        return None if size else "is empty"
    if digest is None:
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
    if digest != download.sha256.lower():
        return f"has the SHA-256 {digest}, not {download.sha256}"
    return None


def _partial(target: Path) -> Path:
    return target.with_name(f"{target.name}.part")


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0
