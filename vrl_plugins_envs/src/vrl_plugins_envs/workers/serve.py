"""A worker's main program, which the other interpreter runs by its path: serve.py DRIVER RUN_PID.

It answers each message with a call of the driver's method, until the run goes away.
"""

from __future__ import annotations

import importlib.metadata
import os
import platform
import runpy
import sys
import threading
import traceback
from pathlib import Path
from typing import IO

GREETING = b"vrl worker\n"
"""Whatever a wrapper script or a sitecustomize prints before this line is passed over."""


def main(driver_file: str, run_pid: int) -> None:
    here = Path(__file__).resolve().parent
    # The files beside this one must not hide the simulator's modules of the same names.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    end_with_the_run(run_pid)
    requests, replies = take_standard_streams()
    replies.write(b"\n" + GREETING)
    replies.flush()
    wire = runpy.run_path(str(here / "wire.py"))
    is_about_input = runpy.run_path(str(here / "blame.py"))["is_about_input"]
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
            reply = {
                "error": f"{type(error).__name__}: {error}",
                "traceback": traceback.format_exc(),
                "is_about_input": is_about_input(error),
            }
            wire["send"](replies, reply, str)


def versions() -> dict[str, str]:
    """Return the version of this interpreter, as "python", and those of its packages."""
    found = {"python": platform.python_version()}
    for package in importlib.metadata.distributions():
        metadata = package.metadata
        if name := metadata["Name"]:
            found.setdefault(name.lower().replace("_", "-"), metadata["Version"])
    return dict(sorted(found.items()))


def take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Return stdin and stdout for messages alone, so that no library can read or print to them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # It holds back no lines, which a crash would lose.
    return requests, replies


def end_with_the_run(run_pid: int) -> None:
    """On Windows, exit as soon as the run does. Elsewhere `process.py` sees to that."""
    if sys.platform == "win32":
        import _winapi

        def wait() -> None:
            run = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, run_pid)
            _winapi.WaitForSingleObject(run, _winapi.INFINITE)
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
