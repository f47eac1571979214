"""Tells a server that fails on all the prompts of one kind from one that fails on some.

A firewall may block every page of one benchmark, or the guidance of one method, and let control
questions pass. So until a prompt of its kind has been answered, a case whose prompt fails is set
aside unscored. `play/breakdowns.py` has it played again when that is settled.
"""

import attrs

from vrl_core.protocol.faults import SetAside
from vrl_core.runtime.calls.sender import Attempt
from vrl_core.runtime.store.calls import Call, CallTable

FEWEST_CASES = 3
"""If the prompts of one kind fail on fewer cases than this, their failures count as outcomes."""

Kind = tuple[str] | tuple[str, str, str, bool]
"""The prompts of an environment, or of one of its arms in one phase, with guidance or without."""


@attrs.define
class _Failures:
    """The failures of a kind of prompt that has never been answered."""

    where: str
    said: str
    pairs: set[int] = attrs.Factory(set)
    cases: set[str] = attrs.Factory(set)
    """The repeats of a case send the same prompt, so they count as one."""


class FirstAnswer:
    """Holds back one model's failures until it has answered a prompt of the same kind."""

    def __init__(self, table: str) -> None:
        """`table` names the model in the config."""
        self._table = table
        self._answered: set[Kind] = set()
        self._unanswered: dict[Kind, _Failures] = {}
        self._hard_pairs: set[int] = set()
        """The case itself may be what is blocked on these pairs, so any failure on them counts."""
        self._newly_set_aside: set[int] = set()

    @property
    def has_come(self) -> bool:
        """Whether the model has answered any of the study's prompts."""
        return bool(self._answered)

    @property
    def held_pairs(self) -> set[int]:
        """The pairs that cannot be played again yet."""
        failed_on = {pair for failures in self._unanswered.values() for pair in failures.pairs}
        return failed_on - self._hard_pairs

    def read_earlier_sessions(self, calls: CallTable, model: str) -> None:
        for kind in calls.answered_kinds(model):
            self.answered(*kind)
        self._hard_pairs |= calls.blocked_pairs(model)

    def answered(self, environment: str, arm: str, phase: str, guided: bool) -> None:
        for kind in (environment,), (environment, arm, phase, guided):
            self._answered.add(kind)
            self._unanswered.pop(kind, None)

    def require(self, call: Call, failure: Attempt) -> None:
        """Return if this failure may be scored. Otherwise raise `SetAside`."""
        place = call.place
        kind: Kind = (call.environment,)
        where = f"in environments.{call.environment}"
        if kind in self._answered and _was_blocked(failure):
            kind = (call.environment, place.arm, place.phase, call.guided)
            sender = "Actor" if place.phase == "play" else "method"
            guidance = " with guidance" if call.guided else ""
            where += f", from the {sender} of conditions.{call.condition}{guidance},"
        if kind in self._answered or place.pair in self._hard_pairs:
            if _was_blocked(failure):
                self._hard_pairs.add(place.pair)
            return
        said = failure.reply.detail or failure.said
        failures = self._unanswered.setdefault(kind, _Failures(where, said))
        failures.pairs.add(place.pair)
        failures.cases.add(call.case)
        self._newly_set_aside.add(place.pair)
        raise SetAside("its model has answered no prompt of this kind so far")

    def take_set_aside(self) -> set[int]:
        """Return the pairs that have been set aside since this was last called."""
        pairs, self._newly_set_aside = self._newly_set_aside, set()
        return pairs

    def conclude(self) -> str | None:
        """Return the reason to stop the study, if any. Call it when nothing is left to play."""
        for failures in self._unanswered.values():
            if len(failures.cases) >= FEWEST_CASES:
                return (
                    f"{self._table}: {failures.said}\nIt answers control questions, but the "
                    f"prompts {failures.where} failed on all {len(failures.cases)} cases, so "
                    "those are not scored. Look for a filter, a firewall or a limit on size in "
                    "front of the model."
                )
        self._hard_pairs |= self.held_pairs
        return None


def _was_blocked(failure: Attempt) -> bool:
    """Tell whether something in front of the model may have stopped the prompt.

    An overflow, or the model's own refusal or silence, is the method's outcome even on every case.
    """
    reason = failure.reply.stop_reason
    return reason == "rejected" or (reason == "refusal" and failure.is_free)
