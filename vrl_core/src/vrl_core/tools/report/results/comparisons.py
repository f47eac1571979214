"""Records of the paired comparison of one condition with another."""

from typing import Literal

import attrs

from vrl_core.inference.intervals import Interval, Verdict
from vrl_core.tools.report.results.json_form import INLINE, OPTIONAL, PREFIXED
from vrl_core.tools.report.results.measures import Rates


@attrs.frozen
class Difference:
    """A mean paired difference. All three fields are None if there is nothing to compare."""

    diff: float | None = None
    interval: Interval | None = None
    interval_adjusted: Interval | None = None


@attrs.frozen
class Counts:
    """On how many units the condition did better and worse, and the exact test on them."""

    wins: int
    losses: int
    p: float | None
    """None if nothing was compared, or if the settings have no unit in common."""
    test: Literal["mcnemar", "sign"]
    unit: str
    units: int
    analysed: int
    """How many cases both sides finished."""
    case_wins: int
    case_losses: int


@attrs.frozen
class Missing:
    """The difference in SR if every unfinished pair went against the condition, and if for it."""

    pairs: int
    worst: Difference = attrs.field(metadata=PREFIXED)
    best: Difference = attrs.field(metadata=PREFIXED)


@attrs.frozen
class Stop:
    """Where the stopping rule ended a condition's play, counted over all settings, and why."""

    pairs: int
    planned: int
    look: int
    verdict: Verdict
    """It is `unclear` if the pairs ran out first."""


@attrs.frozen
class Terms:
    """What a comparison's intervals have paid for."""

    primary: bool
    adjusted_for: int
    """The size of its group, primary or secondary."""
    look: int | None
    """The number of this look. None if nobody planned it, and the anytime bound applies."""
    stopped: Stop | None


@attrs.frozen
class Comparison:
    sr: Difference = attrs.field(metadata=PREFIXED)
    verdict: Verdict
    verdict_withheld: bool
    withheld_reason: str | None = attrs.field(metadata=OPTIONAL)
    terms: Terms = attrs.field(metadata=INLINE)
    counts: Counts = attrs.field(metadata=INLINE)
    paired_sr: float | None
    """The condition's SR on the compared pairs, with units weighted as in the difference."""
    missing: Missing | None
    first_trial_shared: bool
    rr: Difference = attrs.field(metadata=PREFIXED)
    auc: Difference = attrs.field(metadata=PREFIXED)
    avg_trials: Difference = attrs.field(metadata=PREFIXED)
    avg_trials_recovery: float | None
    """The part of the difference in AvgT that comes from cases which only one side solved."""
    avg_trials_timing: float | None
    """The part that comes from cases which both sides solved."""


@attrs.frozen
class MatchedComparison:
    """A method, compared with the condition that was allowed to spend as much as it did."""

    condition: str
    """The label of the method."""
    comparison: Comparison = attrs.field(metadata=INLINE)


@attrs.frozen
class AcrossSettings:
    """A condition, compared with the baseline over all the settings where their budgets agree."""

    comparison: Comparison = attrs.field(metadata=INLINE)
    measures: Rates
    baseline_measures: Rates
    settings: int
    ahead_in: int
    helps_in: int
    hurts_in: int


@attrs.frozen
class SeedGroup:
    """Comparisons with the baseline over settings that are training seeds of one recipe."""

    environment: str | None
    group: str
    models: list[str | None]
    """The model of each seed."""
    environments: list[str | None] | None = attrs.field(metadata=OPTIONAL)
    """The environment of each seed, if they differ. `environment` is then None."""
    conditions: dict[str, Comparison]
    other_budgets: dict[str, Comparison]

    def has_seed(self, environment: str | None, model: str | None) -> bool:
        """Tell whether the setting of this environment and model is one of its seeds."""
        environments = self.environments or [self.environment for _ in self.models]
        return (environment, model) in zip(environments, self.models, strict=True)

    @property
    def place(self) -> str:
        """Its name for readers, with the group's name standing for whatever the seeds vary."""
        if self.environment:
            return f"{self.environment} / {self.group}"
        return f"{self.group} / {self.models[0]}"
