import io
import json
import sys
from pathlib import Path

import click

from vrl_core.contract.errors import ConfigError


@click.command("export")
@click.argument("run", type=Path)
@click.option("--outcomes", is_flag=True, help="One row for each pair and condition instead.")
@click.option("--calls", is_flag=True, help="One line for each answered model call instead.")
@click.option("--text", is_flag=True, help="With --calls, add the exact prompts and replies.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    help="Outcomes can also be CSV.",
)
def command(run: Path, outcomes: bool, calls: bool, text: bool, format: str) -> None:
    """Print a run's finished trials as JSON Lines.

    For rates and costs by condition, use --outcomes: a first trial that conditions share is one
    line here, but counts for each of them there.
    """
    from vrl_core.runtime.store.reader import Run
    from vrl_core.tools.export.lines import call_lines, trial_lines

    if outcomes and (calls or text):
        raise ConfigError("--outcomes and --calls are different exports. Choose one.")
    if format == "csv" and not outcomes:
        raise ConfigError("--format: trials and calls are nested, so only --outcomes can be CSV.")
    with Run(run) as opened:
        if outcomes:
            from vrl_core.tools.export.outcomes import outcome_rows, write_csv

            lines = outcome_rows(opened)
        elif calls or text:
            lines = call_lines(opened, text)
        else:
            lines = trial_lines(opened)
        if format == "csv":
            if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding is otherwise the locale's.
                sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
            write_csv(lines, sys.stdout)
        else:
            sys.stdout.writelines(f"{json.dumps(line)}\n" for line in lines)
