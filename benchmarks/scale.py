"""Whether time grows in line with a study and memory stays flat; and how fast `vrl` starts.

`vrl run` plays the paper's five conditions at T = 6 on `doors`, with a scripted model that answers
at once, so all the time is the harness's. The larger study has ten times the cases of the smaller:
about 170,000 trials with --full, else 17,000. The finished run is then resumed by the same command.
Each command is timed from start to exit, its report included.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import show
from benchmarks.studies import measured_run
from tests.processes import VRL
from tests.studies import study
from vrl_core.runtime.store.reader import Run

CONDITIONS = {name: {} for name in ("retry", "reflexion", "dc-cu", "ace", "vex2")}


def play(cases):
    """Milliseconds per trial, and peak memory."""
    config = study(CONDITIONS, environment={"rooms": cases}, trials=6)
    with tempfile.TemporaryDirectory() as name:
        first, resumed = (measured_run(config, Path(name)) for _ in range(2))
        with Run(Path(name, "run")) as run:
            trials, size = run.value("SELECT count(*) FROM trials"), run.path.stat().st_size
    show(f"{trials:,} trials", first.seconds, "s")
    show("  peak memory while it plays", first.playing_mb, "MB")
    show("  peak memory with the report", first.peak_mb, "MB")
    show("  on disk", size / 2**20, "MB")
    show("  resuming the finished run", resumed.seconds, "s", at_most=10)
    return 1000 * first.seconds / trials, first.playing_mb


def start_up():
    began = time.perf_counter()
    subprocess.run([*VRL, "--help"], check=True, capture_output=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    show("vrl --help, median of 9", sorted(start_up() for _ in range(9))[4], "s", at_most=0.3)
    cases = 1370 if "--full" in sys.argv else 137
    small, large = play(cases), play(10 * cases)
    show("time per trial, ten times the study against one", large[0] / small[0], "x", at_most=1.1)
    show("memory while it plays, ten times the study against one", large[1] / small[1], "x")
