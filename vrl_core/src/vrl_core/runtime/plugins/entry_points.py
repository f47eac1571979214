"""Calls the hooks of installed packages, so that one broken package cannot stop the others."""

import importlib.metadata
from collections.abc import Iterator
from typing import Any

import attrs
import pluggy

from vrl_core.contract import hooks
from vrl_core.contract.errors import ConfigError

HOOKS = [name for name in vars(hooks) if name.startswith("vrl_")]
_OWN_PACKAGES = {"vrl_core", "vrl_plugins_envs", "vrl_plugins_models", "vrl_plugins_updates"}


@attrs.frozen
class EntryPoint:
    """One module that a package has listed in the entry-point group `vrl`."""

    package: str
    version: str
    module: str
    _entry: importlib.metadata.EntryPoint

    def load(self) -> dict[str, dict[str, Any]]:
        """Import the module, and return what it registers, by hook and name."""
        manager = pluggy.PluginManager("vrl")
        manager.add_hookspecs(hooks)
        manager.register(self._entry.load())
        manager.check_pending()
        registered: dict[str, dict[str, Any]] = {hook: {} for hook in HOOKS}
        for hook in HOOKS:
            for offered in getattr(manager.hook, hook)():
                registered[hook].update(offered)
        if not any(registered.values()):
            raise ConfigError("it registers nothing. Is @hookimpl missing from its hook?")
        return registered


def entry_points() -> Iterator[EntryPoint]:
    for entry in importlib.metadata.entry_points(group="vrl"):
        assert entry.dist is not None
        metadata = entry.dist.metadata
        yield EntryPoint(metadata["Name"], metadata["Version"], entry.value, entry)


def is_vrls_own(module_name: str) -> bool:
    return module_name.partition(".")[0] in _OWN_PACKAGES
