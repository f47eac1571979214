import asyncio
import sys
from pathlib import Path

import click

from vrl_core.runtime.terminal import printable

SHOWN = 50


@click.command("verify")
@click.argument("run", type=Path)
@click.option(
    "--study",
    type=Path,
    metavar="FILE",
    help="Take the environments from this file, if the data has moved.",
)
def command(run: Path, study: Path | None) -> None:
    """Replay a run's actions with no model, and audit the protocol's rules."""
    from vrl_core.runtime.store.reader import Run
    from vrl_core.runtime.study.loading import load
    from vrl_core.tools.verify.replay import Verification

    with Run(run) as opened:
        verification = Verification(opened, load(study) if study else None)
        asyncio.run(verification.perform())
    problems = verification.problems
    for problem in problems[:SHOWN]:
        click.echo(printable(problem))
    if len(problems) > SHOWN:
        click.echo(f"... and {len(problems) - SHOWN:,} more.")
    verdict = (
        f"{len(problems):,} problem(s)" if problems else "all agree with the record and the rules"
    )
    click.echo(f"Replayed {verification.trials:,} trials: {verdict}.")
    sys.exit(1 if problems else 0)
