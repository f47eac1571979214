"""Streams: whether their intervals can be trusted, how long they take, and how they grow.

    python -m benchmarks.streams [--full] [coverage | latency | growth]

Coverage. Seeded simulations through the report's own intervals, of 100 cases and five streams with
one trial. A case's chance of success is uniform from 20% to 80%, and each stream's memory adds luck
of its own to the method's true gain. In the uneven world, the gain also differs from case to case.

Latency. The baseline and one memory, and then two, play five streams each against a loopback server
that takes 1 s a call. A window is one call to play and one to remember. The time runs from the
first request to the last reply.

Growth. One stream of 500 and one of 5,000 cases, with a scripted model and a memory whose prompts
do not grow. The time is the process's CPU time, for the run and its report.
"""

import sys
import tempfile
import time
from pathlib import Path

import attrs
import numpy as np

import vrl_core
from benchmarks.figures import show
from benchmarks.studies import measured_run
from tests.loopback import Loopback
from tests.studies import calls, run, served_by, study
from vrl_core.inference.intervals import Inference, verdict_of
from vrl_core.inference.units import Units

CASES, STREAMS, WINDOW = 100, 5, 8
PAIRS = CASES * STREAMS
BY_CASE = Units.of(list(range(CASES)) * STREAMS, [None] * PAIRS)
OVER_STREAMS = attrs.evolve(BY_CASE, stream_of=np.repeat(range(STREAMS), CASES))


def simulated(random, gain, luck, unevenness=0.0):
    """Return each pair's difference in one study. Chances that pass 0 or 1 are cut."""
    chance = np.tile(random.uniform(0.2 - gain / 2, 0.8 - gain / 2, CASES), STREAMS)
    own = gain + np.repeat(random.normal(0, luck, STREAMS), CASES)
    own += np.tile(random.normal(0, unevenness, CASES), STREAMS)
    solved = [random.random(len(chance)) < each for each in (chance + own, chance)]
    return solved[0].astype(int) - solved[1]


def interval_and_verdict(differences, *, by_case=False):
    sample = (BY_CASE if by_case else OVER_STREAMS).sample(differences, np.ones(PAIRS, bool))
    _, interval = Inference().intervals([sample])
    return interval, verdict_of(interval)


def coverage(draws):
    worlds = [(luck, 0.0) for luck in (0, 0.05, 0.1)] + [(0.05, 0.2)]
    for luck, unevenness in worlds:
        random = np.random.default_rng(0)
        print(f"Luck with an SD of {100 * luck:g} points{', uneven' if unevenness else ''}:")
        null = [simulated(random, 0, luck, unevenness) for _ in range(draws)]
        gaining = [simulated(random, 0.05, luck, unevenness) for _ in range(draws)]
        for name, by_case in (("over streams", False), ("by case", True)):
            intervals = [interval_and_verdict(each, by_case=by_case)[0] for each in gaining]
            verdicts = [interval_and_verdict(each, by_case=by_case)[1] for each in null]
            covered = 100 * np.mean([low <= 0.05 <= high for low, high in intervals])
            false = 100 * np.mean([verdict != "unclear" for verdict in verdicts])
            show(f"  {name}: coverage", covered, "%", at_least=None if by_case else 93)
            show(f"  {name}: false verdicts", false, "%", at_most=None if by_case else 5)
            show(f"  {name}: half width", 50 * np.mean(np.diff(intervals)), "points")


def latency(cases):
    windows, arrivals = cases // WINDOW, []

    def answer(request):
        arrivals.append(time.perf_counter())
        return "Action: open 1"

    for concurrency, memories in ((64, 1), (256, 2)):
        arrivals.clear()
        conditions = {
            f"m{n}": {"memory": {"plugin": "awm", "examples": n + 1}} for n in range(memories)
        }
        with tempfile.TemporaryDirectory() as name, Loopback(answer, 1, record=False) as server:
            config = study(
                {"retry": {}, **conditions},
                model=served_by(server),
                environment={"rooms": cases, "doors": 1},
                limits={"concurrency": concurrency},
                trials=1,
            )
            measured_run(config, Path(name))
        seconds, chain = arrivals[-1] - arrivals[0] + 1, 2 * windows - 1
        show(f"{memories * STREAMS} streams and a baseline, {concurrency} in flight", seconds, "s")
        show(f"  against one stream's chain of {chain} calls", seconds / chain, "x", at_most=1.15)


def growth():
    def measured(cases):
        conditions = {"retry": {}, "recent": {"memory": "recent"}}
        keys = {"trials": 1, "repeats": 1, "learning": {"embedder": "scripted"}}
        with tempfile.TemporaryDirectory() as name:
            began = time.process_time()
            vrl_core.report(run(study(conditions, environment={"rooms": cases}, **keys), name))
            seconds, size = time.process_time() - began, Path(name, "run.sqlite").stat().st_size
            return np.array([sum(c["usage"]["input_tokens"] for c in calls(name)), seconds, size])

    measured(20)  # This pays for the imports.
    prompts, seconds, size = measured(5000) / measured(500)
    show("From 500 to 5,000 cases, the prompts grow", prompts, "x")
    show("  CPU time", seconds, "x", at_most=round(prompts, 2))
    show("  the store", size, "x", at_most=round(prompts, 2))


def main():
    full = "--full" in sys.argv
    parts = {
        "coverage": lambda: coverage(10_000 if full else 2000),
        "latency": lambda: latency(400 if full else 96),
        "growth": growth,
    }
    for name in [each for each in sys.argv[1:] if each in parts] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
