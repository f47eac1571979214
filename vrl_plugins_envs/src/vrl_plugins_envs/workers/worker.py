"""One worker process, as the run sees it."""

import asyncio
import contextlib
import functools
import os
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeVar

from vrl_core import ConfigError, Outage
from vrl_plugins_envs.workers import serve, wire

T = TypeVar("T")

LAST_WORDS_BYTES = 1000


def interpreter(folder: Path) -> Path:
    """Return the interpreter of the virtual environment in `folder`."""
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


class DriverError(Exception):
    """An exception in the other interpreter. Its traceback there is attached as a note."""


class Worker:
    """Calls the methods of a driver, one at a time. If the process dies, that is an `Outage`."""

    def __init__(self, python: Path, driver: Path, variables: Mapping[str, str]) -> None:
        self._python = python
        self._greeted = self._failed = False
        with contextlib.ExitStack() as resources:
            self._output = resources.enter_context(tempfile.TemporaryFile())
            self._process = _start(python, driver, variables, self._output, resources)
            self._kill_once = functools.cache(functools.partial(_kill, self._process))
            resources.callback(self._kill_once)
            self._thread = ThreadPoolExecutor(1, "vrl worker")
            self._release = weakref.finalize(self, resources.pop_all().close)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def reusable(self) -> bool:
        """Whether it is alive and has met no exception, which may have left it in any state."""
        return not self._failed and self._process.poll() is None

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the driver, and block until it returns."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            self._greeted = self._greeted or serve.GREETING in replies
            wire.send(requests, [method, arguments], _refuse)
            reply = wire.receive(replies)
        except (EOFError, OSError, ValueError):
            self._failed = True
            raise Outage(f"a worker in {self._python} has ended. {self._last_words()}") from None
        if "error" in reply:
            self._failed = True
            error = DriverError(reply["error"])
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
        self._kill_once()

    def close(self) -> None:
        self._failed = True
        self._release()
        self._thread.shutdown(wait=False)

    def _last_words(self) -> str:
        if self._output.closed:
            return ""
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(0, size - LAST_WORDS_BYTES))
        text = self._output.read().decode(errors="replace").strip()
        return f"Its last output:\n{text}" if text else "It printed nothing."


def _start(
    python: Path,
    driver: Path,
    variables: Mapping[str, str],
    output: IO[bytes],
    resources: contextlib.ExitStack,
) -> "subprocess.Popen[bytes]":
    """Start `serve.py` outside our process group, so that Ctrl-C reaches the run alone."""
    with contextlib.ExitStack() as theirs:
        apart: dict[str, Any]
        if sys.platform == "win32":
            lifeline = os.getpid()
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        else:
            lifeline, held = os.pipe()
            theirs.callback(os.close, lifeline)
            resources.callback(os.close, held)
            apart = {"start_new_session": True, "pass_fds": [lifeline]}
        try:
            process = subprocess.Popen(
                [python, serve.__file__, driver, str(lifeline)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env={"PYTHONHASHSEED": "0", **variables, **os.environ},
                **apart,
            )
        except OSError as error:
            raise ConfigError(
                f"python: {python} cannot be started: {error.strerror}. Give the path of a Python "
                "interpreter, such as .venv/bin/python."
            ) from None
    resources.callback(_close_pipes, process)
    return process


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Kill its whole group, even if it has died: a child that it forked may hold its pipes."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.wait()


def _close_pipes(process: "subprocess.Popen[bytes]") -> None:
    for pipe in (process.stdin, process.stdout):
        assert pipe
        with contextlib.suppress(OSError):  # a request may be left that nobody will read
            pipe.close()


def _refuse(value: object) -> str:
    raise ConfigError(
        f"python: {value!r} cannot be passed to another interpreter. Use text, numbers, arrays, "
        "lists and tables."
    )
