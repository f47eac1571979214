"""Decides which pairs an unfinished comparison may analyse.

Pairs are played in a seeded order, and only a prefix of that order is a fair sample. A gap is a
pair in the prefix that a fault has left unfinished.
"""

import numpy as np

from vrl_core.inference.intervals import Ints, Mask

MOST_GAPS = 0.05
"""The share of a prefix that faults may have left unfinished."""
MOST_SURPLUS = 0.05
"""The share of a prefix by which families may be over-represented in it, beyond rounding."""


def gaps_allowed(length: Ints | int) -> Ints:
    """Return how many pairs of a prefix may be unfinished. One always may."""
    allowed: Ints = np.maximum(1, np.multiply(length, MOST_GAPS).astype(np.intp))
    return allowed


def leading(mask: Mask) -> int:
    """Return how many items at the start are true."""
    return len(mask) if mask.all() else int(mask.argmin())


def reach(finished: Mask, tried: Mask) -> int:
    """Return the length of the prefix to analyse, given which pairs are finished, in order.

    `tried` also holds the pairs that a fault has left unfinished. The prefix passes over a few of
    those, so that one broken case does not hide a whole study, and a verdict must then stand
    whatever their outcomes. It never passes a pair that is still being played: the pairs that
    end first are the easy ones.
    """
    end = leading(tried)
    lengths = np.arange(1, end + 1)
    few_gaps = np.cumsum(~finished[:end]) <= gaps_allowed(lengths)
    ends_well = finished[:end] | (lengths == len(tried))
    return int(lengths[few_gaps & ends_well].max(initial=0))


def in_proportion(stratum_of: Ints, chosen: Mask) -> bool:
    """Tell whether the chosen pairs hold each stratum in about the share that all pairs do."""
    due = np.bincount(stratum_of) * chosen.mean()
    surplus = np.bincount(stratum_of, chosen) - due - 1
    return bool(surplus.clip(0).sum() <= MOST_SURPLUS * chosen.sum())


def whole_streams(stream_of: Ints, length: int) -> int:
    """Return the length of the longest prefix, up to `length`, that cuts no stream short."""
    last_of = np.zeros(stream_of.max(initial=0) + 1, np.intp)
    np.maximum.at(last_of, stream_of, np.arange(len(stream_of)))
    needed = np.maximum.accumulate(last_of[stream_of[:length]]) + 1
    return int(needed[needed == np.arange(1, length + 1)].max(initial=0))
