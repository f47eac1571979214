"""Finds the conditions whose outcomes measure a bug in a plugin, and not a method."""

from collections.abc import Callable, Sequence

import attrs

from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.outcomes import Setting

FEWEST_CASES = 5
"""A plugin that always raised on fewer cases than this may just have met hard ones."""


def with_faults(
    settings: Sequence[Setting], trials_of: Callable[[Setting, str], Rows]
) -> list[Setting]:
    """Return the settings, with `fault` set wherever a condition's plugin always raised.

    A plugin may be broken in one setting only, so each is judged alone. The run is also judged as
    a whole, because its settings may each be too small to tell.
    """
    outcomes = [dict(setting.outcomes) for setting in settings]
    for label in {label for setting in settings for label in setting.outcomes}:
        having = [n for n, setting in enumerate(settings) if label in setting.outcomes]
        played = [(settings[n], trials_of(settings[n], label)) for n in having]
        everywhere = _fault(label, played)
        for number, here in zip(having, played, strict=True):
            fault = everywhere or _fault(label, [here])
            outcomes[number][label] = attrs.evolve(outcomes[number][label], fault=fault)
    return [
        attrs.evolve(setting, outcomes=found)
        for setting, found in zip(settings, outcomes, strict=True)
    ]


def _fault(label: str, played: Sequence[tuple[Setting, Rows]]) -> str | None:
    # No update runs before the first trial, so that trial counts only if there are no others.
    retried = any((trials["trial"] > 1).any() for _, trials in played)
    cases: set[tuple[str | None, str]] = set()
    for setting, trials in played:
        own = trials[trials["trial"] > 1] if retried else trials
        if not own["errors"].all():
            return None
        cases.update((setting.environment, setting.cases[pair]) for pair in own["pair"].tolist())
    if len(cases) < FEWEST_CASES:
        return None
    return f"a plugin of {label} raised in every one of its own trials, on {len(cases):,} cases"
