"""Predicts what the rest of a study will cost, from what a pilot's pairs have cost."""

import math

import attrs
import numpy as np

from vrl_core.inference.intervals import ALPHA, Floats, critical


@attrs.frozen
class Forecast:
    """An expected amount, with the ends of its prediction interval."""

    expected: float = 0.0
    low: float = 0.0
    high: float = 0.0

    def __add__(self, other: "Forecast") -> "Forecast":
        """Add the ends too. The errors are not independent, since settings share their cases."""
        return Forecast(
            self.expected + other.expected, self.low + other.low, self.high + other.high
        )


def forecast(costs: Floats, remaining: int, dearest: float) -> Forecast:
    """Return a 95% prediction of what `remaining` more pairs cost together.

    Costs are skewed: a few pairs fail every trial at length, and a pilot may have met none. So the
    interval is Student's on a log scale, and its upper end counts one more pair at `dearest`.
    """
    if not remaining or not costs.any():
        return Forecast()
    padded = np.append(costs, max(dearest, costs.max()))
    low = costs.mean() / _factor(costs, remaining)
    high = max(each.mean() * _factor(each, remaining) for each in (costs, padded))
    return Forecast(
        float(remaining * costs.mean()), float(remaining * low), float(remaining * high)
    )


def _factor(costs: Floats, remaining: int) -> float:
    """Return the factor by which the mean of `remaining` more pairs may differ from that so far."""
    error = costs.std(ddof=1) / costs.mean() * math.sqrt(1 / len(costs) + 1 / remaining)
    return math.exp(critical(ALPHA, len(costs) - 1) * error)
