"""What a study can detect, and how many cases it needs, before it is run."""

import bisect
import math
from collections.abc import Sequence

import attrs

from vrl_core.inference.intervals import critical
from vrl_core.inference.units import pseudo_family

POWER = 0.8
LOST = 0.05
"""The assumed share of cases that the baseline solves and the method does not."""
LOST_UNSHARED = 0.1
"""The same for a memory. It has a first trial of its own, so more cases differ by chance."""
FAMILY_SPREAD = 0.1
"""The assumed standard deviation of the gain from family to family."""
STREAM_SPREAD = 0.03
"""The assumed standard deviation of the gain from stream to stream."""
PRIOR_PAIRS = 20
"""The assumed share of differing pairs counts as this many pairs of a pilot."""
MOST_CASES = 1_000_000


def assumptions(has_streams: bool) -> str:
    """Return the sentences to print beside a figure from this module."""
    text = (
        f"These figures are for {POWER:.0%} power. They assume that {LOST:.0%} of the cases are "
        "solved by the baseline alone, and that half of a case's variance is shared by its repeats "
        "and models. Where the family is the unit, the gain is taken to vary between families by "
        f"{FAMILY_SPREAD * 100:g} points."
    )
    if has_streams:
        text += (
            f" For a memory, the baseline alone is taken to solve {LOST_UNSHARED:.0%}, and the "
            f"gain to vary between streams by {STREAM_SPREAD * 100:g} points."
        )
    return text


@attrs.frozen
class _Outlook:
    """What one benchmark's interval is expected to be like, for some true gain."""

    centre: float
    true_variance: float
    """How much the centre will vary from one study to another."""
    assumed_variance: float
    """The variance from which the interval's width will be made."""
    freedom: float


@attrs.frozen
class Benchmark:
    """The size of one benchmark's part in a comparison."""

    cases: int
    families: int = 0
    """The number of families if the family is the unit, and otherwise 0."""
    plays: int = 1
    """The number of pairs for each case, which is its repeats times the models."""
    compared: int = 0
    differing: int = 0
    """Of the outcomes that a pilot `compared` with the baseline's, how many differed."""
    streams: int = 0
    """The number of streams if its cases share a memory, and otherwise 0."""

    def outlook(self, gain: float, level: float) -> _Outlook:
        """Work out what `Estimate` would give on average, if the true gain were `gain`."""
        pair_variance = self._pair_variance(gain)
        # Half of a pair's variance belongs to its case, and the other half averages out.
        variance = pair_variance * (1 + 1 / self.plays) / 2
        units, pseudo, freedom = self.cases, 1.0, math.inf
        if self.families:
            units = min(self.families, self.cases)
            size = self.cases / units
            variance = (variance + (size - 1) * FAMILY_SPREAD**2) / size
            pseudo, freedom = pseudo_family(size), units + 1
        padded = units + 2  # The two pseudo-units count too.
        centre = units * gain / padded
        squares = units * (variance + gain**2) + 2 * pseudo**2 - padded * centre**2
        true_variance, assumed_variance = units * variance / padded**2, squares / padded**2
        if self.streams:  # This follows `Estimate.over_streams`.
            between_streams = STREAM_SPREAD**2 / self.streams
            noise = pair_variance / 2 / self.plays / self.cases
            ratio = critical(level, self.streams - 1) / critical(level, freedom)
            true_variance += between_streams
            assumed_variance += max(0.0, ratio**2 * (between_streams + noise) - noise)
        return _Outlook(centre, true_variance, assumed_variance, freedom)

    def _pair_variance(self, gain: float) -> float:
        """Return the variance of one pair's difference, from the assumptions and any pilot."""
        assumed = 2 * (LOST_UNSHARED if self.streams else LOST) + gain
        differing = (self.differing + PRIOR_PAIRS * assumed) / (self.compared + PRIOR_PAIRS)
        return max(differing, gain) - gain**2


def power(gain: float, benchmarks: Sequence[Benchmark], level: float) -> float:
    """Return the chance of `helps`, where the adjusted interval has this nominal level."""
    from statsmodels.stats.power import normal_power_het

    if any(each.streams == 1 for each in benchmarks):
        return 0.0
    outlooks = [each.outlook(gain, level) for each in benchmarks]
    widening = critical(level, min(each.freedom for each in outlooks)) / critical(level)
    chance = normal_power_het(
        sum(each.centre for each in outlooks),
        nobs=1,
        alpha=level / 2,
        std_null=widening * math.sqrt(sum(each.assumed_variance for each in outlooks)),
        std_alternative=math.sqrt(sum(each.true_variance for each in outlooks)),
        alternative="larger",
    )
    return float(chance)


def smallest_effect(benchmarks: Sequence[Benchmark], level: float) -> float | None:
    """Return the least gain in success rate that would be found, or None if none would."""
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
