"""The `vrl` command. Each subcommand is a module here that imports its machinery when it runs."""

import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from vrl_core.errors import ConfigError, Halt
from vrl_core.terminal import printable


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__)]

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in self.list_commands(ctx):  # so that click can suggest a name
            self.commands = {name: click.Command(name) for name in self.list_commands(ctx)}
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ConfigError, Halt) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2 if isinstance(error, ConfigError) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vrl-core", prog_name="vrl")
def main() -> None:
    """Test whether an agent's memory beats simply trying again.

    Exit status: 0 complete, 1 unfinished or a failed check, 2 bad config or input.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode all of a page
        sys.stdout.reconfigure(errors="backslashreplace")
