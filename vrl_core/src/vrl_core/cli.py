"""The `vrl` command. Its subcommands all come through the hook `vrl_commands`."""

import io
import sys
from typing import Any

import click

from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.runtime.garbage import tune_for_a_command
from vrl_core.runtime.plugins.entry_points import entry_points, is_vrls_own
from vrl_core.runtime.terminal import printable

OWN_COMMANDS = "vrl_core.tools.commands"


class Commands(click.Group):
    """Loads the core's commands first, and other packages only for a name that the core lacks."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self._load(until=cmd_name)
        return self.commands.get(cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load()
        return sorted(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ConfigError, Halt, Outage) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2 if isinstance(error, ConfigError) else 1)

    def _load(self, until: str | None = None) -> None:
        """Load the commands of one package after another, and stop once `until` is among them."""
        if until in self.commands:
            return
        for entry in sorted(entry_points(), key=lambda entry: entry.module != OWN_COMMANDS):
            if is_vrls_own(entry.module) and entry.module != OWN_COMMANDS:
                continue  # They have no commands, and importing them would slow `vrl --help`.
            try:
                offered = entry.load()["vrl_commands"]
            except (Exception, SystemExit):
                continue  # `vrl plugins` and `vrl doctor` say why a package does not load.
            self.commands = {**offered, **self.commands}
            if until in self.commands:
                return


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vrl-core", prog_name="vrl")
def main() -> None:
    """Test whether an agent's memory beats simply trying again.

    Exit status: 0 complete, 1 unfinished or a failed check, 2 bad config or input.
    """
    tune_for_a_command()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot encode all of a page.
        sys.stdout.reconfigure(errors="backslashreplace")
