"""Records of a study's plan. Its JSON has the same keys."""

import attrs

from vrl_core.inference.units import Unit
from vrl_core.protocol.records import Budget
from vrl_core.runtime.study.keys import Stopping
from vrl_core.tools.plan.worst_case import Most
from vrl_core.tools.report.results.json_form import INLINE, OPTIONAL


@attrs.frozen
class ConditionPlan:
    update: str
    scheduler: str
    actor: str
    writer: str | None
    extra_budget: bool
    match: str | None
    memory: str | None = attrs.field(metadata=OPTIONAL)


@attrs.frozen
class Expected:
    """A forecast that includes what is already spent. Without a pilot, every field is None."""

    expected_cost_usd: float | None = None
    expected_cost_interval: list[float] | None = None
    expected_tokens: int | None = None
    expected_tokens_interval: list[int] | None = None


@attrs.frozen
class SettingPlan:
    environment: str
    model: str
    cases: int
    families: int
    unit: Unit
    smallest_effect: float | None
    """The least gain that this setting's own verdict would find."""
    pilot_pairs: int
    expected: Expected = attrs.field(metadata=INLINE)
    most: Most


@attrs.frozen
class AcrossPlan:
    smallest_effect: float | None


@attrs.frozen
class PlannedCaps:
    tokens: int | None
    cost_usd: float | None


@attrs.frozen
class PairBudget:
    trials: int
    budget: Budget = attrs.field(metadata=INLINE)


@attrs.frozen
class PairPlan:
    environment: str
    model: str
    case: str
    family: str | None
    repeat: int
    identity: dict[str, str | int | None] = attrs.field(metadata=INLINE)
    ordinal: int
    budget: dict[str, PairBudget]
    methods: list[str]


@attrs.frozen
class Plan:
    trials: int
    repeats: int
    streams: int | None = attrs.field(metadata=OPTIONAL)
    """The number of streams that each memory plays in each setting, if any memory learns."""
    baseline: str
    conditions: dict[str, ConditionPlan]
    primary: list[str]
    stopping: Stopping | None
    settings: list[SettingPlan]
    across_settings: AcrossPlan | None
    smallest_effect: float | None
    """The least gain that every primary verdict would find."""
    effect: float
    cases_needed: int | None
    """The cases that each environment needs for a primary verdict to find `effect`."""
    effect_assumptions: str
    expected: Expected = attrs.field(metadata=INLINE)
    cases_needed_cost_usd: float | None
    """What the study would cost with `cases_needed`, if no condition stopped early."""
    expected_disk_bytes: int | None
    most: Most
    most_disk_bytes: int
    caps: PlannedCaps
    notes: list[str]
    manifest: list[PairPlan]
    """Every pair, in the order of play."""
