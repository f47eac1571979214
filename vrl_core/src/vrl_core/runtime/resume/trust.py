"""Keeps a run that came from a stranger from running code on this machine.

A run's config may name a module or a program in any spelling, such as the Gymnasium id
`theirgame:2048-v0`. So what is guarded is the import itself, and the start of a program.
"""

import contextlib
import functools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.options import PROGRAM, cache_folder
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.plugins.options import options_of
from vrl_core.runtime.plugins.registry import Registered, Registry
from vrl_core.runtime.plugins.sources import is_library
from vrl_core.runtime.store.records import EnvironmentRecord, StudyRecord

_NAMES_CODE = re.compile(r"\.py:|^[\w.]+:[A-Za-z_]")
"""It matches `file.py:Class` and `module:Name`, which reach even a module that is imported."""


def remember(study: StudyRecord) -> None:
    """Note that this user has run these environments, so that replaying them is safe."""
    tables = study.environments.values()
    for record in (*tables, *(each.training for each in tables if each.training)):
        with contextlib.suppress(OSError):  # `vrl verify` then asks for the study file.
            _mark(record).parent.mkdir(parents=True, exist_ok=True)
            _mark(record).touch()


def was_run_here(record: EnvironmentRecord) -> bool:
    return _mark(record).exists()


def harmless_options(record: EnvironmentRecord) -> dict[str, Any]:
    """Return a stranger's options, without any that says where a program lies on their machine."""
    for text in _texts(record.given):
        if _NAMES_CODE.search(text):
            raise refusal(text)
    programs = [key for key in record.plugin.neutral if shutil.which(str(record.given.get(key)))]
    return {key: value for key, value in record.given.items() if key not in programs}


def without_programs(options: Mapping[str, Any], plugin: Registered) -> dict[str, Any]:
    """Leave out the options that the installed plugin marks as naming a program to start."""
    fields = options_of(plugin.cls)
    programs = [key for key, field in fields.items() if PROGRAM.items() <= field.metadata.items()]
    return {key: value for key, value in options.items() if key not in programs}


def refusal(code: object) -> ConfigError:
    return ConfigError(
        f"replaying it would run {code}, which you have not run before. If you trust that code, "
        "name its study with --study."
    )


@attrs.define(eq=False)
class _Ban:
    """What may not run while a stranger's environment is open."""

    texts: set[str]
    """These are the strings among its options."""
    modules: set[str]
    """These words in them could name a module."""
    plugin_folders: list[Path]
    refused: object = None

    def forbids_file(self, file: Path) -> bool:
        if any(file.is_relative_to(folder) for folder in self.plugin_folders):
            return False
        module = file.parent.name if file.stem == "__init__" else file.stem
        return module in self.modules or not is_library(file)

    def forbids_program(self, executable: object, arguments: object) -> bool:
        command = arguments if isinstance(arguments, list | tuple) else [arguments]
        started = (each for each in (executable, *command[:1]) if isinstance(each, str | Path))
        return any(os.fspath(each) in self.texts for each in started)


_bans: list[_Ban] = []


@contextlib.contextmanager
def running_none_of(options: Mapping[str, Any], plugin: Registered) -> Iterator[None]:
    """Refuse the modules and programs that `options` name, and any file that is not installed."""
    _watch_the_interpreter()
    texts = set(_texts(options))
    words = {word for text in texts if not os.path.isabs(text) for word in re.findall(r"\w+", text)}  # noqa: PTH117
    ban = _Ban(texts, words - set(plugin.cls.requires), list(_plugin_folders()))
    _bans.append(ban)
    try:
        yield
    except Exception:
        if ban.refused is None:
            raise
    finally:
        _bans.remove(ban)
    if ban.refused is not None:  # The environment may have reported it in words of its own.
        raise refusal(ban.refused)


@functools.cache
def _watch_the_interpreter() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    for ban in _bans:
        if event == "exec":
            file = Path(getattr(arguments[0], "co_filename", ""))
            if file.is_file() and ban.forbids_file(file.absolute()):
                ban.refused = file
                raise refusal(file)
        elif event == "subprocess.Popen" and ban.forbids_program(*arguments[:2]):
            ban.refused = arguments[0] or arguments[1]
            raise refusal(ban.refused)


def _plugin_folders() -> Iterator[Path]:
    """Yield where the installed plugins lie, which for an editable install is no library folder."""
    for claims in Registry().claims.values():
        for plugin in claims:
            top = sys.modules[plugin.cls.__module__.partition(".")[0]]
            yield from map(Path, getattr(top, "__path__", None) or [top.__file__ or "/nowhere"])


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def _mark(record: EnvironmentRecord) -> Path:
    return cache_folder("configured") / short_digest(record.given)
