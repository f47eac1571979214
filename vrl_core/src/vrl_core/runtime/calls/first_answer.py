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

Kind = tuple[str] | tuple[str, str, str]
"""The prompts of an environment, or of one of its arms in one phase."""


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
        self._answered: dict[Kind, set[int]] = {}
        """These are the lengths of the guidance in the prompts that have been answered."""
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
        for environment, arm, phase, guidance_chars in calls.answered_kinds(model):
            self.answered(environment, arm, phase, guidance_chars)
        self._hard_pairs |= calls.blocked_pairs(model)

    def answered(self, environment: str, arm: str, phase: str, guidance_chars: int) -> None:
        for kind in (environment,), (environment, arm, phase):
            lengths = self._answered.setdefault(kind, set())
            if guidance_chars not in lengths:
                lengths.add(guidance_chars)
                self._unanswered.pop(kind, None)

    def _is_vouched_for(self, kind: Kind, guidance_chars: int) -> bool:
        """Tell whether the model has answered a prompt like this one.

        An empty memory may recall a heading. So one guidance vouches only for itself, and it takes
        two to vouch for any other. They are told apart by their lengths, which the store has.
        """
        if kind not in self._answered:
            return False
        lengths = self._answered[kind] - {0}
        return not guidance_chars or guidance_chars in lengths or len(lengths) > 1

    def require(self, call: Call, failure: Attempt) -> None:
        """Return if this failure may be scored. Otherwise raise `SetAside`."""
        place = call.place
        kind: Kind = (call.environment,)
        where = f"in environments.{call.environment}"
        is_vouched_for = kind in self._answered
        if is_vouched_for and _was_blocked(failure):
            kind = (call.environment, place.arm, place.phase)
            is_vouched_for = self._is_vouched_for(kind, call.guidance_chars)
            sender = "Actor" if place.phase == "play" else "method"
            guidance = " with guidance" if call.guidance_chars else ""
            where += f", from the {sender} of conditions.{call.condition}{guidance},"
        if is_vouched_for or place.pair in self._hard_pairs:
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
