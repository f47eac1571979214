"""Keeps the results of different models from being mixed under one name."""

import json
from collections.abc import Iterable

from vrl_core.contract.errors import Halt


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
            accepted = json.dumps([*self._accepted, name], ensure_ascii=False)  # This is TOML too.
            raise Halt(
                f"the served model changed from {self._known[-1]!r} to {name!r}, so results would "
                "no longer compare like with like. Nothing from the new one was scored.\n"
                "Serve the earlier model again, or start a new run with --out. To go on all the "
                f"same, put accept_served = {accepted} under [{self._table}]; the report will "
                "then say so."
            )
