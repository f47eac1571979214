"""Runs a check in a forked process, so that it changes no state of the plugins in this one."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import warnings
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from vrl_core.contract.errors import ConfigError
from vrl_core.protocol.threads import PluginThread, call_now

T = TypeVar("T", bound=str | bool | None)
Check = Callable[[], Coroutine[Any, Any, T]]

PATIENCE_SECONDS = 8.0
"""A forked check gets twice this long. One in this process gets it on top of the deadline."""


def run_check(check: Check[T], seconds: float, where: str, subject: str) -> T:
    """Return what `check` returns. `seconds` is the deadline of a plugin in the study.

    A plugin that is slow, or that cannot work in a forked process, is checked in this one. One
    whose check does not end there either is refused.
    """
    with contextlib.suppress(TimeoutError):
        return _run_forked(check, 2 * PATIENCE_SECONDS)
    print(f"Checking {subject} takes a while.", file=sys.stderr)
    seconds += PATIENCE_SECONDS
    try:
        with PluginThread() as thread:
            return thread.submit(lambda: asyncio.run(check())).result(seconds)
    except TimeoutError:
        raise ConfigError(
            f"{where}: the check of {subject} did not end within {seconds:g} s. If it needs "
            "longer, raise limits.plugin_seconds."
        ) from None


def _run_forked(check: Check[T], seconds: float) -> T:
    """Return what `check` returns. Raise `TimeoutError` if no answer comes within `seconds`.

    Only Linux can fork safely. Elsewhere the check runs in this one.
    """
    if sys.platform != "linux":
        return call_now(asyncio.wait_for, check(), seconds)  # type: ignore[no-any-return]
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # Python warns that the child could hang. Its alarm ends it if it does.
    if not child:
        _run_in_child(check, seconds, writing)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            answer = pipe.readline()
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if not answer:
        raise TimeoutError
    return json.loads(answer)  # type: ignore[no-any-return]


def _run_in_child(check: Check[T], seconds: float, pipe: int) -> None:
    async def answer() -> None:
        os.write(pipe, json.dumps(await check()).encode() + b"\n")

    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        sys.stdout = sys.stderr = os.fdopen(nowhere, "w")
        call_now(answer)
    finally:
        os._exit(0)
