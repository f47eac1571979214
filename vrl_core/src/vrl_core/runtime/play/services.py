"""The journals through which episodes call outside services that sample, such as a policy.

A service is to an environment what a model is to an Actor: its replies are stored before they are
used, its outages score nothing, and it may not change in the middle of a run.
"""

from collections.abc import Sequence

from vrl_core.contract.codec import well_formed
from vrl_core.contract.errors import Halt, Outage
from vrl_core.contract.retries import Retries
from vrl_core.contract.services import Ask, Prepare, ServiceJournal, ServiceReply
from vrl_core.protocol.deadlines import deadline
from vrl_core.protocol.faults import Diverged
from vrl_core.protocol.records import ServiceCall
from vrl_core.runtime.calls.caller import FAILURES_BEFORE_FIRST_ANSWER
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.served import ServedCheck
from vrl_core.runtime.store.records import Place
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.keys import Limits

SHOWN_CHARS = 300


class ReplayJournal(ServiceJournal):
    """Serves recorded calls, in order and for as long as the episode makes the same ones."""

    def __init__(self, recorded: Sequence[ServiceCall]) -> None:
        self.made: list[ServiceCall] = []
        """These are the calls that the episode has made so far."""
        self._recorded = recorded

    async def call(
        self, service: str, request: str, ask: Ask, prepare: Prepare | None = None
    ) -> str:
        request, position = well_formed(request), len(self.made)
        known = self._recorded[position] if position < len(self._recorded) else None
        if known is None or (known.service, known.request) != (service, request):
            self._recorded = ()
            known = await self._unrecorded(service, request, ask, prepare)
        self.made.append(known)
        return known.reply

    async def _unrecorded(
        self, service: str, request: str, ask: Ask, prepare: Prepare | None
    ) -> ServiceCall:
        raise Diverged(f"the run holds no reply of the {service} to {request[:SHOWN_CHARS]!r}")


class Services:
    """Makes the calls of one environment's episodes."""

    def __init__(
        self,
        label: str,
        store: Store,
        control: Control,
        limits: Limits,
        accept_served: Sequence[str],
    ) -> None:
        self._accept_served = accept_served
        self._label, self._store, self._control, self._limits = label, store, control, limits
        self._answered: set[str] = set()

    def journal(self, place: Place, *, finished: bool) -> ReplayJournal:
        """Return the journal for an attempt at a trial. One that is `finished` makes no call."""
        if not finished:
            return _LiveJournal(self, self._store, place)
        stored = self._store.trial(place.pair, place.arm, place.trial)
        return ReplayJournal(stored.played.service_calls if stored else ())

    async def answer(self, service: str, ask: Ask) -> str:
        """Return a service's reply, and wait out outages. One that lasts stops the study."""
        limits = self._limits

        async def attempt() -> ServiceReply:
            self._control.check()
            try:
                async with deadline(limits.call_seconds):
                    return await ask()
            except TimeoutError:
                raise Outage(f"no answer within {limits.call_seconds:g} s") from None

        def may_pass(fault: BaseException, failures: int) -> bool:
            hopeful = service in self._answered or failures < FAILURES_BEFORE_FIRST_ANSWER
            return hopeful and isinstance(fault, Outage)

        async def wait(seconds: float, outage: BaseException) -> None:
            await self._control.wait(seconds, f"{self._label}: {outage}")

        retries = Retries(limits.backoff_seconds, seconds=limits.outage_seconds, may_pass=may_pass)
        try:
            reply = await retries.run(attempt, wait)
        except Outage as outage:
            raise Halt(f"gave up on the {service}: {outage}") from None
        self._answered.add(service)
        self._require_same(service, well_formed(reply.served))
        return well_formed(reply.text)

    def _require_same(self, service: str, served: str) -> None:
        """Raise `Halt` if a service now says that it is something else than earlier in the run."""
        earlier = self._store.services(self._label).get(service, [])
        if served and served not in earlier:
            ServedCheck(earlier, self._accept_served, f"environments.{self._label}").check(served)
            self._store.service_table.note_served(self._label, service, served)


class _LiveJournal(ReplayJournal):
    """Serves what an unfinished trial has had so far, and then calls the service."""

    def __init__(self, services: Services, store: Store, place: Place) -> None:
        super().__init__(store.service_table.so_far(place))
        self._services, self._table, self._place = services, store.service_table, place

    async def _unrecorded(
        self, service: str, request: str, ask: Ask, prepare: Prepare | None
    ) -> ServiceCall:
        if prepare:
            await prepare()
        call = ServiceCall(service, request, await self._services.answer(service, ask))
        self._table.add(self._place, len(self.made), call)
        return call
