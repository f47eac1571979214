"""Books one model's calls: against the caps, in the store, and for the progress display."""

import time

import attrs

from vrl_core.contract.calls import Reply, Usage
from vrl_core.runtime.calls import tokens
from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.prices import Tariff
from vrl_core.runtime.calls.reservations import Reservations
from vrl_core.runtime.store.calls import Call, CallTable

NOTHING = Usage(0, 0)


@attrs.define
class Tally:
    """The totals of this session's calls to one model."""

    in_flight: int = 0
    answered: int = 0
    flawed: int = 0
    """Replies that were empty, cut off, refused or overlong."""
    tokens: int = 0
    usd: float = 0.0


@attrs.define
class Booking:
    """An attempt that has its reservation and its row."""

    call: Call
    row: int
    bound: Usage
    started: float
    """This is a Unix time, on which some prices depend."""
    sent_at: float = attrs.field(factory=time.monotonic)
    is_open: bool = True


@attrs.frozen
class Ledger:
    """Each attempt is opened here before it is sent, and closed by `answer` or by `fail`."""

    label: str
    table: CallTable
    caps: Caps
    tariff: Tariff | None
    reservations: Reservations
    tally: Tally = attrs.field(factory=Tally)

    async def open(self, call: Call, control: Control) -> Booking:
        """Wait until the caps have room for the call, and record it. Only then may it be sent."""
        control.check()
        bound = await self.caps.reserve(
            lambda: self.reservations.bound(call.request, time.time()), call.rank
        )
        try:
            control.check()
            started = time.time()
            row = self.table.open(call, self.label, bound, started)
        except BaseException:
            self.caps.settle(bound, NOTHING, call.rank)
            raise
        self.tally.in_flight += 1
        return Booking(call, row, bound, started)

    def answer(self, booking: Booking, reply: Reply, *, void: bool = False) -> None:
        """Commit the reply, and let its usage take the place of the reservation."""
        used = booking.bound
        try:
            usage = self._commit(booking, reply, void=void)
            if reply.usage:
                used = usage
                self.reservations.learn(booking.bound, usage)
        finally:
            self._close(booking, used)

    def accept(self, booking: Booking, reply: Reply) -> None:
        """Let an attempt that was committed as void count after all, with `reply` as its reply."""
        self.table.accept(booking.row, reply)
        self._count(reply)

    def accept_failure(self, booking: Booking, reply: Reply, *, was_dropped: bool) -> Booking:
        """Commit the outcome of an attempt that had been closed with no reply."""
        if was_dropped:
            row = self.table.open(booking.call, self.label, NOTHING, booking.started)
            booking = attrs.evolve(booking, row=row)
        self._commit(booking, reply, void=False)
        return booking

    def fail(self, booking: Booking, *, may_be_billed: bool) -> None:
        """Close an attempt that got no reply. If it may be billed, it keeps its reservation."""
        self._close(booking, booking.bound if may_be_billed else NOTHING)
        if not may_be_billed:
            self.table.drop(booking.row)

    def answer_late(self, booking: Booking, reply: Reply) -> None:
        """Book a reply that came after its attempt had been given up."""
        usage = self._commit(booking, reply, void=True)
        if reply.usage:
            self.reservations.learn(booking.bound, usage)
            self.caps.correct(booking.bound, usage, booking.call.rank)

    def _close(self, booking: Booking, used: Usage) -> None:
        booking.is_open = False
        self.tally.in_flight -= 1
        self.caps.settle(booking.bound, used, booking.call.rank)

    def _commit(self, booking: Booking, reply: Reply, *, void: bool) -> Usage:
        usage = reply.usage or tokens.estimate(booking.call.request, reply)
        if self.tariff and (usage.cost_usd is None or self.tariff.overridden):
            usage = attrs.evolve(usage, cost_usd=self.tariff.cost(usage, booking.started))
        seconds = time.monotonic() - booking.sent_at
        self.table.answer(booking.row, reply, usage, seconds, void=void)
        if not void:
            self._count(reply)
        self.tally.tokens += usage.input_tokens + usage.output_tokens
        self.tally.usd += usage.cost_usd or 0
        return usage

    def _count(self, reply: Reply) -> None:
        self.tally.answered += 1
        if reply.stop_reason != "end" or reply.is_blank:
            self.tally.flawed += 1
