"""Gets one model to answer a call: waits for a slot, books the attempt, sends it, and retries."""

import concurrent.futures
import contextlib
import math
import time
from typing import Any

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.contract.errors import Halt, Outage
from vrl_core.contract.retries import Retries
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.threads import PluginThread
from vrl_core.runtime.calls.backend import Backend, Refused
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.ledger import Booking, Ledger
from vrl_core.runtime.calls.throttle import Throttle
from vrl_core.runtime.plugins.slots import Slots
from vrl_core.runtime.store.calls import Call
from vrl_core.runtime.study.keys import Limits

FAILURES_BEFORE_FIRST_ANSWER = 7
"""A server that has never answered probably has a wrong address, and is not waited for."""


@attrs.frozen
class Answer:
    """A reply that has been committed."""

    reply: Reply
    row: int
    seconds: float
    """How long the model itself took, without our queues and retries."""


class Caller:
    def __init__(
        self,
        backend: Backend,
        ledger: Ledger,
        throttle: Throttle,
        slots: Slots,
        control: Control,
        limits: Limits,
    ) -> None:
        self.backend, self.ledger, self.throttle = backend, ledger, throttle
        self._slots, self._control = slots, control
        self._retries = Retries(
            limits.backoff_seconds, seconds=limits.outage_seconds, may_pass=self._may_pass
        )
        self._answered_at = -math.inf
        self._trouble = ""
        """The latest outage, for the progress display."""

    async def call(self, call: Call) -> Answer:
        """Return the answer, or raise `Interrupted` if there can be none for now."""
        failed_at: list[float] = []

        async def attempt() -> Answer:
            try:
                return await self._attempt(call)
            except Outage as outage:
                failed_at.append(time.monotonic())
                self._trouble = f"{self.ledger.label}: {outage}"
                raise

        try:
            return await self._retries.run(attempt, self._wait)
        except Halt as halt:
            raise self._control.stop(f"models.{self.ledger.label}: {halt}") from None
        except Outage as outage:
            raise self._give_up(outage, failed_at) from None

    async def _attempt(self, call: Call) -> Answer:
        async with self.throttle:
            while (pause := self.throttle.delay(self._retries.backoff)) > 0:
                await self._control.wait(min(pause, 1), self._trouble)
            async with self._slots.hold() as thread:
                booking = await self.ledger.open(call, self._control)
                try:
                    reply = await self.backend.generate(call.request, call.encoded, thread)
                except BaseException as fault:
                    self._note_failure(booking, fault, thread)
                    raise
                self.ledger.answer(booking, reply)
                self._answered_at = time.monotonic()
                self.throttle.answered()
                return Answer(reply, booking.row, self._answered_at - booking.sent_at)

    def _note_failure(self, booking: Booking, fault: BaseException, thread: PluginThread) -> None:
        if isinstance(fault, Outage) and fault.rate_limited:
            pause = min(fault.retry_after or 0, self._retries.seconds)
            self.throttle.rate_limited(booking.sent_at, pause)
        else:
            self.throttle.failed(booking.sent_at)
        if thread.unfinished:
            thread.when_idle(lambda returned: self._book_late(booking, returned))
        unpaid = isinstance(fault, Refused) or (isinstance(fault, Outage) and fault.unpaid)
        self.ledger.fail(booking, may_be_billed=not unpaid)

    def _book_late(self, booking: Booking, returned: "concurrent.futures.Future[Any]") -> None:
        """A plain `def` cannot be cancelled, so its reply may still come after the deadline."""
        with contextlib.suppress(Exception):  # With no usable reply, the reservation stands.
            reply = self.backend.as_stored(returned.result(), booking.call.encoded)
            self.ledger.answer_late(booking, reply)

    async def _wait(self, seconds: float, outage: BaseException) -> None:
        await self._control.wait(seconds, f"{self.ledger.label}: {outage}")

    def _may_pass(self, fault: BaseException, failures: int) -> bool:
        never_answered = self._answered_at == -math.inf
        if never_answered and self.throttle.failed_rounds >= FAILURES_BEFORE_FIRST_ANSWER:
            return False
        return isinstance(fault, Outage)

    def _give_up(self, outage: Outage, failed_at: list[float]) -> Interrupted:
        attempts = max(len(failed_at), self.throttle.failed_rounds)
        reason = f"gave up after {attempts} attempts: {self.ledger.label}: {outage}"
        if outage.retry_after:
            reason += f" (it asks for a wait of {outage.retry_after:.0f} s)"
        if self._answered_at < failed_at[0]:
            return self._control.stop(reason)
        return Interrupted(reason)  # The model answers others, so only this arm has to wait.
