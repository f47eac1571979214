import itertools
import sys
from pathlib import Path

import click

from vrl_core.runtime.terminal import printable


@click.command("doctor")
@click.argument("study", type=Path, required=False)
def command(study: Path | None) -> None:
    """Check that the plugins load and are ready.

    With STUDY, also check its data and each model's server, and play a few steps of one case. That
    makes a few real calls.
    """
    from vrl_core.runtime.study.loading import load
    from vrl_core.tools.doctor import checks as doctor

    rest = doctor.check_study(load(study)) if study else doctor.check_defaults()
    failed = False
    for diagnosis in itertools.chain(doctor.check_plugins(), rest):
        click.echo(printable(f"{diagnosis.status:<7}{diagnosis.text}"))
        failed |= diagnosis.has_failed
    sys.exit(int(failed))
