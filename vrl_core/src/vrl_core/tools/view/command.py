import contextlib
import signal
import threading
from pathlib import Path

import click

from vrl_core.runtime.terminal import printable


@click.command("view")
@click.argument("run", type=Path)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1; 0 takes any free one.  [default: 8750, or a free one]",
)
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
@click.option(
    "--study",
    type=Path,
    metavar="FILE",
    help="Make pictures with the environments of this study file, if the data has moved.",
)
@click.option(
    "--save",
    type=Path,
    metavar="DIR",
    help="Write the viewer and the report as files that open with no server and no install.",
)
def command(
    run: Path, port: int | None, no_open: bool, study: Path | None, save: Path | None
) -> None:
    """Browse a run, finished or not: each case, step, prompt and piece of guidance."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if save is None:
        _serve(run, port, no_open, study)
    elif port is not None or study:
        raise click.UsageError("--save starts no server, so it takes neither --port nor --study.")
    else:
        _save(run, save)


def _save(run: Path, folder: Path) -> None:
    from vrl_core.tools.view.saving import save

    click.echo(printable(f"Saving {run}. A large run takes some minutes."), err=True)
    click.echo(printable(str(save(run, folder))))


def _serve(run: Path, port: int | None, no_open: bool, study: Path | None) -> None:
    import webbrowser

    from vrl_core.runtime.study.loading import load
    from vrl_core.tools.view.server import Viewer

    with (
        contextlib.suppress(KeyboardInterrupt),
        Viewer(run, port, load(study) if study else None) as viewer,
    ):
        click.echo(viewer.url)
        click.echo(printable(f"Showing {run} on this machine only. Ctrl-C stops."), err=True)
        if not no_open:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
        viewer.serve_forever()
