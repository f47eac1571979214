"""How long `vrl report` takes, from the start of the process to its end.

The runs are made by benchmarks/generated_run.py: the paper's size, and with --full ten times that.
No other tool reads a run, so the peer is timed on a table of outcomes: it is the script that
people write for this (benchmarks/reports_peer.py, on pandas and statsmodels), which works out only
the curves and the plain intervals. Each figure is the fastest of three.

    python -m benchmarks.reports [--full]
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import peer_python, show
from benchmarks.generated_run import generated_run
from vrl_core.runtime.store.reader import Run

VRL = [sys.executable, "-m", "vrl_core", "report"]
CACHING = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # both sides run from bytecode


def seconds(*command):
    times = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=CACHING)
        times.append(time.perf_counter() - began)
    return min(times)


def write_outcomes(folder, path):
    with Run(folder) as run, path.open("w", newline="") as file:
        table, pairs = csv.writer(file), {pair.id: pair for pair in run.pairs()}
        table.writerow(["environment", "model", "family", "case", "condition", "first_success"])
        for (number, label), arm in run.arms().items():
            pair = pairs[number]
            place = [pair.environment, pair.model, pair.family, pair.case]
            table.writerow([*place, label, arm.first_success])


if __name__ == "__main__":
    peer = [
        peer_python("pandas", "pandas", "statsmodels"),
        Path(__file__).with_stem("reports_peer"),
    ]
    for trials, limit in [(17_000, 3), (170_000, 20)][: 1 + ("--full" in sys.argv)]:
        folder = generated_run(trials)
        for format in ("text", "json", "html"):
            taken = seconds(*VRL, folder, "--format", format)
            show(f"a run of {trials:,} trials, as {format}", taken, "s", at_most=limit)
        with tempfile.TemporaryDirectory() as scratch:
            write_outcomes(folder, table := Path(scratch, "outcomes.csv"))
            ours, theirs = seconds(*VRL, table, "--trials", "6"), seconds(*peer, table)
        show("its outcomes as a table", ours, "s")
        show("  times as fast as pandas and statsmodels", theirs / ours, "x", at_least=2)
