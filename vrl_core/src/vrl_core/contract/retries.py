"""The one policy by which work is tried again after a fault that may pass."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from vrl_core.contract.errors import Outage

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")

LONGEST_BACKOFF = 60.0
_jitter = random.Random()


def is_outage(fault: BaseException, failures: int) -> bool:
    return isinstance(fault, Outage)


@attrs.frozen
class Retries:
    """Tries work again, with exponential backoff and jitter, on top of a fault's `retry_after`.

    When it gives up, it raises the last fault. Nearly all work succeeds at once, and setting
    tenacity up takes longer than many attempts do. So the first attempt is made directly, and only
    its fault is handed to tenacity.
    """

    first_wait: float = 0.5
    attempts: float = math.inf
    seconds: float = math.inf
    """It gives up if the next wait would end more than this long after the first fault."""
    may_pass: Callable[[BaseException, int], bool] = is_outage
    """It is given a fault and the number of failures so far, and tells whether to try again."""

    def backoff(self, failures: int) -> float:
        """Return the longest backoff after this many failures, not counting any `retry_after`."""
        return min(LONGEST_BACKOFF, self.first_wait * 2.0 ** min(failures - 1, 30))

    async def run(
        self,
        attempt: Callable[[], Awaitable[T]],
        wait: Callable[[float, BaseException], Awaitable[None]] | None = None,
    ) -> T:
        """Await `attempt()` until it works. `wait(seconds, fault)` may stand in for sleeping."""
        try:
            return await attempt()
        except BaseException as fault:
            if not self.may_pass(fault, 1):
                raise
            faults = [fault]
        import tenacity

        retrying = tenacity.AsyncRetrying(
            sleep=lambda seconds: wait(seconds, faults[-1]) if wait else asyncio.sleep(seconds),
            before_sleep=lambda state: faults.append(_fault(state)),
            **self._policy(),
        )

        async def again() -> T:
            if len(faults) == 1:
                raise faults[0]
            return await attempt()

        return await retrying(again)

    def run_blocking(self, attempt: Callable[[], T]) -> T:
        """Call `attempt()` until it works."""
        try:
            return attempt()
        except Exception as fault:
            faults = [fault]
        import tenacity

        def again() -> T:
            if faults:
                raise faults.pop()
            return attempt()

        return tenacity.Retrying(**self._policy())(again)

    def _policy(self) -> dict[str, Any]:
        failing_since = math.inf

        def retry(state: "RetryCallState") -> bool:
            failed = state.outcome is not None and state.outcome.failed
            return failed and self.may_pass(_fault(state), state.attempt_number)

        def wait(state: "RetryCallState") -> float:
            ceiling = self.backoff(state.attempt_number)
            asked = getattr(_fault(state), "retry_after", None) or 0.0
            return asked + _jitter.uniform(ceiling / 2, ceiling)

        def stop(state: "RetryCallState") -> bool:
            nonlocal failing_since
            now = time.monotonic()
            failing_since = min(failing_since, now)
            too_long = now + state.upcoming_sleep - failing_since > self.seconds
            return too_long or state.attempt_number >= self.attempts

        return {"retry": retry, "wait": wait, "stop": stop, "reraise": True}


def _fault(state: "RetryCallState") -> BaseException:
    fault = state.outcome.exception() if state.outcome else None
    assert fault is not None
    return fault
