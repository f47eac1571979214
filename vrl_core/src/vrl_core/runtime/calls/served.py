"""Keeps the results of different models from being mixed under one name."""

import json
from collections import deque
from collections.abc import Iterable, Sequence

from vrl_core.contract.calls import Served
from vrl_core.contract.errors import Halt
from vrl_core.runtime.store.calls import CallTable

STEADY_CALLS = 20
"""After this many replies in a row from one provider and fingerprint, a new one is a change."""


class ServedCheck:
    """Compares the model that a server says it serves with those that it served before.

    It suits anything that names itself: a chat model, an embedding model or a robot's policy.
    """

    def __init__(self, earlier: Iterable[str], accepted: Iterable[str], table: str) -> None:
        """`accepted` is the user's `accept_served`, in the config's table named `table`."""
        self._known = list(dict.fromkeys(earlier))
        self._accepted, self._table = list(accepted), table

    def allows(self, name: str | None) -> bool:
        """Tell whether a result from `name` may be scored. The first name of a run always may."""
        if name is None or name in self._known:
            return True
        if self._known and name not in self._accepted:
            return False
        self._known.append(name)
        return True

    def check(self, name: str | None) -> None:
        """Raise `Halt`, with the cure, unless a result from `name` may be scored."""
        if not self.allows(name):
            change = f"the served model changed from {self._known[-1]!r} to {name!r}"
            raise _halt(change, [*self._accepted, name], self._table)


class HostCheck:
    """Keeps one condition from meeting another provider or fingerprint than the rest did.

    Conditions that play a pair side by side meet a change alike, so it stops nothing there. Nor
    does it where the host varies from call to call.
    """

    def __init__(self, calls: CallTable, model: str, accepted: Iterable[str], table: str) -> None:
        self._calls, self._accepted, self._table = calls, list(accepted), table
        self._known: set[str] = set()
        self._latest: deque[str] = deque(maxlen=STEADY_CALLS)
        for provider, fingerprint in calls.served_hosts(model):
            self._note(_host_name(provider, fingerprint))

    def allows(self, served: Served, pair: int) -> bool:
        """Tell whether a reply from this host may be scored on a pair."""
        name = _host_name(served.provider, served.fingerprint)
        if not name:
            return True
        if name not in self._known and name not in self._accepted:
            was_steady = len(self._latest) == STEADY_CALLS and len(set(self._latest)) == 1
            if was_steady and self._calls.is_played_apart(pair):
                return False
        self._note(name)
        return True

    def check(self, served: Served, pair: int) -> None:
        """Raise `Halt`, with the cure, unless a reply from this host may be scored on a pair."""
        if not self.allows(served, pair):
            name = _host_name(served.provider, served.fingerprint)
            change = (
                f"the model's provider or fingerprint changed from {self._latest[-1]!r} to "
                f"{name!r}, and the conditions are not played side by side"
            )
            raise _halt(change, [*self._accepted, name], self._table)

    def _note(self, name: str) -> None:
        self._known.add(name)
        self._latest.append(name)


def _host_name(provider: str | None, fingerprint: str | None) -> str:
    return " ".join(filter(None, (provider, fingerprint)))


def _halt(change: str, to_accept: Sequence[str | None], table: str) -> Halt:
    accepted = json.dumps(to_accept, ensure_ascii=False)  # This is TOML too.
    return Halt(
        f"{change}, so results would no longer compare like with like. Nothing from the new one "
        "was scored.\nServe the earlier model again, or start a new run with --out. To go on all "
        f"the same, put accept_served = {accepted} under [{table}]; the report will then say so."
    )
