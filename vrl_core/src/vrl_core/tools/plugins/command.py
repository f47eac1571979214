from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.runtime.terminal import columns, printable

if TYPE_CHECKING:
    from vrl_core.runtime.plugins.registry import Registry


@click.command("plugins")
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print the whole config reference.")
def command(name: str | None, markdown: bool) -> None:
    """List the installed plugins, or show one's options."""
    from vrl_core.runtime.plugins.registry import Registry
    from vrl_core.tools.plugins import reference

    registry = Registry()
    if markdown:
        lines = reference.markdown(registry)
    else:
        lines = _details(registry, name) if name else _listing(registry)
    click.echo(printable("\n".join(lines)))
    if not name and (conflicts := registry.conflicts()):
        raise ConfigError("\n".join(conflicts))


def _listing(registry: "Registry") -> Iterator[str]:
    from vrl_core.runtime.plugins import installs
    from vrl_core.runtime.plugins.registry import KINDS
    from vrl_core.tools.plugins.reference import summary

    rows, notes = [["kind", "name", "package", ""]], []
    for kind in KINDS:
        for name in dict.fromkeys([*registry.names(kind), *installs.known(kind)]):
            for plugin in registry.claims.get((kind, name), ()):
                rows.append([kind, name, f"{plugin.package} {plugin.version}", summary(plugin.cls)])
                try:
                    installs.require(kind, name, plugin.cls.requires)
                except ConfigError as error:
                    notes.append(f"Not ready: {error}")
            if (kind, name) not in registry.claims:
                rows.append([kind, name, "-", f"Not installed: see `vrl plugins {name}`."])
    yield columns(rows)
    yield from notes
    yield from (f"Failed to load: {problem}" for problem in registry.broken)


def _details(registry: "Registry", name: str) -> Iterator[str]:
    from vrl_core.runtime.plugins import installs
    from vrl_core.runtime.plugins.registry import KINDS
    from vrl_core.runtime.study import keys
    from vrl_core.tools.plugins import reference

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
        shared = {"environment": keys.EnvironmentKeys, "model": keys.ModelKeys}.get(kind, object)
        for option in (*reference.options(plugin.cls), *reference.options(shared)):
            default = {"": "", "required": ", required"}.get(
                option.default, f", default {option.default}"
            )
            yield f"\n  {option.name}: {option.type}{default}\n      {option.help}".rstrip()
