"""Records that describe the outcomes of conditions, and test nothing."""

from typing import Any

import attrs

from vrl_core.tools.report.results.json_form import INLINE


@attrs.frozen
class Rates:
    """How often and how soon a condition succeeded. With no analysed case, all are undefined."""

    sr: float | None = None
    rr: float | None = None
    avg_trials: float | None = None
    auc: float | None = None
    curve: list[float] = attrs.Factory(list)
    """The share of cases solved by the end of each trial."""
    hazard: list[float | None] = attrs.Factory(list)
    """For each trial, the share of the cases still unsolved that it solved."""


@attrs.frozen
class Overlap:
    """Which conditions recovered the failures of a first trial that they share."""

    failures: int
    union: int
    """How many failures at least one condition recovered."""
    recovered: dict[str, int]
    alone: dict[str, int]
    """For each condition, how many failures no other condition recovered."""
    by_exactly: list[int]
    """Item k is the number of failures that exactly k conditions recovered."""


@attrs.frozen
class FamilyRates:
    """One condition's rates in one family, and their paired differences from the baseline's."""

    rates: Rates = attrs.field(metadata=INLINE)
    analysed: int
    sr_diff: float | None
    auc_diff: float | None
    avg_trials_diff: float | None


@attrs.frozen
class FamilyResult:
    planned: int
    conditions: dict[str, FamilyRates]


@attrs.frozen
class SweepPoint:
    condition: str
    values: dict[str, Any]
    """The value that each swept option has in this condition."""
    sr: float
    auc: float


@attrs.frozen
class SweepResult:
    of: str
    """The label of the config's table that was swept."""
    points: list[SweepPoint]
    best_auc: str
    """The label of the condition with the highest AUC."""
    overlap: Overlap | None
