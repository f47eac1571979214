"""From a report's data to each format."""

import json
from pathlib import Path

from vrl_core import installs
from vrl_core.analysis.outcomes import Data
from vrl_core.errors import ConfigError, suggest
from vrl_core.reports import layout
from vrl_core.reports.blocks import Block, Heading, Picture
from vrl_core.reports.figures import figures
from vrl_core.reports.latex import latex
from vrl_core.reports.text import markdown, text

FORMATS = ("text", "json", "markdown", "latex", "html")


def render(report: Data, format: str, full: bool, folder: Path | None) -> str:
    if format not in FORMATS:
        raise ConfigError(f"--format: there is no {format!r}. {suggest(format, FORMATS)}")
    if format == "json":
        return json.dumps(report, indent=2, allow_nan=False)
    if format == "html":
        return html(report, page=True)
    if format == "text" and not full:
        return text(layout.headline(report), layout.opening(report, full=False))
    blocks: list[Block] = layout.opening(report, full=True)
    if folder and format != "text":
        blocks += [
            Heading("Figures"),
            *(Picture(f.caption, folder / f.name) for f in figures(report)),
        ]
    write = {"text": text, "markdown": markdown, "latex": latex}[format]
    return write(layout.headline(report), blocks + layout.deeper(report))


def html(report: Data, page: bool) -> str:
    """A whole page, or a fragment for a notebook. Without matplotlib it says how to get figures."""
    import jinja2

    try:
        installs.require("extra", "reports", ["matplotlib"])
        drawn, hint = [(figure, figure.svg()) for figure in figures(report)], ""
    except ConfigError as error:
        drawn, hint = [], f"There are no figures: {error}"
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("vrl_core.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        page=page,
        headline=layout.headline(report),
        opening=layout.opening(report, full=True),
        figures=drawn,
        hint=hint,
        deeper=layout.deeper(report),
    )


def save_figures(report: Data, folder: Path) -> list[Path]:
    installs.require("extra", "reports", ["matplotlib"])
    folder.mkdir(parents=True, exist_ok=True)
    return [path for figure in figures(report) for path in figure.save(folder)]
