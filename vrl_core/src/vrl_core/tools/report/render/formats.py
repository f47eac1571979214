"""Renders the results in each of the formats."""

import json
from pathlib import Path

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.tools.report.render import figures, layout
from vrl_core.tools.report.render.figures import Chart, Painter
from vrl_core.tools.report.render.latex import latex
from vrl_core.tools.report.render.markdown import markdown
from vrl_core.tools.report.render.page.html import html
from vrl_core.tools.report.render.text import screen, text
from vrl_core.tools.report.results.json_form import to_json
from vrl_core.tools.report.results.study import Results

__all__ = ["html", "render", "save_figures"]

FORMATS = ("text", "json", "markdown", "latex", "html")


def render(results: Results, format: str, full: bool, folder: Path | None) -> str:
    """`folder` is where Markdown and LaTeX find the files of `save_figures`, if there are any."""

    def path(chart: Chart) -> str:
        return Path(folder or "", chart.name).as_posix()

    headline = layout.headline(results)
    match format:
        case "text" if full:
            return text(headline, layout.whole(results))
        case "text":
            return screen(
                headline, layout.brief(results), layout.opening(results), layout.extras(results)
            )
        case "json":
            return json.dumps(to_json(results), indent=2, allow_nan=False)
        case "markdown":
            return markdown(headline, layout.whole(results, path if folder else None))
        case "latex":
            return latex(headline, layout.whole(results, path if folder else None))
        case "html":
            return html(results, page=True)
    raise ConfigError(f"--format: there is no {format!r}. {suggest(format, FORMATS)}")


def save_figures(results: Results, folder: Path) -> list[Path]:
    if results.is_pilot:
        raise ConfigError("--figures: a pilot has no comparison to draw. Finish the study first.")
    painter = Painter(results)
    folder.mkdir(parents=True, exist_ok=True)
    return [path for chart in figures.every(results) for path in painter.save(chart, folder)]
