"""Keeps the results of different models from being mixed under one name."""

import json
from collections import deque
from collections.abc import Iterable, Sequence

from vrl_core.contract.calls import Served
from vrl_core.contract.errors import Halt
from vrl_core.runtime.store.calls import CallTable

STEADY_CALLS = 20
"""A host is steady once it has sent this many replies in a row. It has gone once it has sent none
of the last so many, so a rare fingerprint or a short fallback is no change."""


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
    """Keeps the conditions of a pair from meeting different hosts: providers or fingerprints.

    A reply is refused if its pair was begun on a steady host that has since gone. Conditions that
    play a pair side by side meet such a change alike, so it stops nothing there.
    """

    def __init__(self, calls: CallTable, model: str, accepted: Iterable[str], table: str) -> None:
        self._calls, self._model, self._accepted, self._table = calls, model, list(accepted), table
        self._steady: set[str] = set()
        self._latest: deque[str] = deque(maxlen=STEADY_CALLS)
        for provider, fingerprint in calls.served_hosts(model):
            self._note(_host_name(provider, fingerprint))
        self._latest.clear()  # Only this session's replies show that a host is still there.

    def allows(self, served: Served, pair: int) -> bool:
        """Tell whether a reply from this host may be scored on a pair."""
        name = _host_name(served.provider, served.fingerprint)
        if not name:
            return True
        if self._host_that_left(name, pair):
            return False
        self._note(name)
        return True

    def check(self, served: Served, pair: int) -> None:
        """Raise `Halt`, with the cure, unless a reply from this host may be scored on a pair."""
        name = _host_name(served.provider, served.fingerprint)
        if name and (earlier := self._host_that_left(name, pair)):
            change = (
                f"the model's provider or fingerprint changed from {earlier!r} to {name!r}, and "
                "the conditions are not played side by side"
            )
            raise _halt(change, [*self._accepted, name], self._table)

    def _host_that_left(self, name: str, pair: int) -> str | None:
        """Return the steady host on which a pair was begun, if `name` may not take over from it."""
        present = {name, *self._latest}
        if self._steady <= present or not present.isdisjoint(self._accepted):
            return None
        if not self._calls.is_played_apart(pair):
            return None
        hosts = {_host_name(*each) for each in self._calls.hosts_of_pair(self._model, pair)}
        if hosts & present:
            return None
        return min(hosts & self._steady, default=None)

    def _note(self, name: str) -> None:
        self._latest.append(name)
        if self._latest.count(name) == STEADY_CALLS:
            self._steady.add(name)


def _host_name(provider: str | None, fingerprint: str | None) -> str:
    return " ".join(filter(None, (provider, fingerprint)))


def _halt(change: str, to_accept: Sequence[str | None], table: str) -> Halt:
    accepted = json.dumps(to_accept, ensure_ascii=False)  # This is TOML too.
    return Halt(
        f"{change}, so results would no longer compare like with like. This reply was not "
        "scored.\nServe the earlier model again, or start a new run with --out. To go on all "
        f"the same, put accept_served = {accepted} under [{table}]; the report will then say so."
    )
