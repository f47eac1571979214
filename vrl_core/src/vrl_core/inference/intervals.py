"""Intervals and the exact test for a mean of paired differences in [-1, 1]."""

import math
from collections.abc import Sequence
from statistics import fmean

import attrs
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Interval = list[float]

ALPHA = 0.05
RESAMPLES = 10_000
METHODS = ("default", "bootstrap")


@attrs.frozen
class Sample:
    """One paired difference for each unit."""

    values: Floats
    pseudo: float = 1.0
    """The default interval adds two units, at plus and minus this, so that it cannot collapse."""
    student: bool = False
    """Whether it uses Student's t. Without, and with a `pseudo` of 1, it is Bonett and Price's."""


@attrs.frozen
class Inference:
    method: str = "default"
    comparisons: int = 1

    @property
    def alphas(self) -> tuple[float, float]:
        """For the plain interval, and by Bonferroni for the adjusted one."""
        return ALPHA, ALPHA / max(self.comparisons, 1)

    def intervals(self, strata: Sequence[Sample]) -> list[Interval]:
        """The plain and the adjusted interval for the mean of independent samples' means."""
        bounds = _bootstrap if self.method == "bootstrap" else _padded
        mean = fmean(sample.values.mean() for sample in strata)
        return [hull(interval, [mean]) for interval in bounds(strata, self.alphas)]

    def student_intervals(self, values: Floats) -> list[Interval]:
        """The same two, by Student's t on the values as they are."""
        if len(values) < 2:
            return [[-1.0, 1.0] for _ in self.alphas]
        error = values.std(ddof=1) / math.sqrt(len(values))
        return [_around(values.mean(), error, alpha, len(values) - 1) for alpha in self.alphas]


def hull(*intervals: Interval) -> Interval:
    ends = [float(end) for interval in intervals for end in interval]
    return [max(min(ends), -1.0), min(max(ends), 1.0)]


# These two call the functions under statsmodels' own, which take a fifth of the time to import.


def critical(alpha: float, freedom: float = math.inf) -> float:
    """The two-sided critical value of Student's t."""
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, alpha / 2))


def exact_p(wins: int, losses: int) -> float:
    """The two-sided binomial test at one half: McNemar's on cases, the sign test on families."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def _around(centre: float, error: float, alpha: float, freedom: float) -> Interval:
    margin = critical(alpha, freedom) * error
    return [centre - margin, centre + margin]


def _padded(strata: Sequence[Sample], alphas: Sequence[float]) -> list[Interval]:
    centres, variance, unsure = [], 0.0, 0.0
    for sample in strata:
        padded = np.append(sample.values, [-sample.pseudo, sample.pseudo])
        part = padded.var(ddof=int(sample.student)) / len(padded)
        centres.append(padded.mean())
        variance += part
        unsure += sample.student * part**2 / (len(padded) - 1)
    freedom = variance**2 / unsure if unsure else math.inf  # Welch and Satterthwaite
    error = math.sqrt(variance) / len(strata)
    return [_around(fmean(centres), error, alpha, freedom) for alpha in alphas]


def _bootstrap(strata: Sequence[Sample], alphas: Sequence[float]) -> list[Interval]:
    random, means = np.random.default_rng(0), np.zeros(RESAMPLES)
    for sample in strata:
        # Drawing how often each value comes up is resampling, at a cost that does not grow with n.
        values, counts = np.unique(sample.values.round(12), return_counts=True)
        n = len(sample.values)
        for batch in np.split(means, 10):
            batch += random.multinomial(n, counts / n, len(batch)) @ values / n / len(strata)
    return [np.quantile(means.round(12), [alpha / 2, 1 - alpha / 2]).tolist() for alpha in alphas]
