"""A process in another interpreter that, with all that it starts, never outlives the run."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

LAST_OUTPUT_BYTES = 1000
EXIT_SECONDS = 1
"""How long a process that has closed its pipes is given to exit by itself."""

_GUARD = 'read line; kill -s KILL -- "-$0"'
"""A shell script that waits for its input to close, and then kills a process group.

Its input closes when the run ends in any way, `kill -9` included. As a process of its own, it also
works while the worker hangs, or is only a wrapper script.
"""


class Process:
    """A child process in a process group of its own, so that Ctrl-C does not reach it."""

    requests: IO[bytes]
    replies: IO[bytes]

    def __init__(self, command: Sequence[str | Path], variables: Mapping[str, str]) -> None:
        """Raise `OSError` if the command cannot be started."""
        self._guard: subprocess.Popen[bytes] | None = None
        self._killed = False
        with contextlib.ExitStack() as resources:
            self._output = resources.enter_context(tempfile.TemporaryFile())
            self._popen = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
                env=variables,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            assert self._popen.stdin and self._popen.stdout
            self.pid = self._popen.pid
            self.requests, self.replies = self._popen.stdin, resources.push(self._popen.stdout)
            resources.callback(self._close_requests)
            resources.callback(self.kill)
            if sys.platform != "win32":
                self._guard = _start_guard(self.pid)
            self._resources = resources.pop_all()

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    def kill(self) -> None:
        """Kill its whole group, even if it has died: a child that it forked may hold its pipes."""
        if self._killed:  # Its number may be another process's by now.
            return
        self._killed = True
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        elif self.alive:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.pid)], capture_output=True)
        if self._guard:
            with self._guard:
                self._guard.kill()
        self._popen.wait()

    def close(self) -> None:
        self._resources.close()

    def how_it_ended(self) -> str:
        """Return the rest of a sentence about a process that has stopped answering."""
        try:
            status = self._popen.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return f"has broken off. {self._last_output()}"
        if status >= 0:
            return f"has ended with status {status}. {self._last_output()}"
        hint = ", as happens when memory runs out" if status == -9 else ""
        return f"was ended by signal {-status}{hint}. {self._last_output()}"

    def _last_output(self) -> str:
        if self._output.closed:
            return ""
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(0, size - LAST_OUTPUT_BYTES))
        text = self._output.read().decode(errors="replace").strip()
        return f"Its last output:\n{text}" if text else "It printed nothing."

    def _close_requests(self) -> None:
        with contextlib.suppress(OSError):  # A request may be left that nobody will read.
            self.requests.close()


def _start_guard(group: int) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
