"""The results of a whole study, which hold its settings, which hold their conditions.

At each of the three levels, the field `run` has what only a run can tell. It is None in a report
on a table of outcomes. A table that `vrl export` wrote is in between: it has `Results.run` without
a ledger, and each condition's `cost`.
"""

import attrs

from vrl_core.runtime.store.records import SessionRecord
from vrl_core.runtime.store.servers import ServerRecord
from vrl_core.tools.report.results.answer import StudyAnswer
from vrl_core.tools.report.results.comparisons import (
    AcrossSettings,
    Comparison,
    MatchedComparison,
    SeedGroup,
)
from vrl_core.tools.report.results.details import ConditionDetails, LabelUse, Treatment
from vrl_core.tools.report.results.json_form import INLINE, OPTIONAL
from vrl_core.tools.report.results.measures import FamilyResult, Overlap, Rates, SweepResult
from vrl_core.tools.report.results.spending import Cost, LedgerSummary


@attrs.frozen
class ExportedDetails:
    """What a table that `vrl export` wrote tells about a condition, beyond its outcomes."""

    cost: Cost


@attrs.frozen
class ConditionResult:
    rates: Rates = attrs.field(metadata=INLINE)
    vs_baseline: Comparison | None
    """None for the baseline itself."""
    trials: int
    analysed: int
    unfinished: int
    unfinished_cases: list[str]
    unfinished_reasons: dict[str, int]
    first_trial_differs: list[str]
    """The cases that either this condition or the baseline solved at once, but not both."""
    fault: str | None = attrs.field(metadata=OPTIONAL)
    """Why the outcomes measure a bug and not a method, if they do."""
    matched: MatchedComparison | None = attrs.field(metadata=OPTIONAL)
    run: ConditionDetails | None = attrs.field(default=None, metadata=INLINE)
    exported: ExportedDetails | None = attrs.field(default=None, metadata=INLINE)
    baseline_cost: Cost | None = attrs.field(default=None, metadata=OPTIONAL)
    """What the baseline used on this condition's pairs, if it is itself reported on others."""

    @property
    def cost(self) -> Cost | None:
        """What it used, according to a run or to a table that was exported from one."""
        details = self.run or self.exported
        return details.cost if details else None


@attrs.frozen
class SettingDetails:
    notes: list[str]
    """What the environment and the model want a reader of their results to know."""
    sweeps: list[SweepResult]


@attrs.frozen
class SettingResult:
    environment: str | None
    model: str | None
    trials: int
    planned: int
    analysed: int
    """How many cases every condition with the baseline's budget has finished."""
    unfinished: int
    repeats: int
    unit: str
    diagnostic: bool
    conditions: dict[str, ConditionResult]
    """The baseline, and then the conditions that have its budget."""
    other_budgets: dict[str, ConditionResult]
    same_outcomes: list[list[str]]
    """Groups of conditions that solved every pair at the same trial."""
    overlap: Overlap | None
    families: dict[str, FamilyResult]
    run: SettingDetails | None = attrs.field(default=None, metadata=INLINE)

    @property
    def place(self) -> str:
        """Its name for readers. It is empty for a table that names no environment or model."""
        return " / ".join(filter(None, [self.environment, self.model]))

    @property
    def all_conditions(self) -> dict[str, ConditionResult]:
        return self.conditions | self.other_budgets

    def condition(self, label: str) -> ConditionResult | None:
        return self.conditions.get(label) or self.other_budgets.get(label)

    @property
    def sweeps(self) -> list[SweepResult]:
        return self.run.sweeps if self.run else []


@attrs.frozen
class RunDetails:
    cut_at: int | None
    """The trial after which `--trials` had everything ignored."""
    conditions: dict[str, Treatment]
    labels: LabelUse | None
    ledger: LedgerSummary | None
    """None if the report is made from an exported table."""
    sessions: list[SessionRecord]
    servers: dict[str, ServerRecord]
    pilot: bool
    """Only a pilot has been played, so the report has costs and mishaps but no comparison."""
    changes: list[str]
    """What was changed after results could be seen."""

    def title(self, label: str) -> str:
        """Return a condition's name for readers. One that has left the study keeps its label."""
        return self.conditions[label].title if label in self.conditions else label


@attrs.frozen
class TableDetails:
    late_successes: int
    """How many rows have a first success after the last trial, and so count as unsolved."""
    read_as_never: dict[str, int]
    """For each word that was taken as an empty cell, such as `NA`, how many rows have it."""


@attrs.frozen
class Results:
    name: str
    complete: bool
    diagnostic: bool
    baseline: str
    interval: str
    comparisons: int
    """How many comparisons the intervals are adjusted for, in the two groups together."""
    primary: list[str]
    primary_comparisons: int
    effect: float | None
    """The least gain worth finding, if the study has a stopping rule."""
    settings: list[SettingResult]
    across_settings: dict[str, AcrossSettings]
    groups: list[SeedGroup]
    run: RunDetails | None = attrs.field(default=None, metadata=INLINE)
    table: TableDetails | None = attrs.field(default=None, metadata=INLINE)
    notes: list[str] = attrs.Factory(list)
    answer: StudyAnswer | None = None
    """It is written last, together with the notes."""

    @property
    def is_pilot(self) -> bool:
        return self.run is not None and self.run.pilot
