"""Reads who answered a run's calls, and what the run found out about its servers."""

from collections import Counter, defaultdict

import attrs

from vrl_core.runtime.store.reader import Tables


@attrs.frozen
class ServerRecord:
    """The counters hold the calls that were used, by what the server said of itself."""

    models: Counter[str] = attrs.field(factory=Counter)
    fingerprints: Counter[str] = attrs.field(factory=Counter)
    providers: Counter[str] = attrs.field(factory=Counter)
    notes: list[str] = attrs.field(factory=list)


def servers(run: Tables) -> dict[str, ServerRecord]:
    """Return a record for each table of the config that has one, such as "models.nano"."""
    found: dict[str, ServerRecord] = defaultdict(ServerRecord)
    rows = run.db.execute(
        "SELECT model, count(*), served_model, served_fingerprint, served_provider FROM calls"
        " WHERE coalesce(served_model, served_fingerprint, served_provider) IS NOT NULL"
        " AND NOT redone AND NOT void GROUP BY 1, 3, 4, 5"
    )
    for label, calls, *names in rows:
        record = found[f"models.{label}"]
        counters = (record.models, record.fingerprints, record.providers)
        for counter, name in zip(counters, names, strict=True):
            if name is not None:
                counter[str(name)] += calls
    query = "SELECT subject, note FROM findings WHERE note IS NOT NULL ORDER BY subject, name"
    for subject, note in run.db.execute(query):
        found[subject].notes.append(str(note))
    return dict(found)
