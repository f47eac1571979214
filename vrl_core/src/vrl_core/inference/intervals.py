"""Confidence intervals, verdicts and the exact test for a mean of paired differences in [-1, 1].

A `level` is a two-sided significance level, such as 0.05. statsmodels and scipy are imported where
they are used, so that a run does not wait for them before its report.
"""

import math
from collections.abc import Sequence
from statistics import fmean, harmonic_mean
from typing import Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from vrl_core.inference.streams import Spread

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Interval = list[float]
Verdict = Literal["helps", "hurts", "no-gain", "unclear"]

ALPHA = 0.05
RESAMPLES = 10_000
METHODS = ("default", "bootstrap")


@attrs.frozen
class Sample:
    """One paired difference for each independent unit of one benchmark."""

    values: Floats
    pseudo: float = 1.0
    """Two pseudo-units, at plus and minus this value, keep the interval from having no width."""
    student: bool = False
    """Whether to use Student's t. If not, and `pseudo` is 1, the interval is Bonett and Price's."""
    strata: Ints | None = None
    """The stratum of each unit. Differences between strata do not count as chance."""
    cases_per_unit: float = 1.0
    """How many independent cases a unit is worth to the score interval."""
    spread: Spread | None = None
    """How its streams differ, if its cases share a memory."""


@attrs.frozen
class Estimate:
    """The mean difference over one or more benchmarks, each with the same weight."""

    mean: float
    centre: float
    """The mean with the pseudo-units, which pull it a little towards zero."""
    error: float
    """The standard error."""
    freedom: float
    """The degrees of freedom, which are infinite for a normal interval."""
    cases: float
    """The size of a single sample of cases that would be as precise."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Estimate":
        means, centres, variance, satterthwaite = [], [], 0.0, 0.0
        for sample in samples:
            count = len(sample.values) + 2  # The two pseudo-units count too.
            total = float(sample.values.sum())
            squares = float(sample.values @ sample.values) + 2 * sample.pseudo**2 - total**2 / count
            divisor = count - 1 if sample.student else count
            variance_of_mean = (squares - _between_strata(sample)) / divisor / count
            means.append(total / len(sample.values))
            centres.append(total / count)
            variance += variance_of_mean
            if sample.student:
                satterthwaite += variance_of_mean**2 / (count - 1)
        sizes = [len(sample.values) * sample.cases_per_unit for sample in samples]
        return cls(
            mean=fmean(means),
            centre=fmean(centres),
            error=math.sqrt(variance) / len(samples),
            freedom=variance**2 / satterthwaite if satterthwaite else math.inf,
            cases=len(samples) * harmonic_mean(sizes),
        )

    def interval(self, level: float) -> Interval:
        """Return the default interval. It always holds the mean that was seen."""
        margin = critical(level, self.freedom) * self.error
        return hull([self.centre - margin, self.mean, self.centre + margin])

    def over_streams(self, level: float, spreads: Sequence[Spread], samples: int) -> Interval:
        """Return the interval that counts streams as well as units. See `streams.py`."""
        squared = (critical(level, self.freedom) * self.error) ** 2
        for spread in spreads:
            if spread.streams < 2:
                return [-1.0, 1.0]
            between = critical(level, spread.streams - 1) ** 2 * spread.variance
            squared += max(0.0, between - critical(level) ** 2 * spread.noise) / samples**2
        margin = math.sqrt(squared)
        return hull([self.centre - margin, self.mean, self.centre + margin])

    def score_interval(self, level: float) -> Interval:
        """Return Tango's score interval, which takes the variance that each true value implies.

        A stopping rule needs it: it stops just when few pairs happen to differ, and the variance
        seen is then too small. Families, strata and repeats enter as the sample of single cases
        that has the same mean and the same standard error.
        """
        from scipy.optimize import brentq

        # It needs no pseudo-cases, and takes them out again. Half of the pseudo-families stay in,
        # since a rare family may be unlike all that were seen.
        pseudo = 2 if math.isinf(self.freedom) else 1
        mean, count = min(max(self.mean, -1.0), 1.0), self.cases + pseudo
        centre = mean * self.cases / count
        # This is the share of single cases that would have to differ to give this standard error.
        differing = (((self.error**2 * count) + centre**2) * count - pseudo) / self.cases
        differing = min(max(differing, abs(mean)), 1.0)
        as_single_cases = ((differing * self.cases + pseudo) / count - centre**2) / count
        scale = critical(level, self.freedom) ** 2 * self.error**2 / as_single_cases / self.cases

        def excess(truth: float) -> float:
            """Return a number that is positive just if the data rule out this true mean."""
            return (truth - mean) ** 2 - scale * _variance_if(truth, mean, differing)

        def end(side: int) -> float:
            near = mean + side * 1e-7
            return side if abs(near) >= 1 else float(brentq(excess, near, side, xtol=1e-9))

        return hull([end(-1), end(1)])


@attrs.frozen
class Inference:
    """How the plain and the adjusted interval of one comparison are made."""

    method: str = "default"
    """One of `METHODS`, or "score", which takes the default's place under a stopping rule."""
    levels: tuple[float, float] = (ALPHA, ALPHA)
    """The level of the plain interval, and of the one adjusted for other comparisons and looks."""

    def intervals(self, samples: Sequence[Sample]) -> list[Interval]:
        """Return both intervals for the mean of independent samples' means."""
        estimate = Estimate.of(samples)
        if spreads := [sample.spread for sample in samples if sample.spread]:
            return [estimate.over_streams(level, spreads, len(samples)) for level in self.levels]
        if self.method == "bootstrap":
            return [hull(each, [estimate.mean]) for each in _bootstrap(samples, self.levels)]
        if self.method == "score":
            return [estimate.score_interval(level) for level in self.levels]
        return [estimate.interval(level) for level in self.levels]

    def student_intervals(self, values: Floats) -> list[Interval]:
        """Return both intervals by Student's t on the values as they are."""
        from statsmodels.stats.weightstats import DescrStatsW

        if len(values) < 2:
            return [[-1.0, 1.0] for _ in self.levels]
        return [list(map(float, DescrStatsW(values).tconfint_mean(each))) for each in self.levels]


