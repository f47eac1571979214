"""Lets a resume change the options that the last session's error asked the user to change."""

from collections.abc import Mapping

from vrl_core.runtime.calls.caller import ADVISED
from vrl_core.runtime.store.writer import Store


def without_advised(store: Store, changes: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Return the changes, by table, that nobody asked for. Each line starts with its option."""
    left = {}
    for table, lines in changes.items():
        advised = store.call_table.findings(table).get(ADVISED, of_last_session=True) or ()
        if others := [line for line in lines if line.split()[0] not in advised]:
            left[table] = others
    return left


def disclose(store: Store, changes: Mapping[str, list[str]]) -> None:
    """Have reports say that these advised changes were made in the middle of the run."""
    for table, lines in changes.items():
        for line in lines:
            note = (
                f"{line}. It was changed in the middle of the run, because the server refused it."
            )
            store.call_table.findings(table).put(f"changed: {line}", True, note)
