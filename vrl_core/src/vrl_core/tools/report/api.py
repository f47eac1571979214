"""The report on runs or on tables of outcomes: its data, and the ways to show it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.inference.intervals import METHODS
from vrl_core.inference.units import Unit
from vrl_core.tables.table import Table
from vrl_core.tools.report.analysis.choices import Choices
from vrl_core.tools.report.analysis.runs import StudyAnalysis
from vrl_core.tools.report.analysis.tables import MAX_TRIALS, analyse_tables
from vrl_core.tools.report.render import formats
from vrl_core.tools.report.render.answer import explained
from vrl_core.tools.report.results.json_form import to_json
from vrl_core.tools.report.results.study import Results
from vrl_core.tools.report.sources.exported import is_exported
from vrl_core.tools.report.sources.inputs import Input, one_source, opened

__all__ = ["Report", "report"]


class Report(dict[str, Any]):
    """A dictionary equal to the JSON report. Print it, or let a notebook show it as HTML."""

    def __init__(self, results: Results) -> None:
        super().__init__(to_json(results))
        self.results = results
        """The same report as typed records, for vrl's own tools. Their shape may change."""

    def render(
        self,
        format: str = "text",
        *,
        full: bool = False,
        figures: str | os.PathLike[str] | None = None,
    ) -> str:
        """Return the report as text, json, markdown, latex or html.

        Text is the answer on one screen, unless `full` is true.
        Markdown and LaTeX refer to the files of `save_figures` if `figures` says where they are.
        """
        return formats.render(
            self.results, format, full, None if figures is None else Path(figures)
        )

    def save_figures(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each figure as SVG, PDF and PNG. It needs the extra `reports`."""
        return formats.save_figures(self.results, Path(folder))

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return formats.html(self.results, page=False)


def report(
    run_or_csv: "Input | Sequence[Input]",
    *,
    baseline: str | None = None,
    trials: int | None = None,
    interval: str | None = None,
    primary: str | Sequence[str] | None = None,
    unit: Unit | None = None,
    labels: str | os.PathLike[str] | None = None,
) -> Report:
    """Compare the conditions of a run, finished or not, or of a table of outcomes.

    A table is a file or a pandas DataFrame. A list of runs and tables gives one report on them all.
    `trials` is T, which a table from another harness needs; otherwise it ignores later trials.
    `interval` is "default" or "bootstrap". `labels` is a table to score a verifier against.
    `primary` names the conditions that the claim is about, and `unit` is "case" or "family". On a
    run they count as changes to the study that were made after its results.
    """
    if trials is not None and not (isinstance(trials, int) and 1 <= trials <= MAX_TRIALS):
        raise ConfigError(f"--trials: {trials!r} is not a whole number from 1 to {MAX_TRIALS}.")
    if interval is not None and interval not in METHODS:
        raise ConfigError(f"--interval: there is no {interval!r}. {suggest(interval, METHODS)}")
    if unit is not None and unit not in get_args(Unit):
        raise ConfigError(f"--unit: there is no {unit!r}. {suggest(unit, get_args(Unit))}")
    claimed = (primary,) if isinstance(primary, str) else tuple(primary or ())
    choices = Choices(baseline, trials, interval, claimed or None, unit)
    results = _analyse(opened(run_or_csv), choices, Path(labels) if labels else None)
    return Report(explained(results))


def _analyse(inputs: Sequence[Path | Table], choices: Choices, labels: Path | None) -> Results:
    tables = [each for each in inputs if isinstance(each, Table)]
    if labels and tables:
        raise ConfigError("--labels: a table of outcomes has no verifier to score. Name a run.")
    if len(tables) == len(inputs) and not any(map(is_exported, tables)):
        return analyse_tables(tables, choices)
    return StudyAnalysis(one_source(inputs), choices).results(labels)
