"""How an error rate is shared among several looks at the same growing sample.

Each public function returns a *nominal* level: the two-sided level at which an ordinary interval
is computed at one look, so that all the looks together keep to the error rate `alpha`. The method
is Lan and DeMets's error spending, which statsmodels does not have.
"""

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist

import attrs
import numpy as np

from vrl_core.inference.intervals import Floats


@attrs.frozen
class Look:
    """One occasion on which a comparison could be seen."""

    seen: int
    """The length of the prefix of the order that had been played."""
    planned: int
    """The number of pairs that the study had at the time."""
    paid: bool = True
    """Whether it has a share of the error rate. If not, as after Ctrl-C, see `anytime_level`."""


@attrs.frozen
class Spending:
    """A plan for using up the error rate from look to look. Its amounts are shares of that rate."""

    planned: float
    """The share that is spent by the time the study first reaches its planned size."""
    exponent: float
    """At a share s of that size, s ** exponent of `planned` may have been spent."""
    further: float
    """The share for all later looks. Half goes by twice the size, three quarters by four times."""


ANYTIME_SHARE = 0.03
"""The share of the error rate for looks that nobody planned."""
FIXED = Spending(planned=0.92, exponent=0.5, further=0.05)
"""The plan with no stopping rule. It spends early, as a study that hit its cap often ends there."""
STOPPING = Spending(planned=0.95, exponent=1.2, further=0.05)
"""The plan with a stopping rule. It needs no anytime share: that bound is far outside its own."""

HORIZON = 1.25
"""With more cases than it can need, a stopping rule spends its error by this multiple of the size
at which a single look would be sure to settle the comparison."""
ANYTIME_PAIRS = 10
"""The anytime bound is tightest at about fifteen times this many pairs."""
FEWEST_PAIRS = 4
"""Fewer pairs can give no verdict, so a look at them costs nothing."""
CELLS = 160
"""The number of steps in the grid on which probabilities are integrated."""
LARGEST_Z = 8.0


def anytime_level(alpha: float, seen: int) -> float:
    """Return the level for a look that nobody planned, however many of those there are.

    This is Robbins's normal-mixture confidence sequence, on a small share of `alpha`.
    """
    ratio = max(seen, 1) / ANYTIME_PAIRS
    squared = (1 + 1 / ratio) * (math.log1p(ratio) - 2 * math.log(ANYTIME_SHARE * alpha))
    return _level_of(min(math.sqrt(squared), LARGEST_Z))


def paid_looks(earlier: Sequence[Look], seen: int, planned: int) -> tuple[Look, ...]:
    """Return the looks that a study with no stopping rule has paid for, ending with this one.

    It is empty if this look is not one of them: the study is neither complete nor where a cap
    stopped it.
    """
    history = [look for look in earlier if look.seen >= FEWEST_PAIRS]
    if seen == planned:
        history.append(Look(seen, planned))
    paid: list[Look] = []
    for number, look in enumerate(history):
        if look.paid and look.seen > (paid[-1].seen if paid else 0):
            paid.append(Look(look.seen, binding_plan(look.planned, history[:number])))
    return tuple(paid) if paid and paid[-1].seen == seen else ()


def binding_plan(planned: int, earlier: Sequence[Look]) -> int:
    """Return the size by which the error rate is spent.

    Cutting a plan down to about what has been seen must not make that a full look, or one could
    end a study just when it looks good. The larger plan then still holds.
    """
    return max([planned, *(each.planned for each in earlier if 2 * each.seen > planned)])


def fixed_level(alpha: float, looks: Sequence[Look]) -> float:
    """Return the level for the last of the `paid_looks`."""
    return _last_level(alpha, tuple(looks), FIXED, 0.0)


def stopping_level(alpha: float, looks: Sequence[Look], effect_size: float) -> float:
    """Return the level for the last of `looks`, where a settled comparison stops.

    `effect_size` is the least gain worth finding, over the standard deviation of one pair. A
    comparison with no gain mostly stops as `no-gain` before it can be called `hurts`, and the
    error that this saves goes to `helps`. The rule is symmetric, so a comparison that does have
    the gain worth finding gets a false `no-gain` equally seldom.
    """
    if not looks[-1].paid:
        return anytime_level(alpha, looks[-1].seen)
    # Steps of 5% are finer than the estimate of the standard deviation, and let levels be cached.
    rounded = math.exp(round(math.log(effect_size) * 20) / 20)
    return _last_level(alpha, tuple(looks), STOPPING, rounded)


def _last_level(
    alpha: float, looks: tuple[Look, ...], spending: Spending, effect_size: float
) -> float:
    critical = _walk(alpha, looks, spending, effect_size).critical
    return max(_level_of(critical), anytime_level(alpha, looks[-1].seen))


@attrs.frozen
class _Walk:
    """Where the sum of standardised differences may be after a look, if there is no true gain."""

    sums: Floats
    chances: Floats
    """The chance of being near each of `sums`, with no verdict so far."""
    seen: int = 0
    spent: float = 0.0
    critical: float = LARGEST_Z


@functools.lru_cache(maxsize=8192)
def _walk(alpha: float, looks: tuple[Look, ...], spending: Spending, effect_size: float) -> _Walk:
    """Find the last look's critical value by Armitage's recursive integration."""
    from scipy.special import ndtr

    if not looks:
        return _Walk(np.zeros(1), np.ones(1))
    before = _walk(alpha, looks[:-1], spending, effect_size)
    seen = looks[-1].seen
    scale, step = math.sqrt(seen), math.sqrt(seen - before.seen)
    allowed = alpha * _share_spent(alpha, looks, spending, effect_size) - before.spent

    def chance_of_error(critical: float) -> float:
        above = ndtr((before.sums - critical * scale) / step)
        below = ndtr((-before.sums - critical * scale) / step)
        return float(before.chances @ (above + below))

    # The search starts from a single look's value, so no interval is narrower than that one.
    too_low, critical = _z_of(alpha), LARGEST_Z
    while critical - too_low > 1e-4:
        middle = (too_low + critical) / 2
        if chance_of_error(middle) > allowed:
            too_low = middle
        else:
            critical = middle
    # A comparison goes on only if its sum lies between the bounds for `no-gain` and for `helps`.
    top = critical * scale
    edges = np.linspace(min(effect_size * seen - top, top), top, CELLS + 1)
    moves = np.diff(ndtr((edges - before.sums[:, None]) / step))
    spent = before.spent + chance_of_error(critical)
    return _Walk((edges[1:] + edges[:-1]) / 2, before.chances @ moves, seen, spent, critical)


def _share_spent(
    alpha: float, looks: Sequence[Look], spending: Spending, effect_size: float
) -> float:
    """Return the share of the error rate that may have been spent by the last look."""
    enough = math.inf
    if effect_size:
        enough = HORIZON * (2 * _z_of(2 * alpha) / effect_size) ** 2
    progress = [look.seen / min(look.planned, enough) for look in looks]
    completed = [look.seen for look, share in zip(looks, progress, strict=True) if share >= 1]
    if completed:
        return spending.planned + spending.further * (1 - completed[0] / looks[-1].seen)
    return spending.planned * math.pow(progress[-1], spending.exponent)


def _z_of(level: float) -> float:
    """Return the normal distribution's critical value at a two-sided level."""
    return -NormalDist().inv_cdf(level / 2)


def _level_of(critical: float) -> float:
    """Return the two-sided level that has this critical value in the normal distribution."""
    return math.erfc(critical / math.sqrt(2))
