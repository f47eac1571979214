"""Sends one attempt at a call: waits for a slot, books the attempt, and commits what comes back."""

import concurrent.futures
import contextlib
import math
import time
from collections.abc import Callable
from typing import Any, Literal

import attrs

from vrl_core.contract.calls import Reply, Request
from vrl_core.contract.errors import Halt, Outage
from vrl_core.contract.retries import Retries
from vrl_core.contract.specs import Model
from vrl_core.protocol.threads import PluginThread
from vrl_core.runtime.calls.backend import Backend, Refused
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.ledger import NOTHING, Booking, Ledger
from vrl_core.runtime.calls.throttle import Throttle
from vrl_core.runtime.plugins.slots import Slots
from vrl_core.runtime.store.calls import Call


@attrs.frozen
class Attempt:
    """One request to a server, and what came of it."""

    booking: Booking
    reply: Reply
    """This is the model's reply. After a fault, it is what is scored if the prompt is to blame."""
    fault: Outage | Halt | None = None
    failed: bool = False
    """The model wrote nothing, through the fault of either the prompt or the server."""
    stored: Literal["used", "void", "lost", "dropped"] = "void"
    """Its row holds a reply that is "used", or one that is "void", or none since it was "lost". An
    attempt that was surely not billed is "dropped", and has no row."""
    ended_at: float = attrs.field(factory=time.monotonic)

    @property
    def is_free(self) -> bool:
        """Whether the server turned the request down before the model saw it."""
        return self.stored == "dropped"

    @property
    def is_unexplained(self) -> bool:
        """Whether nothing in this failure says that the prompt caused it, or that the model ran."""
        usage = self.reply.usage
        wrote_no_token = usage is None or usage.output_tokens == 0
        return self.fault is not None or (self.reply.stop_reason == "end" and wrote_no_token)

    @property
    def said(self) -> str:
        """What the server said in the place of a reply."""
        if self.fault or self.reply.detail:
            return str(self.fault or self.reply.detail)
        if self.reply.stop_reason == "end":
            return "its replies are empty."
        return f"its replies hold nothing, and end with {self.reply.stop_reason!r}."


def _holds_nothing(reply: Reply, model: Model, request: Request) -> bool:
    """Tell whether a reply is one that a broken server could send as well as a model."""
    if reply.stop_reason not in ("end", "length"):
        return True
    if not reply.is_blank or reply.reasoning:
        return False
    if reply.stop_reason == "end" or reply.usage is None:
        return True
    # A model that hides its thinking may have spent its whole output limit on that.
    return reply.usage.output_tokens < model.output_limit(request) / 2


@attrs.define
class Sender:
    backend: Backend
    ledger: Ledger
    throttle: Throttle
    slots: Slots
    control: Control
    retries: Retries
    answered_at: float = -math.inf
    trouble: str = ""
    """The latest failure, for the progress display."""

    async def send(self, call: Call, stands: Callable[[Reply], bool] | None = None) -> Attempt:
        """Make one attempt, and raise any fault for which the prompt cannot be to blame.

        If `stands(reply)` is true, the reply is committed as the call's own. With no `stands`, the
        attempt only tests the server, so it neither waits for an outage to end nor prolongs one.
        """
        async with self.throttle:
            while (pause := self.throttle.delay(self.retries.backoff, is_test=not stands)) > 0:
                await self.control.wait(min(pause, 1), self.trouble)
            async with self.slots.hold() as thread:
                booking = await self.ledger.open(call, self.control)
                try:
                    return await self._attempt(booking, thread, stands)
                finally:
                    if booking.is_open:  # Other calls may be waiting for it to be settled.
                        self.ledger.fail(booking, may_be_billed=True)

    def accept(self, attempt: Attempt, reply: Reply) -> Attempt:
        """Commit `reply` as the call's own, in the place of what the attempt had brought."""
        booking = attempt.booking
        if attempt.stored == "void":
            self.ledger.accept(booking, reply)
        else:
            was_dropped = attempt.stored == "dropped"
            booking = self.ledger.accept_failure(booking, reply, was_dropped=was_dropped)
        return attrs.evolve(attempt, booking=booking, reply=reply, stored="used")

    async def wait_out(self, seconds: float, outage: BaseException) -> None:
        """Wait before a retry, and show the outage on the progress display."""
        await self.control.wait(seconds, f"{self.ledger.label}: {outage}")

    async def _attempt(
        self, booking: Booking, thread: PluginThread, stands: Callable[[Reply], bool] | None
    ) -> Attempt:
        call = booking.call
        try:
            reply = await self.backend.generate(call.request, call.encoded, thread)
        except BaseException as fault:
            attempt = self._after_fault(booking, fault, thread, is_test=not stands)
            if attempt is None:
                raise
            return attempt
        return self._after_reply(booking, reply, stands)

    def _after_reply(
        self, booking: Booking, reply: Reply, stands: Callable[[Reply], bool] | None
    ) -> Attempt:
        model = self.backend.model
        if model.needs_controls and _holds_nothing(reply, model, booking.call.request):
            if stands:
                self.throttle.failed(booking.sent_at)
            if reply.usage == NOTHING:
                self.ledger.fail(booking, may_be_billed=False)
                return Attempt(booking, reply, failed=True, stored="dropped")
            self.ledger.answer(booking, reply, void=True)
            return Attempt(booking, reply, failed=True)
        is_used = False
        try:
            is_used = stands is not None and stands(reply)
        finally:  # The reply is paid for, whatever became of looking at it.
            self.ledger.answer(booking, reply, void=not is_used)
        self.answered_at = time.monotonic()
        self.throttle.answered()
        return Attempt(booking, reply, stored="used" if is_used else "void")

    def _after_fault(
        self, booking: Booking, fault: BaseException, thread: PluginThread, *, is_test: bool
    ) -> Attempt | None:
        """Close the booking. Return an attempt if this very request may have caused the fault."""
        if isinstance(fault, Outage) and fault.rate_limited:
            pause = min(fault.retry_after or 0, self.retries.seconds)
            self.throttle.rate_limited(booking.sent_at, pause)
        elif not is_test:
            self.throttle.failed(booking.sent_at)
        if thread.unfinished:
            thread.when_idle(lambda returned: self._book_late(booking, returned))
        self.trouble = f"{self.ledger.label}: {fault}"
        outcome = fault.outcome if isinstance(fault, Outage | Halt) else None
        if isinstance(fault, Halt) and fault.too_large:
            outcome = outcome or Reply("", NOTHING, "rejected")
        stored: Literal["void", "lost", "dropped"]
        if outcome:
            outcome = self.backend.as_stored(outcome, booking.call.encoded)
        if outcome and outcome.usage and outcome.usage != NOTHING:
            self.ledger.answer(booking, outcome, void=True)
            stored = "void"
        else:
            unpaid = isinstance(fault, Refused) or (isinstance(fault, Outage) and fault.unpaid)
            self.ledger.fail(booking, may_be_billed=not unpaid)
            stored = "dropped" if unpaid else "lost"
        if outcome and isinstance(fault, Outage | Halt):
            return Attempt(booking, outcome, fault, failed=True, stored=stored)
        return None

    def _book_late(self, booking: Booking, returned: "concurrent.futures.Future[Any]") -> None:
        """Book the reply of a plain `def`, which cannot be cancelled, after its deadline."""
        with contextlib.suppress(Exception):  # With no usable reply, the reservation stands.
            reply = self.backend.as_stored(returned.result(), booking.call.encoded)
            self.ledger.answer_late(booking, reply)
