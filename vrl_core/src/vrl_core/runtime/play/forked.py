"""Runs a check in a copy of this process, so that it leaves no trace in the plugins' memory."""

import asyncio
import json
import os
import signal
import sys
import warnings
from collections.abc import Callable, Coroutine
from typing import Any

from vrl_core.protocol.threads import call_now

Check = Callable[[], Coroutine[Any, Any, str | None]]


def run_forked(check: Check, seconds: float) -> str | None:
    """Return what `check` returns. Raise `TimeoutError` if it does not end within `seconds`.

    Only Linux can safely copy a process. Elsewhere the check runs in this one.
    """
    if sys.platform != "linux":
        return call_now(asyncio.wait_for, check(), seconds)  # type: ignore[no-any-return]
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # Python warns that the copy could hang. Its alarm ends it if it does.
    if not child:
        _be_the_copy(check, seconds, writing)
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


def _be_the_copy(check: Check, seconds: float, pipe: int) -> None:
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
