import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.terminal import printable

if TYPE_CHECKING:
    from vrl_core import RunResult

MOST_NOTES = 5


@click.command("run")
@click.argument("study", type=Path)
@click.option(
    "--out", type=Path, metavar="DIR", help="The run's folder.  [default: runs/NAME beside STUDY]"
)
@click.option(
    "--redo",
    multiple=True,
    metavar="CONDITION[:CASE]",
    help="Discard this arm, or one case of it, and run it again.",
)
@click.option(
    "--from",
    "sources",
    type=Path,
    multiple=True,
    metavar="RUN",
    help="Start from a copy of another run.",
)
@click.option(
    "--pilot",
    type=int,
    metavar="N",
    help="Play only the first N pairs of each setting, to learn the cost. It compares nothing.",
)
@click.option("--ray", metavar="ADDRESS", help="Play the episodes on a Ray cluster, or on `local`.")
def command(
    study: Path,
    out: Path | None,
    redo: tuple[str, ...],
    sources: tuple[Path, ...],
    ray: str | None,
    pilot: int | None,
) -> None:
    """Run or resume a study, then print its report."""
    from vrl_core import report
    from vrl_core.runtime.run.output import forgiving_output
    from vrl_core.runtime.run.run import RunInterrupted, run

    if len(sources) > 1:
        raise ConfigError("--from: a run can start from only one other. Name one of them.")
    with forgiving_output():
        try:
            result = run(
                study, out, redo=redo, source=sources[0] if sources else None, ray=ray, pilot=pilot
            )
            print(report(result).render(), flush=True)
        except RunInterrupted as interruption:
            result = interruption.result
        print(printable("\n".join(_closing_notes(result))), file=sys.stderr, flush=True)
    sys.exit(0 if result.complete and not result.errors else 1)


def _closing_notes(result: "RunResult") -> list[str]:
    notes = [f"A plugin raised this in {n} trial(s):\n{text}" for text, n in result.errors.items()]
    notes += [f"Unfinished, {n} time(s): {reason}" for reason, n in result.unfinished.items()]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"{len(notes) - MOST_NOTES} more: see `vrl report`."]
    if result.stopped:
        notes.append(f"Stopped: {result.stopped}")
    if result.excess:
        notes.append(result.excess)
    where = f"The run is in {result.path}."
    if result.complete:
        return [*notes, where]
    return [*notes, f"{where} The same command resumes it."]
