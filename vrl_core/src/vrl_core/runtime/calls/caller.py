"""Gets one model to answer a call, and tries again for as long as its server is at fault."""

import functools
import math
import time
from collections.abc import Sequence

import attrs

from vrl_core.contract.calls import Reply, Request
from vrl_core.contract.errors import Halt, Outage
from vrl_core.contract.retries import Retries
from vrl_core.protocol.faults import Interrupted
from vrl_core.runtime.calls.backend import Backend
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.examiner import Examiner, Suspicion
from vrl_core.runtime.calls.first_answer import FirstAnswer
from vrl_core.runtime.calls.ledger import Ledger
from vrl_core.runtime.calls.sender import Attempt, Sender
from vrl_core.runtime.calls.served import HostCheck, ServedCheck
from vrl_core.runtime.calls.throttle import Throttle
from vrl_core.runtime.plugins.slots import Slots
from vrl_core.runtime.store.calls import Call
from vrl_core.runtime.store.records import Place
from vrl_core.runtime.study.keys import Limits

ADVISED = "advised"
"""The options that a `Halt` asked the user to change are stored under this name."""
FAILURES_BEFORE_FIRST_ANSWER = 7
"""A server that has never answered probably has a wrong address, so it gets only so many tries."""


@attrs.frozen
class Answer:
    """A reply that has been committed."""

    reply: Reply
    row: int
    seconds: float
    """How long the model itself took, without our queues and retries."""


class Caller:
    """Makes the calls to one model, with retries."""

    def __init__(
        self,
        backend: Backend,
        ledger: Ledger,
        throttle: Throttle,
        slots: Slots,
        control: Control,
        limits: Limits,
        accept_served: Sequence[str] = (),
    ) -> None:
        self.backend, self.ledger, self.throttle = backend, ledger, throttle
        self._control, self._accept_served = control, accept_served
        self._retries = Retries(
            limits.backoff_seconds, seconds=limits.outage_seconds, may_pass=self._may_pass
        )
        self._sender = Sender(backend, ledger, throttle, slots, control, self._retries)
        self.findings = ledger.table.findings(f"models.{ledger.label}")
        self.first_answer = FirstAnswer(self.findings.subject)

    @functools.cached_property
    def examiner(self) -> Examiner:
        """The examiner is made at the first call, once `--redo` has discarded what it replaces."""
        calls, label = self.ledger.table, self.ledger.label
        earlier = calls.served_models(label)
        if not earlier:  # With no reply to keep to, the label may now stand for another model.
            self.findings.clear()
        served = ServedCheck(filter(None, earlier), self._accept_served, self.findings.subject)
        hosts = HostCheck(calls, label, self._accept_served, self.findings.subject)
        self.first_answer.read_earlier_sessions(calls, label)
        return Examiner(self._sender, served, hosts, self.findings, self.first_answer)

    def note_replayed(self, place: Place, role: str, request: Request, reply: Reply) -> None:
        """Learn from a stored reply, so that a truncated next prompt will be noticed."""
        if self.backend.model.may_cut_prompts and not request.embed and not reply.is_blank:
            self.examiner.truncation.learn((place, role), request, reply)

    async def call(self, call: Call) -> Answer:
        """Return the answer, or raise `Interrupted` if there can be none for now."""
        failed_at: list[float] = []
        suspicion = Suspicion()

        async def settle() -> Attempt:
            try:
                return await self.examiner.settle(call, suspicion)
            except Outage:
                failed_at.append(time.monotonic())
                raise

        try:
            attempt = await self._retries.run(settle, self._sender.wait_out)
        except Halt as halt:
            if halt.advises:
                self.findings.put(ADVISED, halt.advises)
            raise self._control.stop(f"{self.findings.subject}: {halt}") from None
        except Outage as outage:
            raise self._give_up(outage, failed_at) from None
        booking = attempt.booking
        return Answer(attempt.reply, booking.row, attempt.ended_at - booking.sent_at)

    def _may_pass(self, fault: BaseException, failures: int) -> bool:
        never_answered = self._sender.answered_at == -math.inf
        if never_answered and self.throttle.failed_rounds >= FAILURES_BEFORE_FIRST_ANSWER:
            return False
        return isinstance(fault, Outage)

    def _give_up(self, outage: Outage, failed_at: list[float]) -> Interrupted:
        """Stop the study if the model answers nobody, and otherwise interrupt only this arm."""
        attempts = max(len(failed_at), self.throttle.failed_rounds)
        reason = f"gave up after {attempts} attempts: {self.ledger.label}: {outage}"
        if outage.retry_after:
            reason += f" (it asks for a wait of {outage.retry_after:.0f} s)"
        if self._sender.answered_at < failed_at[0]:
            return self._control.stop(reason)
        return Interrupted(reason)
