"""Fits a prepared study to its stored run, which keeps its cases and the order played so far."""

from collections.abc import Sequence

import attrs

from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.store.records import Pair
from vrl_core.runtime.study.cases import checked_cases
from vrl_core.runtime.study.learning import require_apart
from vrl_core.runtime.study.manifest import manifest


def continued(prepared: Prepared, run: Tables) -> Prepared:
    """Return the study with the stored run's cases, and with the order that it has played."""
    stored = sorted(run.pairs(), key=lambda pair: pair.position)
    if not stored:
        return prepared
    prepared = _with_stored_cases(prepared, stored)
    played = stored[: _length_played(run, stored)]
    positions = {
        (pair.environment, pair.model, pair.case, pair.repeat): position
        for position, pair in enumerate(played)
    }
    entries = manifest(prepared.study, prepared.cases)
    entries.sort(key=lambda entry: positions.get(entry.key, len(played)))
    return attrs.evolve(prepared, manifest=entries)


def _with_stored_cases(prepared: Prepared, stored: Sequence[Pair]) -> Prepared:
    """Have each environment's `limit` take the run's cases before any others."""
    study, cases, records = prepared.study, dict(prepared.cases), dict(prepared.record.environments)
    for label, table in study.environments.items():
        kept = list(dict.fromkeys(pair.case for pair in stored if pair.environment == label))
        if table.keys.limit and set(kept) - {case.id for case in cases[label]}:
            with at(study.source), at(f"environments.{label}"):
                cases[label] = checked_cases(prepared.environments[label], table.keys, kept)
                if table.training:
                    name = table.training.label
                    taught = [each.case for each in prepared.training if each.environment == name]
                    with at("train"):
                        require_apart(table, cases[label], taught)
            records[label] = attrs.evolve(records[label], cases=len(cases[label]))
    record = attrs.evolve(prepared.record, environments=records)
    return attrs.evolve(prepared, cases=cases, record=record)


def _length_played(run: Tables, stored: Sequence[Pair]) -> int:
    """Return how far along its order the run has got, and so how much of that order is fixed."""
    if all(earlier.pilot for earlier in run.studies()):
        return 0  # A pilot has shown no comparison, so the study may still get a fair order.
    tried = {pair for pair, _ in run.arms()}
    return max((n + 1 for n, pair in enumerate(stored) if pair.id in tried), default=0)
