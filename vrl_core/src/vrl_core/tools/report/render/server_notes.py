"""Writes the notes about who served a run's models, and how vrl adapted to their servers."""

from collections.abc import Iterator, Mapping

from vrl_core.runtime.store.servers import ServerRecord
from vrl_core.tools.report.render.phrases import counted, listed
from vrl_core.tools.report.render.weights import Limit, Note


def server_notes(servers: Mapping[str, ServerRecord]) -> Iterator[Note]:
    for table, server in servers.items():
        if len(server.models) > 1:
            yield (
                f"{table} was served by more than one model: {_with_calls(server.models)}. The "
                "change was accepted, and a difference between conditions may be due to it."
            )
        for kind, names in (("providers", server.providers), ("fingerprints", server.fingerprints)):
            if len(names) > 1:
                yield Limit(f"{table} was served under {len(names)} {kind}: {_with_calls(names)}.")
        for note in server.notes:
            yield Limit(f"{table}: {note}")


def _with_calls(names: Mapping[str, int]) -> str:
    return listed([f"{name} ({counted(calls, 'call')})" for name, calls in names.items()])
