"""The thread that owns the model, so that the event loop never waits for it."""

import contextlib
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from typing import TYPE_CHECKING, TypeVar

from vrl_core import Halt, Reply, Request

if TYPE_CHECKING:
    from vrl_plugins_models.local.engine import Engine

T = TypeVar("T")

ONLY_EMBEDS = "it is an embedding model, and writes no text. Name it as `embedder` in [learning]."


def settle(future: Future[T], outcome: T | BaseException) -> None:
    """Give a future its result or its exception, unless it was cancelled."""
    with contextlib.suppress(InvalidStateError):  # its caller has given up
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


class Worker:
    """Loads an engine and runs it on a thread. `load` returns None for an embedding model."""

    def __init__(self, load: Callable[[], "Engine | None"]) -> None:
        self.loaded: Future[None] = Future()
        self._inbox: queue.SimpleQueue[tuple[Request, Future[Reply]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=[load], name="local", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> Future[Reply]:
        reply: Future[Reply] = Future()
        self._inbox.put((request, reply))
        return reply

    def stop(self) -> None:
        """Wait for the step under way, but not for a download that was interrupted."""
        self._inbox.put(None)
        if self.loaded.done() and not self.loaded.cancelled():
            self._thread.join()

    def _run(self, load: Callable[[], "Engine | None"]) -> None:
        try:
            engine = load()
        except Exception as error:
            settle(self.loaded, error)
            return
        settle(self.loaded, None)
        if engine is None:
            self._refuse_calls()
        else:
            self._answer_calls(engine)

    def _refuse_calls(self) -> None:
        while call := self._inbox.get():
            _, reply = call
            settle(reply, Halt(ONLY_EMBEDS))

    def _answer_calls(self, engine: "Engine") -> None:
        while True:
            if engine.busy and self._inbox.empty():
                engine.step()
            elif call := self._inbox.get():
                engine.add(*call)
            else:
                engine.fail(Halt("the local model was closed."))
                return
