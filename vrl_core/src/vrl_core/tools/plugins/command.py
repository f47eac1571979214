import click

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.terminal import printable


@click.command("plugins")
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print every config option, as Markdown.")
def command(name: str | None, markdown: bool) -> None:
    """List the installed plugins, or show the options of the plugin NAME."""
    from vrl_core.runtime.plugins.registry import Registry
    from vrl_core.tools.plugins import listing, reference

    registry = Registry()
    if markdown:
        lines = reference.markdown(registry)
    elif name:
        lines = listing.details(registry, name)
    else:
        lines = listing.listing(registry)
    click.echo(printable("\n".join(lines)))
    if not name and (conflicts := registry.conflicts()):
        raise ConfigError("\n".join(conflicts))
