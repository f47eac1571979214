"""Breaks into an `async def` that blocks the event loop, and with it every other case.

No timer of the loop can fire then. But a signal handler runs even during `time.sleep` or a read
from a socket, so a thread sends a harmless signal for as long as the loop is not answering.
"""

import asyncio
import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from vrl_core.protocol.deadlines import current_countdown
from vrl_core.protocol.faults import Overdue, Stopped

PULSE_SECONDS = 0.25
PULSES_WHEN_STOPPING = 8
"""After Ctrl-C, code that blocks the loop for this many pulses is taken to be stuck."""


class Watchdog:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.stopping = False
        self._loop = loop
        self._answered = threading.Event()
        self._blocker: asyncio.Task[object] | None = None
        self._pulses = 0
        self._patience_when_stopping = PULSES_WHEN_STOPPING

    @contextlib.contextmanager
    def watching(self, on_pulse: Callable[[], object]) -> Iterator[None]:
        """Watch the loop, which has to run on this thread, and call `on_pulse` from another.

        Python runs signal handlers on the main thread alone, and Windows has no signal to spare.
        Without one, a blocked loop stays blocked.
        """
        can_break_in = hasattr(signal, "SIGURG") and (
            threading.current_thread() is threading.main_thread()
        )
        ended, watched = threading.Event(), threading.get_ident()

        def pulse() -> None:
            self._answered.set()
            while not ended.wait(PULSE_SECONDS):
                if self._answered.is_set():
                    self._answered.clear()
                    self._loop.call_soon_threadsafe(self._answer)
                elif can_break_in:
                    signal.pthread_kill(watched, signal.SIGURG)
                on_pulse()

        thread = threading.Thread(target=pulse, daemon=True)
        before = signal.signal(signal.SIGURG, self._inspect) if can_break_in else None
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join(2)
            if before is not None:
                signal.signal(signal.SIGURG, before)

    def _answer(self) -> None:
        self._blocker = None
        self._answered.set()

    def _inspect(self, number: int, frame: object) -> None:
        """Handle the signal, and break in if the same task has blocked the loop for too long.

        This runs in the midst of the blocked code, so the current task and deadline are that
        code's.
        """
        task, countdown = asyncio.current_task(self._loop), current_countdown.get()
        if task is not self._blocker:
            self._blocker, self._pulses = task, 0
            return
        self._pulses += 1
        if task is None or countdown is None:
            return
        if self._pulses * PULSE_SECONDS >= countdown.seconds:
            self._pulses = 0
            countdown.break_in(Overdue())
        if self.stopping and self._pulses >= self._patience_when_stopping:
            self._patience_when_stopping = 1  # The other cases will block in the same place.
            countdown.break_in(Stopped("interrupted."))
