import os
import sys
from pathlib import Path
from typing import Literal

import click

from vrl_core.contract.errors import ConfigError

SUFFIXES = {".txt": "text", ".json": "json", ".md": "markdown", ".tex": "latex", ".html": "html"}


@click.command("report")
@click.argument(
    "sources", nargs=-1, required=True, metavar="RUN_OR_TABLE...", type=click.Path(path_type=Path)
)
@click.option(
    "--format",
    type=click.Choice(list(SUFFIXES.values()), case_sensitive=False),
    help="By default text, or what the ending of --out suggests.",
)
@click.option("--full", is_flag=True, help="Print all that the other formats have, not one screen.")
@click.option("--baseline", metavar="CONDITION", help="Compare the others with this condition.")
@click.option("--trials", type=int, metavar="T", help="Count successes up to this trial.")
@click.option(
    "--interval",
    type=click.Choice(["default", "bootstrap"]),
    help="The bootstrap is the paper's, and is too narrow at small samples.",
)
@click.option(
    "--primary",
    multiple=True,
    metavar="CONDITION",
    help="The condition that the claim is about. Repeat it for several.",
)
@click.option(
    "--unit",
    type=click.Choice(["case", "family"], case_sensitive=False),
    help="By default the family if there are 20 or more, and otherwise the case.",
)
@click.option("--labels", type=click.Path(path_type=Path), help="Score verifiers on this table.")
@click.option("--figures", type=click.Path(path_type=Path), help="A folder for SVG, PDF and PNG.")
@click.option("-o", "--out", type=click.Path(path_type=Path), help="Write the report to this file.")
def command(
    sources: tuple[Path, ...],
    format: str | None,
    full: bool,
    baseline: str | None,
    trials: int | None,
    interval: str | None,
    primary: tuple[str, ...],
    unit: Literal["case", "family"] | None,
    labels: Path | None,
    figures: Path | None,
    out: Path | None,
) -> None:
    """Compare the conditions of a run, of a table of outcomes, or of several as one study.

    A table from `vrl export --outcomes` needs no options. Any other has the columns case, condition
    and first_success (empty if never), and optionally family, environment, model and repeat. It
    needs --trials.
    """
    from vrl_core.tools.report.api import report

    found = report(
        sources,
        baseline=baseline,
        trials=trials,
        interval=interval,
        primary=primary,
        unit=unit,
        labels=labels,
    )
    if out and out.exists():
        inputs = [*sources, labels, *(file for run in sources for file in run.glob("run.sqlite*"))]
        if any(path and out.samefile(path) for path in inputs):
            raise ConfigError(f"--out: the report is made from {out}. Name another file.")
    format = format or _format_of(out)
    try:
        if figures:
            found.save_figures(figures)
            figures = Path(os.path.relpath(figures, out.parent)) if out else figures
        text = found.render(format, full=full or out is not None, figures=figures) + "\n"
        if out:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"cannot write {error.filename or out}: {error.strerror}.") from None
    if not out:
        encoding = sys.stdout.encoding if format == "text" else "utf-8"
        click.echo(text.encode(encoding or "utf-8", "replace"), nl=False)
    sys.exit(0 if found.results.complete else 1)


def _format_of(out: Path | None) -> str:
    """Return the format that a file's ending names. Text never goes into a file named otherwise."""
    if out is None or not out.suffix:
        return "text"
    if out.suffix.lower() not in SUFFIXES:
        raise ConfigError(
            f"--out: a report has no format that is saved as {out.suffix}. End the name of {out} "
            f"with one of {', '.join(SUFFIXES)}, or choose a format with --format."
        )
    return SUFFIXES[out.suffix.lower()]
