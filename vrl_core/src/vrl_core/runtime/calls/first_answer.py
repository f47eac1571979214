"""Tells a server that fails on all of a study's prompts from one that fails on some.

A firewall may block every page of a benchmark, and let control questions pass. So until one of the
study's own prompts has been answered, a case whose prompt fails is set aside unscored.
`play/breakdowns.py` has it played again when that is settled.
"""

from vrl_core.protocol.faults import SetAside

FEWEST_CASES = 3
"""With failures on fewer cases than this in the whole study, they count as outcomes."""


class FirstAnswer:
    def __init__(self, table: str) -> None:
        """`table` names the model in the config."""
        self.has_come = False
        self._table, self._said = table, ""
        self._failed_on: set[int] = set()
        self._newly_failed_on: set[int] = set()
        self._is_waived = False

    @property
    def held_pairs(self) -> set[int]:
        """The pairs that cannot be played again yet."""
        return set() if self.has_come or self._is_waived else self._failed_on

    def require(self, pair: int, said: str) -> None:
        """Return if a failure on this pair may be scored. Otherwise raise `SetAside`."""
        if not (self.has_come or self._is_waived):
            self._failed_on.add(pair)
            self._newly_failed_on.add(pair)
            self._said = said
            raise SetAside("its model has answered none of the study's prompts so far")

    def take_set_aside(self) -> set[int]:
        """Return the pairs that have been set aside since this was last called."""
        pairs, self._newly_failed_on = self._newly_failed_on, set()
        return pairs

    def conclude(self) -> str | None:
        """Return the reason to stop the study, if any. Call it when nothing is left to play."""
        if len(self.held_pairs) >= FEWEST_CASES:
            return (
                f"{self._table}: {self._said}\nIt answers control questions, but the prompts of "
                f"all {len(self.held_pairs)} cases failed, so none was scored. Look for a filter, "
                "a firewall or a limit on size in front of the model."
            )
        if self._failed_on:
            self._is_waived = True
        return None
