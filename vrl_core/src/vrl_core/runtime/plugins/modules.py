"""Imports a plugin's file, and notices when the code in memory is older than that on disk."""

import contextlib
import functools
import hashlib
import importlib.util
import secrets
import sys
import time
import traceback
import types
from collections.abc import Collection, Iterator
from pathlib import Path

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.plugins.digests import file_digest
from vrl_core.runtime.plugins.entry_points import is_vrls_own
from vrl_core.runtime.plugins.sources import is_library, sources_of_file

_FILE_MODULE = "vrl_file_"
_IMPORTED_AT = time.time()
_THIS_PROCESS = secrets.token_hex()

_fresh: dict[Path, str] = {}
"""The digest that each helper of a plugin file had when we last made sure of its import."""
_imports_seen: list[object] = []
"""Keeps module specs alive, so that the id of one stands for one import."""


def run_file(path: Path) -> types.ModuleType:
    """Run a plugin's file afresh, with whatever it imports of the user's own code."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    _forget_stale_helpers(path)
    module = types.ModuleType(f"{_FILE_MODULE}{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = lines[-1] if lines else ""
        raise ConfigError(f"{path}{where} failed to load: {one_line(error)}") from None
    return module


def doubtful_imports(files: Collection[Path]) -> list[str]:
    """Return a mark for each of these files that was imported, perhaps before its last edit.

    A mark is unique to that one import, so what was played with it is checked by replay later.
    """
    marks = []
    edited = [file for file in files if file.stat().st_mtime > _process_start()]
    for _, module, file in _loaded(edited):
        if _fresh.get(file) != file_digest(file):
            _imports_seen.append(module.__spec__)
            marks.append(f"{_THIS_PROCESS}/{id(module.__spec__)}")
    return marks


def one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def _forget_stale_helpers(file: Path) -> None:
    """Have the file's helpers imported again, if one was edited or another folder's is in use."""
    _prefer_neighbours(file)
    helpers = {path for path in sources_of_file(file) - {file} if path.suffix == ".py"}
    loaded = list(_loaded(helpers))
    if doubtful_imports(helpers):
        for name, _, _ in loaded:
            del sys.modules[name]
    for helper in helpers:
        if _fresh.get(helper) != (now := file_digest(helper)):
            _fresh[helper] = now
            # Cached bytecode misses an edit that keeps the size within the same second.
            with contextlib.suppress(OSError):
                Path(importlib.util.cache_from_source(str(helper))).unlink()
    importlib.invalidate_caches()


def _prefer_neighbours(file: Path) -> None:
    """Have a plugin file import the helpers beside it, not another folder's of the same name."""
    folders = {Path(module.__file__ or "").parent for module in _file_modules()} - {file.parent}
    rivals = [folder for folder in map(str, folders) if folder in sys.path]
    first = min(map(sys.path.index, [*rivals, str(file.parent)]))
    sys.path.remove(str(file.parent))
    sys.path.insert(first, str(file.parent))
    neighbours = {path.stem for path in file.parent.iterdir()}
    for name, _, helper in _loaded(_fresh):
        top = name.partition(".")[0]
        is_beside_it = (
            helper.is_relative_to(file.parent / top) or helper == file.parent / f"{top}.py"
        )
        if top in neighbours and not is_beside_it and any(map(helper.is_relative_to, folders)):
            del sys.modules[name]


def _file_modules() -> list[types.ModuleType]:
    return [module for name, module in list(sys.modules.items()) if name.startswith(_FILE_MODULE)]


def _loaded(files: Collection[Path]) -> Iterator[tuple[str, types.ModuleType, Path]]:
    """Yield the name, module and path of each of these files that the user's code has imported."""
    by_name = {str(file): file for file in files}
    if not by_name:
        return
    for name, module in list(sys.modules.items()):  # With torch loaded there are thousands.
        file = by_name.get(getattr(module, "__dict__", {}).get("__file__") or "")
        if not file or is_library(file) or is_vrls_own(name):
            continue
        if name != "__main__" and not name.startswith(_FILE_MODULE):
            yield name, module, file


@functools.cache
def _process_start() -> float:
    import psutil

    # The system's figure can be up to a second early.
    return min(_IMPORTED_AT, psutil.Process().create_time() + 1)
