"""The report on a run or on a table of outcomes: its data, and the ways to show it."""

import os
from pathlib import Path
from typing import Any

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.inference.intervals import METHODS
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.report.analysis.runs import analyse_run
from vrl_core.tools.report.analysis.tables import analyse_table
from vrl_core.tools.report.render import formats
from vrl_core.tools.report.render.notes import notes

__all__ = ["Report", "report"]

MAX_TRIALS = 1000


class Report(dict[str, Any]):
    """Equal to the JSON report. `print` it, or leave it as the value of a notebook's cell."""

    def render(
        self,
        format: str = "text",
        *,
        full: bool = False,
        figures: str | os.PathLike[str] | None = None,
    ) -> str:
        """As text, json, markdown, latex or html. Text has the deeper analyses only if `full`.

        Markdown and LaTeX refer to the files of `save_figures` if `figures` says where they are.
        """
        return formats.render(self, format, full, None if figures is None else Path(figures))

    def save_figures(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each figure as SVG, PDF and PNG. It needs the extra `reports`."""
        return formats.save_figures(self, Path(folder))

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return formats.html(self, page=False)


def report(
    run_or_csv: str | os.PathLike[str],
    *,
    baseline: str | None = None,
    trials: int | None = None,
    interval: str | None = None,
    labels: str | os.PathLike[str] | None = None,
) -> Report:
    """Compare the conditions of a run, finished or not, or of a table of outcomes.

    `trials` is T, which a table needs; on a run it ignores all that came after that trial.
    `interval` is "default" or "bootstrap". `labels` is a table to score a verifier against.
    """
    if trials is not None and not (isinstance(trials, int) and 1 <= trials <= MAX_TRIALS):
        raise ConfigError(f"--trials: {trials!r} is not a whole number from 1 to {MAX_TRIALS}.")
    if interval is not None and interval not in METHODS:
        raise ConfigError(f"--interval: there is no {interval!r}. {suggest(interval, METHODS)}")
    path = Path(run_or_csv)
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Name a run's folder or a table of outcomes.")
    if path.suffix == ".toml" and not path.is_dir():
        raise ConfigError(f"{path} is a study. Name the folder that `vrl run` made from it.")
    if path.is_dir() or path.suffix == ".sqlite":
        with Run(path) as run:
            data = analyse_run(run, baseline, trials, interval, Path(labels) if labels else None)
    elif labels:
        raise ConfigError("--labels: a table of outcomes has no verifier to score. Name a run.")
    else:
        data = analyse_table(path, baseline, trials, interval or "default")
    return Report(data, notes=notes(data))
