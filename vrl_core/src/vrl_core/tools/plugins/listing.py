"""Writes the installed plugins, or one plugin's options, for the terminal."""

from collections.abc import Iterator

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.plugins import installs
from vrl_core.runtime.plugins.registry import KINDS, Registry
from vrl_core.runtime.study import keys
from vrl_core.runtime.terminal import columns
from vrl_core.tools.plugins import reference

_KEYS_OF_EVERY = {"environment": keys.EnvironmentKeys, "model": keys.ModelKeys}


def listing(registry: Registry) -> Iterator[str]:
    rows, notes = [["kind", "name", "package", ""]], []
    for kind in KINDS:
        for name in dict.fromkeys([*registry.names(kind), *installs.known(kind)]):
            for plugin in registry.claims.get((kind, name), ()):
                rows.append(
                    [
                        kind,
                        name,
                        f"{plugin.package} {plugin.version}",
                        reference.summary(plugin.cls),
                    ]
                )
                try:
                    installs.require(kind, name, plugin.cls.requires)
                except ConfigError as error:
                    notes.append(f"Not ready: {error}")
            if (kind, name) not in registry.claims:
                rows.append([kind, name, "-", f"Not installed: see `vrl plugins {name}`."])
    yield columns(rows)
    yield from notes
    yield from (f"Failed to load: {problem}" for problem in registry.broken)


def details(registry: Registry, name: str) -> Iterator[str]:
    names = {kind: [*registry.names(kind), *installs.known(kind)] for kind in KINDS}
    kinds = [kind for kind in KINDS if name in names[kind]]
    if not kinds:
        hint = suggest(name, (each for known in names.values() for each in known))
        failures = "".join(f"\n  Failed to load: {problem}" for problem in registry.broken)
        raise ConfigError(f"there is no plugin {name!r}. {hint}{failures}")
    for kind in kinds:
        plugin = registry.find(kind, name)
        yield f"{kind} {name}, from {plugin.package} {plugin.version}"
        yield reference.summary(plugin.cls)
        options = list(reference.options(plugin.cls))
        if kind in _KEYS_OF_EVERY:
            options += reference.options(_KEYS_OF_EVERY[kind])
        for option in options:
            heading = f"{option.name}: {option.type}{_default(option)}"
            yield f"\n  {heading}\n      {option.help}".rstrip()


def _default(option: reference.Option) -> str:
    if option.default == reference.REQUIRED:
        return ", required"
    return f", default {option.default}" if option.default else ""
