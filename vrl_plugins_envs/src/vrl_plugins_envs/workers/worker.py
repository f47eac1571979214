"""One worker process, as the run sees it."""

import asyncio
import os
import sys
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from vrl_core import ConfigError, Outage
from vrl_plugins_envs.workers import serve, wire
from vrl_plugins_envs.workers.process import Process

T = TypeVar("T")


def interpreter(folder: Path) -> Path:
    """Return the interpreter of the virtual environment in `folder`."""
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


class DriverError(Exception):
    """An exception in the other interpreter. Its traceback there is attached as a note."""

    is_about_input = False
    """What `blame.is_about_input` said of the original exception."""


class Worker:
    """Calls the methods of a driver, one at a time. If the process dies, that is an `Outage`."""

    def __init__(self, python: Path, driver: Path, variables: Mapping[str, str]) -> None:
        self._python = python
        self._greeted = self._failed = False
        command: list[str | Path] = [python, serve.__file__, driver, str(os.getpid())]
        try:
            self._process = Process(command, {"PYTHONHASHSEED": "0", **variables, **os.environ})
        except OSError as error:
            reason = "it is a folder" if python.is_dir() else error.strerror
            example = interpreter(python if python.is_dir() else Path(".venv"))
            raise ConfigError(
                f"python: {python} cannot be started: {reason}. Give the path of a Python "
                f"interpreter, such as {example}."
            ) from None
        self._thread = ThreadPoolExecutor(1, "vrl worker")
        self._release = weakref.finalize(self, self._process.close)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def reusable(self) -> bool:
        """Whether it is alive and has met no exception, which may have left it in any state."""
        return not self._failed and self._process.alive

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the driver, and block until it returns."""
        process = self._process
        try:
            if not self._greeted:
                _read_up_to_greeting(process)
                self._greeted = True
            wire.send(process.requests, [method, arguments], _refuse_to_send)
            reply = wire.receive(process.replies)
        except (EOFError, OSError, ValueError):
            self._failed = True
            raise Outage(f"a worker in {self._python} {process.how_it_ended()}") from None
        if "error" in reply:
            self._failed = True
            error = DriverError(reply["error"])
            error.is_about_input = reply["is_about_input"]
            error.add_note(f"In {self._python}:\n{reply['traceback']}")
            raise error
        return reply["result"]

    async def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the driver, without blocking the event loop."""
        return await self.run(self.call, method, *arguments)

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run a function that uses `call`. Cancelling it, as a deadline does, kills the worker."""
        try:
            return await asyncio.wrap_future(self._thread.submit(function, *arguments))
        except asyncio.CancelledError:
            self.kill()
            raise

    def kill(self) -> None:
        """End the process and whatever it has started. A call that is waiting for it raises."""
        self._failed = True
        self._process.kill()

    def close(self) -> None:
        self._failed = True
        self._release()
        self._thread.shutdown(wait=False)


def _read_up_to_greeting(process: Process) -> None:
    for line in process.replies:
        if line == serve.GREETING:
            return
    raise EOFError


def _refuse_to_send(value: object) -> str:
    raise ConfigError(
        f"python: {value!r} cannot be passed to another interpreter. Use text, numbers, arrays, "
        "lists and tables."
    )
