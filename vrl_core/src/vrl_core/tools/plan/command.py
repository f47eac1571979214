import contextlib
import json
from pathlib import Path

import click

from vrl_core.runtime.terminal import printable


@click.command("plan")
@click.argument("study", type=Path)
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="The folder that holds the study's pilot.  [default: runs/NAME beside STUDY]",
)
@click.option(
    "--effect",
    type=float,
    metavar="GAIN",
    help="Count the cases needed to find this gain in success rate, as a fraction.  "
    "[default: [stopping] effect, or 0.1]",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json"]),
    default="text",
    help="With json, every planned pair is listed.",
)
def command(study: Path, out: Path | None, effect: float | None, form: str) -> None:
    """Check a study; show its pairs, what it will cost, and how many cases it needs."""
    from vrl_core.runtime.plugins.options import at
    from vrl_core.runtime.run.prepared import prepare
    from vrl_core.runtime.store.files import FILE
    from vrl_core.runtime.store.reader import Run
    from vrl_core.runtime.study.claims import check_effect
    from vrl_core.runtime.study.loading import load
    from vrl_core.tools.plan.plan import plan
    from vrl_core.tools.plan.text import lines
    from vrl_core.tools.report.results.json_form import to_json

    if effect is not None:
        with at("--effect"):
            check_effect(effect)
    prepared = prepare(load(study), check_models=False)
    folder = out or prepared.study.default_out
    with Run(folder) if (folder / FILE).is_file() else contextlib.nullcontext() as run:
        planned = plan(prepared, run, effect)
    if form == "json":
        click.echo(json.dumps(to_json(planned)))
    else:
        click.echo(printable("\n".join(lines(planned))))
