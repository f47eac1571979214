"""Finds the files that a plugin's behaviour can depend on."""

import ast
import functools
import importlib.machinery
import itertools
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from vrl_core.runtime.plugins.digests import LARGE_FILE, files_in
from vrl_core.runtime.plugins.entry_points import is_vrls_own

_CODE_SUFFIXES = {".py", ".js", ".md", ".txt", ".j2", ".jinja", ".toml", ".yaml", ".yml", ".json"}
_LARGEST_SOURCE = 2**20
_MOST_OTHER_FILES = 1000


def sources_of(module: ModuleType) -> set[Path]:
    """Return a module's whole top-level package, and the user's own modules that it imports."""
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    if hasattr(top, "__path__"):
        return _with_imports({path for root in top.__path__ for path in _code_in(Path(root))})
    return sources_of_file(Path(module.__file__ or ""))


def sources_of_file(file: Path) -> set[Path]:
    """Return a file, the files beside it that it mentions, and so on, with all their imports."""
    found, unread = {file}, [file]
    beside = {path.name for path in file.parent.iterdir()}
    while unread:
        words = set(re.findall(r"\w[\w.-]{0,99}", unread.pop().read_text("utf-8", "replace")))
        stems = {word.partition(".")[0] for word in words}
        mentioned = (words | stems | {f"{stem}.py" for stem in stems}) & beside
        new = {path for name in mentioned for path in _code_in(file.parent / name)}
        new |= {file.parent / name for name in words & beside if _is_data(file.parent / name)}
        new -= found
        found |= new
        unread += [path for path in new if path.suffix == ".py"]
    return _with_imports(found)


def _is_data(path: Path) -> bool:
    """Tell whether a file that a plugin names may be something that it reads, such as examples."""
    return path.is_file() and path.suffix != ".log" and path.stat().st_size < LARGE_FILE


@functools.lru_cache(2**16)
def is_library(path: Path) -> bool:
    """Tell whether a file belongs to Python itself or to an installed package."""
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(installed) or any(path.is_relative_to(folder) for folder in _library_folders())


@functools.cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages()]
    return [path for folder in folders for path in (Path(folder), Path(folder).resolve())]


def _with_imports(files: set[Path]) -> set[Path]:
    """Add the user's own modules that these files import, directly or not."""
    found, unread = set(files), list(files)
    names: set[str] = set()
    while unread:
        file = unread.pop()
        if file.suffix != ".py" or any(map(is_vrls_own, file.parts)) or is_library(file):
            continue
        for name in _imported_names(file.read_bytes()) - names:
            names.add(name)
            new = set(_own_module(name)) - found
            found |= new
            unread += new
    return found


@functools.lru_cache(1024)
def _imported_names(source: bytes) -> frozenset[str]:
    try:
        nodes = list(_statements(ast.parse(source)))
    except (SyntaxError, ValueError):
        return frozenset()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return frozenset(name.partition(".")[0] for name in names)


def _statements(parent: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes under `parent` but for expressions, which hold no import statement."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.expr):
            yield node
            yield from _statements(node)


def _own_module(name: str) -> Iterator[Path]:
    """Yield the files of a top-level module, unless it is a library. Nothing is imported."""
    if name in sys.stdlib_module_names or is_vrls_own(name):
        return
    spec = getattr(sys.modules.get(name), "__spec__", None)
    spec = spec or importlib.machinery.PathFinder.find_spec(name)
    if spec:
        for place in spec.submodule_search_locations or [spec.origin]:
            if place and not is_library(Path(place)):
                yield from _code_in(Path(place))


def _code_in(place: Path) -> Iterator[Path]:
    """Yield all the Python files at `place`, and a limited number of other small text files."""
    others = itertools.count()
    for path in files_in(place) if place.is_dir() else [place]:
        if path.suffix == ".py" and path.is_file():
            yield path
        elif path.suffix in _CODE_SUFFIXES and path.is_file():
            small = path.stat().st_size < _LARGEST_SOURCE
            if small and next(others) < _MOST_OTHER_FILES:
                yield path
