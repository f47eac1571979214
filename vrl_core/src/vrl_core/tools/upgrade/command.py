from pathlib import Path

import click

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.terminal import printable


@click.command("upgrade")
@click.argument("run", type=Path)
def command(run: Path) -> None:
    """Convert a run made by an older version of vrl, so that it opens without delay."""
    from vrl_core.runtime.store.files import FILE, FORMAT
    from vrl_core.runtime.store.writer import Store

    if not (run / FILE).is_file():
        raise ConfigError(f"there is no run at {run}. Name the folder that `vrl run` made.")
    with Store(run):
        click.echo(printable(f"{run} is in format {FORMAT}."))
