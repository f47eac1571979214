"""Records of what a condition cost, and of what the whole run paid."""

from typing import Literal

import attrs

from vrl_core.tools.report.results.json_form import INLINE, OPTIONAL

Status = Literal["current", "redone", "dropped"]
"""Work is still in the study, was discarded by `--redo`, or has been removed from the study."""


@attrs.frozen
class Spend:
    """Sums over some answered model calls."""

    calls: int
    tokens: int | None
    """This and the other counts of tokens are None if there are `unmetered_trials`."""
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    cache_write_tokens: int | None
    reasoning_tokens: int | None
    cost_usd: float | None
    """None if any of the calls has no price, or if there are `unmetered_trials`."""
    priced_cost_usd: float | None
    """The cost of the calls that do have a price."""
    unpriced_calls: int
    estimated_calls: int
    model_seconds: float
    unmetered_trials: int
    """Trials whose Actor acted with no metered call. It may have had a client of its own."""


@attrs.frozen
class Cost:
    """A condition's totals over the analysed pairs. Its first trial counts, even if shared."""

    pairs: int
    trials: int
    steps: int
    turns: int
    counts: dict[str, int] | None = attrs.field(metadata=OPTIONAL)
    """What the episodes said that they used, such as simulator steps and policy calls."""
    spend: Spend = attrs.field(metadata=INLINE)
    calls_by_role: dict[str, int]
    seconds: float
    tokens_curve: list[float] | None
    """The tokens that the mean case had used by the end of each trial."""
    cost_usd_curve: list[float] | None


@attrs.frozen
class Bill:
    """The answered calls, and an upper bound for those that got no reply but may be billed."""

    spend: Spend = attrs.field(metadata=INLINE)
    lost_calls: int
    lost_tokens_at_most: int
    lost_cost_usd_at_most: float | None


@attrs.frozen
class LedgerLine:
    environment: str
    model: str
    condition: str | None
    """None for first trials, whose conditions are in `shared_by`."""
    shared_by: list[str]
    role: str
    called: str
    """The model that was called, which for a writer need not be the setting's."""
    status: Status
    bill: Bill = attrs.field(metadata=INLINE)

    @property
    def place(self) -> str:
        return f"{self.environment} / {self.model}"


@attrs.frozen
class Excess:
    """By how much the known spend is above one of the study's caps."""

    limit: Literal["cost_usd", "tokens"]
    cap: float
    spent: float
    excess: float


@attrs.frozen
class LedgerSummary:
    lines: list[LedgerLine]
    total: Bill
    over_limits: list[Excess] | None = attrs.field(metadata=OPTIONAL)
