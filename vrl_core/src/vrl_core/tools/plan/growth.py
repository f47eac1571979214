"""Forecasts the extra cost of a memory that will recall more text than it did in the pilot.

A pilot plays only the start of a stream. If what a memory recalls gets longer with each window, as
a playbook does, then every later call carries more text than the pilot's calls did.
"""

import attrs
import numpy as np

from vrl_core.inference.intervals import Floats, Ints, Mask, critical
from vrl_core.runtime.calls.tokens import CHARS_PER_TOKEN
from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.plan.pilot import Pilot

TREND_LEVEL = 0.01
"""A trend is projected only if it is significant, since chance would be multiplied with it."""


@attrs.frozen
class Growth:
    """What one memory's growth adds to the pairs of a setting that are still to be played."""

    rows: Mask
    """A mask of the pilot's calls that the memory's condition made."""
    factor: float
    """The calls to come add this many times what those calls used."""


def growth_of_memories(run: Tables, pilot: Pilot, calls: Rows) -> list[Growth]:
    study, (environment, _) = pilot.evidence.study, pilot.setting
    if study.environments[environment].training:
        return []  # A frozen memory does not grow.
    played = [pilot.evidence.pairs[position] for position in pilot.played]
    in_pilot = np.isin(calls["pair"], [pair.id for pair in played])
    in_pilot &= ~(calls["redone"] | calls["void"])
    places = np.array([pair.stream_position or 0 for pair in pilot.evidence.pairs])

    found = []
    for learner, condition in study.conditions.items():
        memory, first = condition.memory, condition.first[environment]
        if memory is None:
            continue
        rows = in_pilot & np.isin(calls["arm"], [learner, first])
        tokens = float((calls["input_tokens"] + calls["output_tokens"])[rows].sum())
        if not tokens:
            continue
        trials = [run.trial(pair.id, first, 1) for pair in played]
        recalled = np.array([each.briefing.recalled_chars if each else 0 for each in trials], float)
        windows = places // memory.window
        calls_per_pair = calls["calls"][rows].sum() / len(played)
        # A condition that matches the memory spends what the memory does.
        matches = [label for label, other in study.conditions.items() if other.match == learner]
        for label in (learner, *matches):
            left = pilot.planned[~pilot.evidence.columns[label].finished[pilot.planned]]
            more_chars = _more_chars(windows[pilot.played], recalled, windows[left])
            more_tokens = calls_per_pair * more_chars / CHARS_PER_TOKEN
            found.append(Growth(rows, float(more_tokens / tokens)))
    return found


def _more_chars(windows: Ints, recalled: Floats, windows_left: Ints) -> float:
    """Return how much the pairs that are left will recall in all, beyond the pilot's mean.

    It starts from the pilot's later half, since a memory that has filled up stays above that mean.
    """
    recent = windows >= np.median(windows)
    later_by = windows_left - windows[recent].mean()
    expected = recalled[recent].mean() + later_by * _chars_per_window(windows, recalled)
    return max(0.0, float((expected - recalled.mean()).sum()))


def _chars_per_window(windows: Ints, recalled: Floats) -> float:
    """Return how much longer the recalled text gets with each window, or 0 if it has levelled off.

    The first window is left out, since any memory grows from empty.
    """
    windows, recalled = windows[windows > 0], recalled[windows > 0]
    if len(np.unique(windows)) < 2 or len(windows) < 4:
        return 0.0
    (slope, _), covariance = np.polyfit(windows, recalled, 1, cov=True)
    if slope <= critical(TREND_LEVEL, len(windows) - 2) * np.sqrt(covariance[0, 0]):
        return 0.0
    before, last = np.unique(windows)[-2:]
    latest_rise = recalled[windows == last].mean() - recalled[windows == before].mean()
    return float(np.clip(latest_rise, 0, slope))
