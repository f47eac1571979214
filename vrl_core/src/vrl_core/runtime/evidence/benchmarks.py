"""Tells which environments of a study are one benchmark, and so are not independent evidence."""

import functools
from collections.abc import Callable, Collection, Hashable

from vrl_core.runtime.store.records import StudyRecord


def benchmarks(
    study: StudyRecord, identities: Callable[[str], Collection[Hashable]]
) -> dict[str, str]:
    """Map each environment to the first one that it shares its cases with.

    `identities` gives the suite, task, state and seed of each of an environment's cases. A plugin
    may leave those to default to the case's id, so that unrelated tasks look alike. Environments
    that only overlap are therefore one benchmark only if their options and data agree too.
    """
    cases = functools.cache(lambda label: frozenset(identities(label)))

    def same(first: str, second: str) -> bool:
        one, other = study.environments[first], study.environments[second]
        if one.plugin.name != other.plugin.name or cases(first).isdisjoint(cases(second)):
            return False
        alike = (one.plugin.options, one.provenance) == (other.plugin.options, other.provenance)
        return alike or cases(first) == cases(second)

    found: dict[str, str] = {}
    for label in study.environments:
        matches = (found[earlier] for earlier in found if same(earlier, label))
        found[label] = next(matches, label)
    return found
