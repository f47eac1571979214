"""Runs a study through the command line, and measures the process and all its children."""

import contextlib
import subprocess
import time

import attrs
import psutil

from tests.processes import VRL
from tests.studies import save


@attrs.frozen
class Measured:
    seconds: float
    peak_mb: float
    """The sum of proportional set sizes, so that memory which processes share counts once."""
    playing_mb: float
    """The same, before the report begins."""


def measured_run(config, folder):
    """From the command's start to its exit, so with imports and the final report."""
    command = [*VRL, "run", save(config, folder), "--out", folder / "run"]
    began, peak, playing = time.perf_counter(), 0, 0
    with (
        (folder / "log").open("w") as log,
        psutil.Popen(command, stdout=log, stderr=log) as process,
    ):
        while process.poll() is None:
            peak = max(peak, _memory(process))
            if (folder / "run/run.sqlite-wal").exists():
                playing = peak
            with contextlib.suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.5)
    if process.returncode:
        raise SystemExit((folder / "log").read_text()[-3000:])
    return Measured(time.perf_counter() - began, peak / 2**20, playing / 2**20)


def _memory(process):
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                info = each.memory_full_info()
                total += getattr(info, "pss", info.rss)
    return total
