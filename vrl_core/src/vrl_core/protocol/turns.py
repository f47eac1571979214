"""Counts an Actor's turns. A turn is a reply of its model that actions can follow."""

import attrs


@attrs.define
class Turns:
    limit: int | None
    taken: int = 0
    asking: int = 0
    """This many turns are still waiting for their reply."""
    unacted: int = 0
    """This many replies have not been followed by a step yet. Each will cost one."""
    _side_call_since_step: bool = False

    @property
    def used_up(self) -> bool:
        """Whether no further reply may be asked for, and none is left to act on."""
        return self.taken == self.limit and not self.unacted

    def begin(self) -> None:
        self.taken += 1
        self.asking += 1

    def end(self, *, costs_a_step: bool) -> None:
        self.asking -= 1
        if costs_a_step:
            self.unacted += 1

    def note_side_call(self) -> None:
        self._side_call_since_step = True

    def act(self) -> bool:
        """Note a step, and tell whether it is within the limit.

        If only calls under other roles came before the step, they decided it, and so they count
        as one turn. Otherwise a role's name would be a way round the limit.
        """
        if self.unacted:
            self.unacted -= 1
        elif self._side_call_since_step:
            if self.taken == self.limit:
                return False
            self.taken += 1
        self._side_call_since_step = False
        return True
