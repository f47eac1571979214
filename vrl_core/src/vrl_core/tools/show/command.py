from pathlib import Path

import click

from vrl_core.runtime.terminal import printable


@click.command("show")
@click.argument("run", type=Path)
@click.argument("case")
@click.option(
    "--condition",
    "conditions",
    multiple=True,
    metavar="LABEL",
    help="Show only this condition. May be repeated.",
)
@click.option("--full", is_flag=True, help="Do not shorten long texts.")
def command(run: Path, case: str, conditions: tuple[str, ...], full: bool) -> None:
    """Print what happened on one case, step by step."""
    from vrl_core.runtime.store.reader import Run
    from vrl_core.tools.show.lines import case_lines

    with Run(run) as opened:
        click.echo(printable("\n".join(case_lines(opened, case, conditions, full))))
