import json
import sys
from pathlib import Path

import click


@click.command("export")
@click.argument("run", type=Path)
@click.option("--calls", is_flag=True, help="One line for each answered model call instead.")
@click.option("--text", is_flag=True, help="With --calls, add the exact prompts and replies.")
def command(run: Path, calls: bool, text: bool) -> None:
    """Print a run's finished trials as JSON Lines."""
    from vrl_core.runtime.store.reader import Run
    from vrl_core.tools.export.lines import call_lines, trial_lines

    with Run(run) as opened:
        lines = call_lines(opened, text) if calls or text else trial_lines(opened)
        sys.stdout.writelines(f"{json.dumps(line)}\n" for line in lines)
