"""From a report's data to each format."""

import json
from pathlib import Path

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.render import layout
from vrl_core.tools.report.render.blocks import Notes
from vrl_core.tools.report.render.figures import Easel, Figure, forest, of_settings
from vrl_core.tools.report.render.latex import latex
from vrl_core.tools.report.render.text import markdown, text

FORMATS = ("text", "json", "markdown", "latex", "html")


def render(report: Data, format: str, full: bool, folder: Path | None) -> str:
    def path(figure: Figure) -> str:
        return Path(folder or "", figure.name).as_posix()

    match format:
        case "text":
            return text(layout.headline(report), (layout.whole if full else layout.brief)(report))
        case "json":
            return json.dumps(report, indent=2, allow_nan=False)
        case "markdown" | "latex":
            write = markdown if format == "markdown" else latex
            return write(layout.headline(report), layout.whole(report, path if folder else None))
        case "html":
            return html(report, page=True)
    raise ConfigError(f"--format: there is no {format!r}. {suggest(format, FORMATS)}")


def html(report: Data, page: bool) -> str:
    """A whole page, or a fragment for a notebook. Without matplotlib it says how to get figures."""
    import jinja2

    try:
        blocks = layout.whole(report, Easel(report).svg)
    except ConfigError as error:
        blocks = [*layout.whole(report), Notes([f"There are no figures: {error}"])]
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return template.render(page=page, headline=layout.headline(report), blocks=blocks)


def save_figures(report: Data, folder: Path) -> list[Path]:
    easel = Easel(report)
    folder.mkdir(parents=True, exist_ok=True)
    figures = [figure for part in layout.parts(report) for figure in forest(part)]
    return [path for figure in figures + of_settings(report) for path in easel.save(figure, folder)]
