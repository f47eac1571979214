"""One model as the study calls it: wait for a slot, reserve, record, send, commit, retry."""

import asyncio
import itertools
import time
import traceback
from collections import Counter
from collections.abc import Callable

import attrs

from vrl_core.contract.calls import Reply, Request, Usage
from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.specs import Model
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.metered import well_formed
from vrl_core.protocol.threads import call
from vrl_core.runtime.calls import tokens
from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.prices import Tariff
from vrl_core.runtime.calls.throttle import Throttle
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.keys import Limits

FAILURES_BEFORE_FIRST_ANSWER = 7
"""A server that has never answered probably has a wrong address, and is not waited for."""

OpenCall = Callable[[Usage, float], int]
"""Records an attempt with its reservation and its time, and returns its row."""


@attrs.define
class Traffic:
    """What all of a study's models share."""

    store: Store
    limits: Limits
    control: Control
    caps: Caps
    slots: asyncio.Semaphore
    counts: Counter[str] = attrs.Factory(Counter)
    """For the progress display: calls that are in flight, answered or flawed, and tokens."""
    usd: float = 0.0


@attrs.define
class Endpoint:
    label: str
    model: Model
    tariff: Tariff | None
    history_chars: int
    traffic: Traffic
    throttle: Throttle
    _answered_at: float | None = None
    _trouble: str = ""

    async def call(self, request: Request, rank: int, open_call: OpenCall) -> Reply:
        """A committed reply. Raises `Interrupted` if there can be none for now."""
        control, failing_since = self.traffic.control, None
        for failures in itertools.count(1):
            try:
                async with self.throttle:
                    while (pause := self._pause()) > 0:
                        await control.wait(min(pause, 1), self._trouble)
                    async with self.traffic.slots:
                        return await self._attempt(request, rank, open_call)
            except Halt as halt:
                raise control.stop(f"models.{self.label}: {halt}") from None
            except Outage as outage:
                failing_since = failing_since or time.monotonic()
                await self._sit_out(outage, failures, failing_since)
        raise AssertionError

    def _pause(self) -> float:
        return self.throttle.delay(
            self.traffic.control.longest_backoff(self.throttle.failed_rounds)
        )

    async def _sit_out(self, outage: Outage, failures: int, since: float) -> None:
        control = self.traffic.control
        why = control.blanked(f"{self.label}: {outage}")
        self._trouble, failures_of_all = why[:120], self.throttle.failed_rounds
        delay = control.backoff(failures, outage.retry_after)
        unheard = self._answered_at is None and failures_of_all >= FAILURES_BEFORE_FIRST_ANSWER
        if time.monotonic() + delay - since <= self.traffic.limits.outage_seconds and not unheard:
            return await control.wait(delay, self._trouble)
        reason = f"gave up after {max(failures, failures_of_all)} attempts: {why}"
        if outage.retry_after:
            reason += f" (it asks for a wait of {outage.retry_after:.0f} s)"
        if (self._answered_at or 0) < since:
            raise control.stop(reason)
        raise Interrupted(reason)  # the model answers others, so only this arm has to wait

    async def _attempt(self, request: Request, rank: int, open_call: OpenCall) -> Reply:
        traffic, now = self.traffic, time.time()
        traffic.control.check()
        most = (tokens.most_input(request), self.model.output_limit(request))
        used = bound = Usage(*most, cost_usd=self.tariff.most(*most, now) if self.tariff else None)
        await traffic.caps.reserve(bound, rank)
        sent_at, row = time.monotonic(), None
        try:
            traffic.control.check()
            row = open_call(bound, now)
            reply = await self._generate(request)
            usage = self._priced(reply.usage or tokens.estimate(request, reply), now)
            traffic.store.answer_call(row, reply, usage, time.monotonic() - sent_at)
            used = usage if reply.usage else bound
        except (Outage, _Refused) as fault:
            if isinstance(fault, Outage) and fault.rate_limited:
                pause = min(fault.retry_after or 0, traffic.limits.outage_seconds)
                self.throttle.rate_limited(sent_at, pause)
            else:
                self.throttle.failed(sent_at)
            if row and (isinstance(fault, _Refused) or fault.unpaid):
                traffic.store.drop_call(row)
                row = None
            raise
        finally:
            traffic.caps.settle(bound, used if row else Usage(0, 0))
        self._answered_at = time.monotonic()
        self.throttle.answered()
        traffic.counts["answered"] += 1
        traffic.counts["flawed"] += reply.stop_reason != "end" or not reply.text.strip()
        traffic.counts["tokens"] += usage.input_tokens + usage.output_tokens
        traffic.usd += usage.cost_usd or 0
        return reply

    async def _generate(self, request: Request) -> Reply:
        control, seconds = self.traffic.control, self.traffic.limits.call_seconds
        self.traffic.counts["in flight"] += 1
        try:
            async with asyncio.timeout(seconds):
                reply = await call(self.model.generate, request)
            if not isinstance(reply, Reply):
                raise TypeError(f"generate() has to return a vrl_core.Reply, not {reply!r}")
            text, reasoning = (
                control.blanked(well_formed(part), 8) for part in (reply.text, reply.reasoning)
            )
            return Reply(text, reply.usage, reply.stop_reason, reasoning)
        except TimeoutError:
            raise Outage(f"no reply within {seconds:g} s") from None
        except ConnectionError as error:
            raise Outage(repr(error)) from None
        except (Halt, ConfigError) as halt:
            raise _Refused(str(halt)) from None
        except Outage:
            raise
        except Exception:
            raise Halt(f"the plugin raised an exception.\n{traceback.format_exc()}") from None
        finally:
            self.traffic.counts["in flight"] -= 1

    def _priced(self, usage: Usage, when: float) -> Usage:
        if self.tariff is None or (usage.cost_usd is not None and not self.tariff.overridden):
            return usage
        return attrs.evolve(usage, cost_usd=self.tariff.cost(usage, when))


class _Refused(Halt):
    """The provider turned the request down for good, and did not bill it."""
