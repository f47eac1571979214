"""Starts work again after a plugin's fault. The journal serves the replies that it had got."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.retries import Retries
from vrl_core.protocol.faults import EnvironmentFault, Interrupted, PluginFault
from vrl_core.runtime.calls.control import Control

T = TypeVar("T")

OUTAGES = 8
CRASHES = 3
"""These are the attempts for each kind of fault. A crash is less likely to pass than an outage."""


class GaveUp(Interrupted):
    """A plugin's fault did not pass, so its arm is left for the next run."""


def may_pass(fault: BaseException, failures: int) -> bool:
    if not isinstance(fault, PluginFault) or isinstance(fault.cause, Halt | ConfigError):
        return False
    return failures < (OUTAGES if isinstance(fault.cause, Outage) else CRASHES)


async def with_retries(
    work: Callable[[], Awaitable[T]],
    environment: str,
    condition: str,
    control: Control,
    backoff_seconds: float,
) -> T:
    """Return what `work()` gives. An `Outage` is retried, and a `Halt` stops the study."""

    def table(fault: BaseException) -> str:
        if isinstance(fault, EnvironmentFault):
            return f"environments.{environment}"
        return f"conditions.{condition}"

    async def wait(seconds: float, fault: BaseException) -> None:
        await control.wait(seconds, f"{table(fault)}: {fault.cause}")  # type: ignore[attr-defined]

    try:
        return await Retries(backoff_seconds, may_pass=may_pass).run(work, wait)
    except PluginFault as fault:
        why, cause = f"{table(fault)}: {fault}", fault.cause
        if isinstance(cause, Halt | ConfigError):
            raise control.stop(why, bad_input=isinstance(cause, ConfigError)) from None
        attempts = OUTAGES if isinstance(cause, Outage) else CRASHES
        raise GaveUp(f"gave up after {attempts} attempts: {why}") from None
