"""The options of a report. Each is None where the study, or else the default, decides."""

import attrs

from vrl_core.inference.units import Unit


@attrs.frozen
class Choices:
    baseline: str | None = None
    trials: int | None = None
    interval: str | None = None
    primary: tuple[str, ...] | None = None
    unit: Unit | None = None