def hull(*intervals: Interval) -> Interval:
    """Return the shortest interval within [-1, 1] that holds all of these."""
    ends = [float(end) for interval in intervals for end in interval]
    return [max(min(ends), -1.0), min(max(ends), 1.0)]


def verdict_of(interval: Interval | None, effect: float | None = None) -> Verdict:
    """Read an adjusted interval. `effect` is the least gain worth finding, if one was named."""
    if interval is None:
        return "unclear"
    low, high = interval
    if low > 0:
        return "helps"
    if high < 0:
        return "hurts"
    return "no-gain" if effect is not None and high < effect else "unclear"


def critical(level: float, freedom: float = math.inf) -> float:
    """Return the two-sided critical value of Student's t."""
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, level / 2))


def exact_p(wins: int, losses: int) -> float:
    """Return the p of McNemar's exact test, which on families is the sign test."""
    from statsmodels.stats.contingency_tables import mcnemar

    return float(mcnemar([[0, wins], [losses, 0]], exact=True).pvalue)


def _variance_if(truth: float, mean: float, differing: float) -> float:
    """Return the likeliest variance of one pair's difference, if its true mean is `truth`."""
    linear = (2 - mean) * truth - differing
    constant = (differing - mean) * truth * (1 - truth)
    # Tango's constrained estimate of the chance that a pair is lost.
    lost = (math.sqrt(max(linear**2 + 4 * constant, 0.0)) - linear) / 4
    return 2 * lost + truth - truth**2


def _between_strata(sample: Sample) -> float:
    """Return the part of the sum of squares that is due to differences between the strata."""
    if sample.strata is None:
        return 0.0
    values, strata = sample.values, sample.strata
    size = np.bincount(strata)[strata]
    overall = (values - values.mean()) ** 2
    within = (values - np.bincount(strata, values)[strata] / size) ** 2 * size / (size - 1).clip(1)
    # A stratum of one unit cannot show its own spread, so its distance from the rest stands in.
    return float((overall - within * (1 - 1 / len(values)))[size > 1].sum())


def _bootstrap(samples: Sequence[Sample], levels: Sequence[float]) -> list[Interval]:
    """Return the percentile bootstrap interval at each level."""
    random, means = np.random.default_rng(0), np.zeros(RESAMPLES)
    for sample in samples:
        # Drawing how often each value comes up is resampling, at a cost that does not grow with n.
        values, counts = np.unique(sample.values.round(12), return_counts=True)
        n = len(sample.values)
        for batch in np.split(means, 10):  # Each batch is a view, so this fills in `means`.
            batch += random.multinomial(n, counts / n, len(batch)) @ values / n / len(samples)
    return [np.quantile(means.round(12), [level / 2, 1 - level / 2]).tolist() for level in levels]
