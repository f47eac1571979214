"""What further looks cost, and whether verdicts and intervals hold through them.

Seeded simulations through the code that sets a report's levels and intervals, with one primary
method unless a line says otherwise. A researcher who gets `unclear` goes on, and one who gets a
verdict keeps it. Coverage is of the interval that they end with.

    python -m benchmarks.looks [--full]
"""

import functools
import sys

import numpy as np

from benchmarks import worlds
from benchmarks.figures import show
from tests.reports import lottery
from vrl_core.inference.intervals import ALPHA, Estimate, verdict_of
from vrl_core.inference.looks import Look, fixed_level
from vrl_core.inference.units import Units
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.runtime.evidence.history import StudyHistory, Version
from vrl_core.runtime.run.prepared import prepare
from vrl_core.runtime.store.records import ArmRecord, Pair
from vrl_core.runtime.study.loading import load

HISTORIES = {
    "extended by 50 up to 500": [Look(n, n) for n in range(50, 501, 50)],
    "stopped by a cap at 60 of 500": [Look(60, 500)],
    "capped at 60, 150 and 300, and finished": [Look(n, 500) for n in (60, 150, 300, 500)],
    "read after every 5 pairs of 500": [Look(n, 500, n == 500) for n in range(5, 501, 5)],
}


@functools.cache
def study_of(cases):
    return prepare(load(lottery.study({"method": 0.0}, count=cases))).record


def levels(history):
    """Yield the level that a report would use, in a run with one session for each look."""
    versions, arms = [], {}
    for session, look in enumerate(history, 1):
        study = study_of(look.planned)
        versions.append(Version(session, study, capped=look.paid and look.seen < look.planned))
        pairs = [Pair(n, "lottery", "m", str(n), 1, None, n, n) for n in range(look.planned)]
        for pair in pairs[: look.seen]:
            for label in study.conditions:
                arms.setdefault((pair.id, label), ArmRecord(None, None, session))
        evidence = Evidence(study, pairs, arms, StudyHistory(versions), {"lottery": "lottery"})
        [claim] = evidence.groups.primary
        yield evidence.basis(claim).level(ALPHA)


def gains(world, random, cases, shift):
    retry, method = world.draw(random, cases, [0, shift]) <= world.trials
    return method.astype(np.intp) - retry


def follow(world, history, gain, count, paying=True):
    """Return the share of studies that end with a verdict, and the coverage of their intervals."""
    cases, shift, random = history[-1].planned, world.shift(gain), np.random.default_rng(0)
    units = Units.of(range(cases), world.family_of(cases))
    nominal = list(levels(history)) if paying else [ALPHA] * len(history)
    prefixes = [np.arange(cases) < look.seen for look in history]
    verdicts = covered = 0
    for _ in range(count):
        values = gains(world, random, cases, shift)
        for prefix, level in zip(prefixes, nominal, strict=True):
            low, high = Estimate.of([units.sample(values, prefix)]).interval(level)
            if verdict_of([low, high]) != "unclear":
                verdicts += 1
                break
        covered += low <= gain <= high
    return verdicts / count, covered / count


def three_settings(count, one_benchmark):
    """Return how often a gain of 10 points is found in three settings of 100 cases."""
    world, random = worlds.WEBSHOP, np.random.default_rng(0)
    shift, level = world.shift(0.1), fixed_level(ALPHA, [Look(300, 300)])
    found = 0
    for _ in range(count):
        settings = [gains(world, random, 100, shift) for _ in range(3)]
        benchmarks = [np.concatenate(settings)] if one_benchmark else settings
        samples = [
            Units(np.arange(len(values)) % 100, np.arange(100), "case").sample(values, values < 2)
            for values in benchmarks
        ]
        found += verdict_of(Estimate.of(samples).interval(level)) == "helps"
    return found / count


if __name__ == "__main__":
    count = 10_000 if "--full" in sys.argv else 2000
    for name, world in worlds.ALL.items():
        for what, history in HISTORIES.items():
            false, covered = follow(world, history, 0, count)
            covered = min(covered, follow(world, history, 0.08, count // 2)[1])
            show(f"{name}, {what}: false verdicts", 100 * false, "%", at_most=5)
            show(f"{name}, {what}: coverage", 100 * covered, "%", at_least=93)
    unpaid, _ = follow(worlds.WEBSHOP, HISTORIES["extended by 50 up to 500"], 0, count, False)
    show("extended with no look paid for: false verdicts", 100 * unpaid, "%")
    for cases in (100, 210, 400):
        paid, free = (
            follow(worlds.WEBSHOP, [Look(cases, cases)], 0.08, 5 * count, paying)[0]
            for paying in (True, False)
        )
        what = f"run once, {cases} cases: points lost of {free:.0%} power"
        show(what, 100 * (free - paid), at_most=3)
    for what, one_benchmark in [("three benchmarks", False), ("three models", True)]:
        found = three_settings(count, one_benchmark)
        show(f"{what} x 100 cases: a gain of 10 points is found", 100 * found, "%", at_least=80)
