"""Tunes Python's garbage collector, which at its defaults takes about a quarter of a run's time."""

import atexit
import contextlib
import gc
from collections.abc import Iterator

OBJECTS_PER_COLLECTION = 25_000
"""At Python's default, scanning what the SDKs and matplotlib import takes a fifth of a command."""
RUN_THRESHOLDS = (10_000, 1, 1)
"""Each finished trial leaves reference cycles, which are old by then. So during a run the older
generations are collected nearly as often as the young one, or memory would grow."""
FROZEN_BY_PYTHON = 1000
"""Python 3.12 freezes a few hundred of its own objects. `gc.freeze()` always takes thousands."""


def tune_for_a_command() -> None:
    """Collect seldom for the rest of the process, which has to be vrl's own."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Python would otherwise scan everything again as it exits.


@contextlib.contextmanager
def tuned_for_a_run() -> Iterator[None]:
    """Scan only what the run makes, and not the imported SDKs or the benchmarks' data.

    The process may be a user's program, so its settings are put back afterwards.
    """
    thresholds = gc.get_threshold()
    if gc.get_freeze_count() > FROZEN_BY_PYTHON or thresholds[0] == 0:
        yield  # The program manages the collector itself, or another run is under way.
        return
    gc.freeze()
    gc.collect()  # It scans nothing, but stops frozen objects from delaying full collections.
    gc.set_threshold(*RUN_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
