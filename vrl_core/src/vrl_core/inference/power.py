"""What a study can detect, and how many cases it needs, before it is run."""

import bisect
import math
from collections.abc import Sequence

import attrs

from vrl_core.inference.intervals import critical
from vrl_core.inference.units import pseudo_family

POWER = 0.8
LOST = 0.05
FAMILY_SPREAD = 0.1
STREAM_SPREAD = 0.03
LOST_UNSHARED = 0.1
"""A memory has a first trial of its own, so more cases differ by chance."""
PRIOR_PAIRS = 20
"""The assumed share of differing pairs counts as this many pairs of a pilot."""
MOST_CASES = 1_000_000

ASSUMPTIONS = (
    f"with {POWER:.0%} power, if the method also loses {LOST:.0%} of the cases, half of a case's "
    "variance recurs in repeats and other models, and, where the family is the unit, families' "
    f"effects spread by {FAMILY_SPREAD * 100:g} points"
)
STREAM_ASSUMPTIONS = (
    f"; a memory is taken to lose {LOST_UNSHARED:.0%}, and its streams to spread by "
    f"{STREAM_SPREAD * 100:g} points"
)


@attrs.frozen
class Benchmark:
    """The size of one benchmark's part in a comparison."""

    cases: int
    families: int = 0
    """How many there are if the family is the unit, and otherwise 0."""
    plays: int = 1
    """The pairs of each case: its repeats, times the models."""
    compared: int = 0
    differing: int = 0
    """Of the outcomes that a pilot `compared` with the baseline's, how many differed."""
    streams: int = 0
    """How many there are if its cases share a memory, and otherwise 0."""

    def moments(self, gain: float, level: float) -> tuple[float, float, float, float]:
        """Return the centre of its interval, that centre's variance, the variance that the
        interval will assume, and its degrees of freedom."""
        assumed = 2 * (LOST_UNSHARED if self.streams else LOST) + gain
        differing = (self.differing + PRIOR_PAIRS * assumed) / (self.compared + PRIOR_PAIRS)
        variance = (max(differing, gain) - gain**2) * (1 + 1 / self.plays) / 2
        units, pseudo, freedom = self.cases, 1.0, math.inf
        if self.families:
            units = min(self.families, self.cases)
            size = self.cases / units
            variance = (variance + (size - 1) * FAMILY_SPREAD**2) / size
            pseudo, freedom = pseudo_family(size), units + 1
        padded = units + 2
        centre = units * gain / padded
        squares = units * (variance + gain**2) + 2 * pseudo**2 - padded * centre**2
        luck = wider = 0.0
        if self.streams:  # See `Estimate.over_streams`.
            luck = STREAM_SPREAD**2 / self.streams
            noise = (max(differing, gain) - gain**2) / 2 / self.plays / self.cases
            ratio = critical(level, self.streams - 1) / critical(level, freedom)
            wider = max(0.0, ratio**2 * (luck + noise) - noise)
        return centre, units * variance / padded**2 + luck, squares / padded**2 + wider, freedom


def power(gain: float, benchmarks: Sequence[Benchmark], level: float) -> float:
    """Return the chance of `helps`, where the adjusted interval has this nominal level."""
    from statsmodels.stats.power import normal_power_het

    if any(each.streams == 1 for each in benchmarks):
        return 0.0
    centres, variances, assumed, freedoms = zip(
        *(b.moments(gain, level) for b in benchmarks), strict=True
    )
    widening = critical(level, min(freedoms)) / critical(level)
    chance = normal_power_het(
        sum(centres),
        nobs=1,
        alpha=level / 2,
        std_null=widening * math.sqrt(sum(assumed)),
        std_alternative=math.sqrt(sum(variances)),
        alternative="larger",
    )
    return float(chance)


def smallest_effect(benchmarks: Sequence[Benchmark], level: float) -> float | None:
    """Return the least gain in success rate that would be found, or None if none would.

    `ASSUMPTIONS` is a phrase to print beside the figure.
    """
    gains = [step / 1000 for step in range(1, round(1000 * (1 - 2 * LOST)) + 1)]
    place = bisect.bisect_left(gains, POWER, key=lambda gain: power(gain, benchmarks, level))
    return gains[place] if place < len(gains) else None


def cases_needed(gain: float, benchmarks: Sequence[Benchmark], level: float) -> int | None:
    """Return the cases that each benchmark needs for `gain` to be found.

    None means that no number is enough, as with too few families or streams.
    """

    def power_with(cases: int) -> float:
        return power(gain, [attrs.evolve(each, cases=cases) for each in benchmarks], level)

    cases = bisect.bisect_left(range(MOST_CASES), POWER, lo=1, key=power_with)
    return cases if cases < MOST_CASES else None
