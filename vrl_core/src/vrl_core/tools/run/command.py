import signal
import sys
from pathlib import Path

import click

from vrl_core.runtime.terminal import printable


@click.command("run")
@click.argument("study", type=Path)
@click.option(
    "--out", type=Path, metavar="DIR", help="The run's folder.  [default: runs/NAME beside STUDY]"
)
@click.option(
    "--redo", multiple=True, metavar="CONDITION", help="Discard this arm and run it again."
)
@click.option(
    "--from", "source", type=Path, metavar="RUN", help="Start from a copy of another run."
)
@click.option("--ray", metavar="ADDRESS", help="Play the episodes on a Ray cluster, or on `local`.")
def command(
    study: Path, out: Path | None, redo: tuple[str, ...], source: Path | None, ray: str | None
) -> None:
    """Run or resume a study, then print its report."""
    from vrl_core import report
    from vrl_core.runtime.run.run import RunInterrupted, run

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = run(study, out, redo=redo, source=source, ray=ray)
        click.echo(report(result).render())
    except RunInterrupted as interruption:
        result = interruption.result
    notes = [f"A plugin raised this in {n} trial(s):\n{text}" for text, n in result.errors.items()]
    notes += [f"Unfinished, {n} time(s): {reason}" for reason, n in result.unfinished.items()]
    notes[5:] = [f"{len(notes) - 5} more: see `vrl report`."] if len(notes) > 5 else []
    if result.stopped:
        notes.append(f"Stopped: {result.stopped}")
    resume = " To resume it, leave out --redo." if redo else " The same command resumes it."
    again = "" if result.complete else resume
    notes.append(f"The run is in {result.path}.{again}")
    click.echo(printable("\n".join(notes)), err=True)
    sys.exit(0 if result.complete and not result.errors else 1)
