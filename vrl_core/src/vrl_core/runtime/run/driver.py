"""Runs a session's event loop, and turns a request to stop into an orderly end."""

import asyncio
import concurrent.futures
import contextlib
import signal
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from vrl_core.protocol.faults import Stopped
from vrl_core.protocol.threads import PluginThread
from vrl_core.runtime.garbage import tuned_for_a_run
from vrl_core.runtime.run.watchdog import PULSE_SECONDS, Watchdog

GRACE_SECONDS = 10
"""After Ctrl-C, calls in flight are awaited for this long, since they are paid for anyway."""
CLEAN_UP_SECONDS = 2


class Driver:
    """Ctrl-C, SIGTERM and SIGHUP call `stop`. A second Ctrl-C abandons the calls in flight."""

    def __init__(self, stop: Callable[[], object], on_pulse: Callable[[], object]) -> None:
        self.interrupted = False
        self._stop, self._on_pulse = stop, on_pulse
        self._loop = asyncio.new_event_loop()
        self._watchdog = Watchdog(self._loop)
        self._give_up_at: float | None = None

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        self._task = self._loop.create_task(work)
        with self._handling_signals(), tuned_for_a_run():
            if _a_loop_is_running():
                self._serve_on_another_thread()
            else:
                self._serve()
        if self._task.done() and not self._task.cancelled():
            if isinstance(self._task.exception(), KeyboardInterrupt | Stopped):
                self.interrupted = True
            else:
                self._task.result()

    def _serve(self) -> None:
        try:
            with self._watchdog.watching(self._on_pulse):
                while not self._task.done():
                    try:
                        self._loop.run_until_complete(asyncio.wait([self._task]))
                    except KeyboardInterrupt:
                        self._interrupt(signal.SIGTERM)
                    except SystemExit:
                        pass  # A plugin's own task raised it, and has it as its result.
                self._loop.run_until_complete(_clean_up())
        finally:
            self._loop.close()

    def _serve_on_another_thread(self) -> None:
        """Run the loop on a new thread, since a notebook has a loop of its own on this one."""
        with PluginThread() as thread:
            served = thread.submit(self._serve)
            while not served.done():
                if self._give_up_at and time.monotonic() > self._give_up_at:
                    return  # A plugin is blocking the loop, and cannot be reached from here.
                concurrent.futures.wait([served], timeout=PULSE_SECONDS)
            served.result()

    def _interrupt(self, number: int, frame: object = None) -> None:
        """Stop in good order at the first signal, and abandon the calls at a second Ctrl-C.

        A closed terminal sends several signals at once, so no other signal counts as a second one.
        """
        first, self.interrupted = not self.interrupted, True
        self._watchdog.stopping = True
        with contextlib.suppress(RuntimeError):  # The loop has just closed.
            if first:
                self._give_up_at = time.monotonic() + 2 * GRACE_SECONDS
                self._loop.call_soon_threadsafe(self._stop_gracefully)
            elif number == signal.SIGINT:
                self._loop.call_soon_threadsafe(self._abandon)

    def _stop_gracefully(self) -> None:
        self._stop()
        self._loop.call_later(GRACE_SECONDS, self._abandon)

    def _abandon(self) -> None:
        self._task.cancel()
        self._loop.call_later(GRACE_SECONDS, self._abandon)

    @contextlib.contextmanager
    def _handling_signals(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._interrupt) for number in _signals_to_handle()}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _signals_to_handle() -> Iterator[signal.Signals]:
    """Yield the signals that stop a run.

    One that is ignored, as under `nohup`, is left alone. So is one that the program handles itself,
    except for Ctrl-C, which Python always handles.
    """
    if threading.current_thread() is not threading.main_thread():
        return
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            handler = signal.getsignal(number)
            if handler == signal.SIG_DFL or (name == "SIGINT" and callable(handler)):
                yield number


def _a_loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


async def _clean_up() -> None:
    """Cancel the tasks that plugins have left behind, without waiting long for any."""
    left = asyncio.all_tasks() - {asyncio.current_task()}
    for task in left:
        task.cancel()
    closing = asyncio.create_task(asyncio.get_running_loop().shutdown_asyncgens())
    await asyncio.wait([*left, closing], timeout=CLEAN_UP_SECONDS)
