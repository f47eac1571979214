"""Finds the cached index of a catalogue, or builds it. An incomplete one is never used."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import attrs

from vrl_core import ConfigError, cache_folder
from vrl_plugins_envs.webshop.build import build
from vrl_plugins_envs.webshop.files import Files, digest

FORMAT = 1
"""Raise it with any change to what an index holds."""
_MANIFEST = "manifest.json"
_LONG_BUILD = 10**8


@attrs.frozen
class Index:
    folder: Path
    hashes: dict[str, str]
    """The SHA-256 of each data file, by its role."""


def open_index(files: Files) -> Index:
    """Return the index of these files, building it first if need be."""
    home = cache_folder("webshop-index") / _short_digest(os.fsencode(files.products.resolve()))
    try:
        folder = home / _fingerprint(files)
        return _open_if_complete(folder) or _build_once(files, folder)
    except OSError as error:
        raise ConfigError(
            f"cannot build WebShop's index in {home}: {error}. It takes about as much room as "
            "the data. Free some, or set VRL_CACHE to a folder that can be written to."
        ) from None


def _short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _fingerprint(files: Files) -> str:
    """Return a digest of the files' sizes, times and first 4 MiB, which is quick to work out."""
    marks: list[object] = [FORMAT]
    for path in files.paths.values():
        with path.open("rb") as file:
            marks += [path.stat().st_size, path.stat().st_mtime_ns, _short_digest(file.read(2**22))]
    return _short_digest(repr(marks).encode())


def _open_if_complete(folder: Path) -> Index | None:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        whole = all((folder / name).stat().st_size == size for name, size in manifest["sizes"])
    except (OSError, ValueError):
        return None
    return Index(folder, manifest["hashes"]) if whole else None


def _build_once(files: Files, folder: Path) -> Index:
    """Build the index under a lock. Its manifest is written last, to mark it as complete."""
    with _locked(folder.parent):
        if index := _open_if_complete(folder):
            return index
        shutil.rmtree(folder.parent, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with _progress(files.products) as on_progress:
                build(files, folder, on_progress)
                hashes = {role: digest(path) for role, path in files.paths.items()}
            sizes = [(path.name, _flushed_size(path)) for path in folder.iterdir()]
            (folder / _MANIFEST).write_text(json.dumps({"hashes": hashes, "sizes": sizes}))
        except BaseException:
            shutil.rmtree(folder.parent, ignore_errors=True)
            raise
    return Index(folder, hashes)


def _flushed_size(path: Path) -> int:
    with path.open("ab") as file:
        os.fsync(file)
        return file.tell()


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    import filelock

    home.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(home.with_suffix(".lock"))
    try:
        held = lock.acquire(timeout=2)
    except filelock.Timeout:
        print("Waiting for another process to finish WebShop's index.", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield


@contextmanager
def _progress(products: Path) -> Iterator[Callable[[int], None]]:
    """Show a build's progress: as a bar on a terminal, and else as a line for each tenth."""
    from rich.console import Console
    from rich.filesize import decimal
    from rich.progress import Progress

    console, size, tenths = Console(stderr=True), products.stat().st_size, 0
    print(f"Indexing {products.name} ({decimal(size)}). This is done once.", file=sys.stderr)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Reading products", total=size)

        def on_progress(done: int) -> None:
            nonlocal tenths
            bar.update(task, completed=done)
            if done == size:
                bar.update(task, visible=False)
                bar.add_task("Writing the index", total=None)
            if not console.is_terminal and size > _LONG_BUILD and done * 10 // size > tenths:
                tenths = done * 10 // size
                print(f"Read {tenths}0% of {products.name}.", file=sys.stderr)

        yield on_progress
