"""Finds plugins: installed ones by entry point, others by the file that a config names."""

import os
import types
from collections import defaultdict
from pathlib import Path
from typing import Any

import attrs

from vrl_core.contract import specs
from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.contract.memories import CrossTaskMemory
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.entry_points import EntryPoint, entry_points
from vrl_core.runtime.plugins.modules import one_line, run_file

KINDS: dict[str, type[specs.Plugin]] = {
    "environment": specs.Environment,
    "actor": specs.Actor,
    "update": specs.CrossTrialUpdate,
    "scheduler": specs.Scheduler,
    "memory": CrossTaskMemory,
    "model": specs.Model,
}


def plural(kind: str) -> str:
    return "memories" if kind == "memory" else f"{kind}s"


@attrs.frozen
class Registered:
    """A plugin's class, with its name and where it came from."""

    kind: str
    name: str
    cls: type[Any]
    package: str = ""
    """It is empty for a class that is not installed as a plugin."""
    version: str = ""
    file: Path | None = None

    @property
    def address(self) -> str:
        """This name finds the plugin again from any folder."""
        return f"{self.file}:{self.name.rpartition(':')[2]}" if self.file else self.name


class Registry:
    """All installed plugins. A package that fails to load is listed in `broken`."""

    def __init__(self) -> None:
        self.claims: dict[tuple[str, str], list[Registered]] = defaultdict(list)
        """For each kind and name, these plugins are registered. More than one is a conflict."""
        self.broken: list[str] = []
        self._files: dict[Path, types.ModuleType] = {}
        for entry in entry_points():
            try:
                offered = _offered(entry)
            except (Exception, SystemExit) as error:
                self.broken.append(f"{entry.package} ({entry.module}): {one_line(error)}")
                continue
            for plugin in offered:
                claims = self.claims[plugin.kind, plugin.name]
                if all(claim.cls is not plugin.cls for claim in claims):
                    claims.append(plugin)

    def names(self, kind: str) -> list[str]:
        return sorted(name for each, name in self.claims if each == kind)

    def find(self, kind: str, name: str | type[Any], folder: Path = Path()) -> Registered:
        """Return a plugin, given its name, `file.py:Class` under `folder`, or the class itself."""
        if isinstance(name, type):
            return _checked(Registered(kind, name.__name__, name))
        if ".py:" in name:
            return self._from_file(kind, name, folder)
        if name.endswith(".py"):
            raise ConfigError(f"{name!r} names a file but no class. Write '{name}:ClassName'.")
        module, colon, attribute = name.partition(":")
        if colon and (kind, name) not in self.claims:
            cure = f"For a class in a file, write '{module}.py:{attribute}'."
            raise ConfigError(f"there is no {kind} {name!r}. {cure}")
        match self.claims.get((kind, name), []):
            case [plugin]:
                return plugin
            case []:
                raise ConfigError(self._absence(kind, name))
            case claims:
                raise ConfigError(_conflict(claims))

    def conflicts(self) -> list[str]:
        return [_conflict(claims) for claims in self.claims.values() if len(claims) > 1]

    def _absence(self, kind: str, name: str) -> str:
        """Explain that there is no such plugin, and how to get it or what to write instead."""
        own = installs.known(kind)
        if name in own:
            text = f"the {kind} {name!r} is not installed. Run: {installs.command(own[name])}"
        else:
            text = f"there is no {kind} {name!r}. {suggest(name, [*self.names(kind), *own])}"
        return "\n  ".join([text, *(f"Failed to load: {each}" for each in self.broken)])

    def _from_file(self, kind: str, name: str, folder: Path) -> Registered:
        file, _, attribute = name.rpartition(":")
        path = (folder / file).resolve()
        if not path.is_file():
            raise ConfigError(f"there is no file {path}. The path is relative to the study file.")
        if path not in self._files:
            self._files[path] = run_file(path)
        classes = {k: v for k, v in vars(self._files[path]).items() if isinstance(v, type)}
        if attribute not in classes:
            raise ConfigError(f"{file} has no class {attribute!r}. {suggest(attribute, classes)}")
        normal_name = f"{Path(os.path.normpath(file)).as_posix()}:{attribute}"
        return _checked(Registered(kind, normal_name, classes[attribute], file=path))


def find(kind: str, name: str | type[Any], folder: Path = Path()) -> Registered:
    return Registry().find(kind, name, folder)


def _conflict(claims: list[Registered]) -> str:
    owners = " and ".join(f"{claim.package} ({claim.cls.__module__})" for claim in claims)
    return f"{owners} each provide the {claims[0].kind} {claims[0].name!r}. Uninstall one."


def _offered(entry: EntryPoint) -> list[Registered]:
    registered = entry.load()
    return [
        _checked(Registered(kind, name, cls, entry.package, entry.version))
        for kind in KINDS
        for name, cls in registered[f"vrl_{plural(kind)}"].items()
    ]


def _checked(plugin: Registered) -> Registered:
    spec = KINDS[plugin.kind]
    if not (isinstance(plugin.cls, type) and issubclass(plugin.cls, spec)):
        text = f"{plugin.name!r} has to be a subclass of vrl_core.{spec.__name__}."
        for kind, other in KINDS.items():
            if other in getattr(plugin.cls, "__mro__", ()):
                text += f" It is a subclass of {other.__name__}, so name it as the `{kind}`."
        raise ConfigError(text)
    return plugin
