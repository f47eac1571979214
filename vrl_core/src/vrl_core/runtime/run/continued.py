"""Fits a prepared study to its stored run, which keeps its cases and the order played so far."""

import attrs

from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.study.cases import checked_cases
from vrl_core.runtime.study.manifest import manifest


def continued(prepared: Prepared, run: Tables) -> Prepared:
    stored = sorted(run.pairs(), key=lambda pair: pair.position)
    if not stored:
        return prepared
    study, cases, records = prepared.study, dict(prepared.cases), dict(prepared.record.environments)
    for label, table in study.environments.items():
        kept = list(dict.fromkeys(pair.case for pair in stored if pair.environment == label))
        if table.keys.limit and set(kept) - {case.id for case in cases[label]}:
            with at(study.source), at(f"environments.{label}"):
                cases[label] = checked_cases(prepared.environments[label], table.keys, kept)
            records[label] = attrs.evolve(records[label], cases=len(cases[label]))

    # A pilot has shown nothing, so its order binds nobody, and the study gets a fair one.
    reached = 0
    if not all(earlier.pilot for earlier in run.studies()):
        tried = {pair for pair, _ in run.arms()}
        reached = max((n + 1 for n, pair in enumerate(stored) if pair.id in tried), default=0)
    first = {
        (pair.environment, pair.model, pair.case, pair.repeat): position
        for position, pair in enumerate(stored[:reached])
    }
    entries = sorted(manifest(study, cases), key=lambda entry: first.get(entry.key, reached))
    record = attrs.evolve(prepared.record, environments=records)
    return attrs.evolve(prepared, cases=cases, manifest=entries, record=record)
