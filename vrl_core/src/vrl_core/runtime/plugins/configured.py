"""A plugin together with its options, from which fresh objects are made."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import attrs

from vrl_core.contract.specs import Plugin
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.options import construct, structure
from vrl_core.runtime.plugins.registry import Registered

P = TypeVar("P", bound=Plugin, covariant=True)


@attrs.frozen
class Configured(Generic[P]):
    plugin: Registered
    arguments: Mapping[str, Any]

    @classmethod
    def of(
        cls, plugin: Registered, options: Mapping[str, Any], folder: Path, also: Sequence[str] = ()
    ) -> "Configured[Any]":
        """Check `options` as a config gives them. `also` holds further keys to suggest."""
        installs.require(plugin.kind, plugin.name, plugin.cls.requires)
        configured = cls(plugin, structure(plugin.cls, options, folder, also))
        configured.make()
        return configured

    def make(self) -> P:
        """Return a fresh object, which shares no mutable option with any other."""
        made: P = construct(self.plugin.cls, copy.deepcopy(self.arguments))
        return made

    def ready(self) -> P:
        """Return a fresh object that has passed its own check."""
        made = self.make()
        call_now(made.check)
        return made
