import itertools
import sys
from pathlib import Path

import click

from vrl_core.runtime.terminal import printable


@click.command("doctor")
@click.argument("study", type=Path, required=False)
def command(study: Path | None) -> None:
    """Check the plugins; with a study, also its data, each model's server, and one case."""
    from vrl_core.runtime.study.loading import load
    from vrl_core.tools.doctor import checks as doctor

    rest = doctor.check_study(load(study)) if study else doctor.check_defaults()
    failed = False
    for status, text in itertools.chain(doctor.check_plugins(), rest):
        click.echo(printable(f"{status:<7}{text}"))
        failed |= status == "FAILED"
    sys.exit(int(failed))
