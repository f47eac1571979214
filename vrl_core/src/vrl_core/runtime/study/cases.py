"""Picks a study's cases from those that an environment offers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vrl_core.contract.errors import ConfigError
from vrl_core.contract.options import MAX_RANGE, expand_ids
from vrl_core.contract.records import Case
from vrl_core.contract.specs import Environment
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.options import at, options_of, split
from vrl_core.runtime.plugins.registry import Registered, Registry
from vrl_core.runtime.study.keys import EnvironmentKeys
from vrl_core.runtime.study.order import evenly, kinds
from vrl_core.runtime.study.study import EnvironmentConfig

PROBES = 1000


def chosen_cases(
    environment: Environment, keys: EnvironmentKeys, kept: Sequence[str] = ()
) -> Sequence[Case]:
    """Return the cases that `cases` and `limit` select. A lazy sequence stays lazy if it can.

    `kept` has the ids of a stored run's cases in their order of play. A `limit` takes those first.
    """
    if keys.cases is None:
        cases = call_now(environment.cases)
    else:
        with at("cases"):
            cases = call_now(environment.select, expand_ids(keys.cases))
    cases = cases if isinstance(cases, Sequence) else list(cases)
    if not cases:
        raise ConfigError("it has no cases. Check `cases` and the options that select them.")
    if keys.limit is None or keys.limit >= len(cases):
        return cases
    if not kept and not _has_kinds(cases):
        return cases[: keys.limit]
    offered = _checked(cases[:MAX_RANGE])
    ordinals = {case.id: ordinal for ordinal, case in enumerate(offered)}
    first = [ordinals[id] for id in kept if id in ordinals][: keys.limit]
    return [offered[ordinal] for ordinal in evenly(offered, keys.limit, set(first))]


def _has_kinds(cases: Sequence[Case]) -> bool:
    """Tell whether there are several families or task types, from a sample of the cases."""
    step = max(1, len(cases) // PROBES)
    # Neighbours are probed together, since a task type may have only a few cases.
    places = set()
    for place in range(0, len(cases), step):
        places |= {place, min(place + 1, len(cases) - 1)}
    return len(set(kinds(_checked([cases[place] for place in places])))) > 1


def checked_cases(
    environment: Environment, keys: EnvironmentKeys, kept: Sequence[str] = ()
) -> list[Case]:
    """Return the chosen cases, after checking that each is a `Case` with an id of its own."""
    return _checked(chosen_cases(environment, keys, kept))


def _checked(cases: Sequence[Case]) -> list[Case]:
    if len(cases) > MAX_RANGE:
        raise ConfigError(f"it has more than {MAX_RANGE:,} cases. Set `cases` or `limit`.")
    seen: dict[str, Case] = {}
    for case in cases:
        if not (isinstance(case, Case) and isinstance(case.id, str)):
            raise ConfigError(f"cases() has to give vrl_core.Case('an id'), not {case!r}.")
        if case.id in seen:
            raise ConfigError(f"two cases have the id {case.id!r}. Each needs its own.")
        seen[case.id] = case
    return list(seen.values())


def build_environment(
    cls: type[Environment], options: Mapping[str, Any]
) -> tuple[Environment, Sequence[Case], int]:
    """Return a checked environment, its cases and its steps per trial, for use outside a study."""
    installed = (claim for claims in Registry().claims.values() for claim in claims)
    plugin = next((p for p in installed if p.cls is cls), Registered("environment", "", cls))
    keys, rest = split(EnvironmentKeys, options, Path())
    configured = Configured.of(plugin, rest, Path(), list(options_of(EnvironmentKeys)))
    environment = configured.ready()
    steps = EnvironmentConfig(plugin.name, configured, keys).steps
    return environment, chosen_cases(environment, keys), steps
