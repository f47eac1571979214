"""Renders the results in each of the formats."""

import json
from pathlib import Path

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.tools.report.render import layout
from vrl_core.tools.report.render.blocks import Notes
from vrl_core.tools.report.render.figures import Chart, Easel, forest, of_settings
from vrl_core.tools.report.render.latex import latex
from vrl_core.tools.report.render.text import markdown, text
from vrl_core.tools.report.results.json_form import to_json
from vrl_core.tools.report.results.study import Results

FORMATS = ("text", "json", "markdown", "latex", "html")


def render(results: Results, format: str, full: bool, folder: Path | None) -> str:
    def path(figure: Chart) -> str:
        return Path(folder or "", figure.name).as_posix()

    match format:
        case "text":
            blocks = layout.whole(results) if full else layout.brief(results)
            return text(layout.headline(results), blocks)
        case "json":
            return json.dumps(to_json(results), indent=2, allow_nan=False)
        case "markdown" | "latex":
            write = markdown if format == "markdown" else latex
            return write(layout.headline(results), layout.whole(results, path if folder else None))
        case "html":
            return html(results, page=True)
    raise ConfigError(f"--format: there is no {format!r}. {suggest(format, FORMATS)}")


def html(results: Results, page: bool) -> str:
    """Return a whole page, or a fragment for a notebook. Without matplotlib it has no figures."""
    import jinja2

    try:
        blocks = layout.whole(results, Easel(results).svg)
    except ConfigError as error:
        blocks = [*layout.whole(results), Notes([f"There are no figures: {error}"])]
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return template.render(page=page, headline=layout.headline(results), blocks=blocks)


def save_figures(results: Results, folder: Path) -> list[Path]:
    if results.run and results.run.pilot:
        raise ConfigError("--figures: a pilot has no comparison to draw. Finish the study first.")
    easel = Easel(results)
    folder.mkdir(parents=True, exist_ok=True)
    figures = [figure for part in layout.parts(results) for figure in forest(part)]
    return [
        path for figure in figures + of_settings(results) for path in easel.save(figure, folder)
    ]
