"""How the store and `vrl verify` grow when trials get ten times as long.

A scripted `react` Actor walks through rooms that all read differently, and sends its whole history
with every turn. The time is the CPU time of the verification in this process, after its imports,
and the best of three counts.
"""

import asyncio
import contextlib
import random
import sys
import tempfile
import time
from pathlib import Path

import attrs

import vrl_core
from benchmarks.figures import show
from vrl_core import Case, Environment, Episode, StepResult
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.study.loading import load
from vrl_core.tools.verify.replay import Verification

CASES = 4


@attrs.define
class Walk(Episode):
    task: str
    observation: str = "The first room."
    room: int = 0

    async def step(self, action):
        self.room += 1
        draw = random.Random(f"{self.task}/{self.room}")
        return StepResult(" ".join(f"item {draw.randrange(10**6)}" for _ in range(25)))


class Corridors(Environment):
    rules = "The only action is: go forward."

    def cases(self):
        return [Case(str(number)) for number in range(CASES)]

    def open(self, case, trial):
        return contextlib.nullcontext(Walk(f"Walk corridor {case.id}."))


def measure(steps):
    study = {
        "trials": 1,
        "environments": {"corridors": {"plugin": Corridors, "steps": steps}},
        "models": {"scripted": {"replies": ["Thought: Onwards.\nAction: go forward"]}},
        "conditions": {"retry": {}},
    }
    with tempfile.TemporaryDirectory() as folder:
        vrl_core.run(study, folder, progress=False)
        seconds = []
        for _ in range(3):
            began = time.process_time()
            with Run(folder) as run:
                verification = Verification(run, load(study))
                asyncio.run(verification.perform())
            seconds.append(time.process_time() - began)
            assert (verification.trials, verification.problems) == (CASES, [])
        return Path(folder, "run.sqlite").stat().st_size, min(seconds)


def main(full):
    short = 300 if full else 100
    measured = {steps: measure(steps) for steps in (short, 10 * short)}
    for steps, (size, seconds) in measured.items():
        show(f"the store, for {CASES} trials of {steps:,} steps", size / 1e6, "MB")
        show("verifying it", seconds, "s")
    (small, quick), (large, slow) = measured.values()
    show("the store, at ten times the steps", large / small, "x", at_most=12)
    show("verifying it, at ten times the steps", slow / quick, "x", at_most=12)


if __name__ == "__main__":
    main("--full" in sys.argv)
