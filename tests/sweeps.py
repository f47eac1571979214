"""`make test` plays a sample of each long sweep, and `make test-all` the whole of it."""

import os
import random

EXHAUSTIVE = bool(os.environ.get("VRL_EXHAUSTIVE"))


def sized(usual, exhaustive):
    """Return how long a sweep is in this run of the tests."""
    return exhaustive if EXHAUSTIVE else usual


def sampled(items, count):
    """Return all the items in an exhaustive run, and otherwise always the same few."""
    return list(items) if EXHAUSTIVE else random.Random(0).sample(list(items), count)
