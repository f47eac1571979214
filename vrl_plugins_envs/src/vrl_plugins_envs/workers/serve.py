"""A worker's main program, which the other interpreter runs by its path: serve.py DRIVER LIFELINE.

It answers each message with a call of the driver's method, until the run goes away.
"""

from __future__ import annotations

import importlib.metadata
import os
import platform
import runpy
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import IO

GREETING = b"vrl worker\n"
"""Whatever a wrapper script or a sitecustomize prints before this line is passed over."""


def main(driver_file: str, lifeline: int) -> None:
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    end_with_the_run(lifeline)
    requests, replies = take_standard_streams()
    replies.write(b"\n" + GREETING)
    replies.flush()
    wire = runpy.run_path(str(here / "wire.py"))
    driver = None
    while True:
        try:
            method, arguments = wire["receive"](requests)
        except EOFError:
            return
        try:
            if method == "versions":
                result = versions()
            else:
                driver = driver or runpy.run_path(driver_file)["Driver"]()
                result = getattr(driver, method)(*arguments)
            wire["send"](replies, {"result": result}, str)
        except Exception as error:
            summary = f"{type(error).__name__}: {error}"
            wire["send"](replies, {"error": summary, "traceback": traceback.format_exc()}, str)


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in importlib.metadata.distributions():
        if name := package.metadata["Name"]:
            found.setdefault(name.lower().replace("_", "-"), package.version)
    return dict(sorted(found.items()))


def take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keep the pipes for messages. A library that prints or asks a question cannot reach them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def end_with_the_run(lifeline: int) -> None:
    """See to it that this worker ends when the run does, even by `kill -9` and while it hangs.

    On Windows the lifeline is the run's process id. Elsewhere it is a pipe whose other end the run
    holds, and a process watches it, since a thread would starve behind code that keeps the GIL.
    """
    if sys.platform == "win32":
        import _winapi

        def wait() -> None:
            run = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, lifeline)
            _winapi.WaitForSingleObject(run, _winapi.INFINITE)
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()
    elif os.fork() == 0:
        os.closerange(0, 3)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
