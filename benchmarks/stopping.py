"""How many trials `[stopping]` saves, and how often its verdicts and intervals are wrong.

Seeded simulations through the stopping rule that runs and reports use. In each world both designs
get the fewest cases that find a gain of 8 points four times in five. The fixed design has one look
at the full 5%, and holds nothing back for more cases. The rule's settings are the same throughout.

    python -m benchmarks.stopping [--full]
"""

import sys
from statistics import geometric_mean

import numpy as np
from scipy.special import ndtri

from benchmarks import worlds
from benchmarks.figures import show
from vrl_core.inference.intervals import ALPHA, verdict_of
from vrl_core.inference.looks import Look
from vrl_core.inference.stopping import Rule, Series
from vrl_core.inference.units import Units

EFFECT = 0.08
RULE = Rule(EFFECT)
ROWS = [(0.3, -0.6, 0.4, 1.5), (0, 0, 0, 0), (0, 0, -0.6, 1.5), (1.5,), (0.8,)]
"""The methods' shifts in the first world. In the others, the shifts that gain as much."""
MOST_CASES = 1000


def studies(world, cases, shifts, count):
    """Yield, for each study, the trials that each arm needs by pair, and each method's series."""
    units = Units.of(range(cases), world.family_of(cases))
    benchmarks, tried = [(np.arange(cases), units)], np.ones(cases, bool)
    for seed in range(count):
        # Drawing the most cases and cutting gives every size the same studies.
        first = world.draw(np.random.default_rng(seed), MOST_CASES, [0, *shifts])[:, :cases]
        solved = (first <= world.trials).astype(np.intp)
        later_trials = first.clip(max=world.trials) - 1
        yield (
            later_trials,
            [Series(benchmarks, gain, gain, tried) for gain in solved[1:] - solved[0]],
        )


def fixed(series, alpha):
    """Return the verdict of one look at all the pairs, and their number."""
    seen = len(series.tried)
    return verdict_of(series.estimates(seen)[0].interval(alpha)), seen


def stopped(series, alpha):
    decision = RULE.decide(series, alpha)
    return decision.verdict, decision.seen


def size(design, world, shift, methods, count):
    """Return the cases at which the design has 80% power, from a line through its probits."""
    cases = 250
    for sizes in ([0.5, 1, 2], [0.9, 1, 1.1]):
        tried = [min(round(cases * factor), MOST_CASES) for factor in sizes]
        runs = count if sizes[0] > 0.5 else count // 5
        powers = [
            np.mean([design(s, ALPHA / methods)[0] == "helps" for _, [s] in drawn]).clip(0.02, 0.98)
            for drawn in (studies(world, n, [shift], runs) for n in tried)
        ]
        slope, start = np.polyfit(np.sqrt(tried), ndtri(powers), 1)
        cases = round(((ndtri(0.8) - start) / slope) ** 2)
    return cases


def trials(design, world, cases, shifts, count):
    """Return the mean trials of a study. The baseline plays as long as any method does."""
    total = 0
    for later_trials, methods in studies(world, cases, shifts, count):
        seen = [design(series, ALPHA / len(shifts))[1] for series in methods]
        ends = zip(later_trials, [max(seen), *seen], strict=True)
        total += max(seen) + sum(arm[:end].sum() for arm, end in ends)
    return total / count


def errors(world, cases, gains, count):
    """Return the share of studies with a false verdict, and the plain interval's coverage."""
    false, covered = [], []
    alpha = ALPHA / len(gains)
    for _, methods in studies(world, cases, [world.shift(gain) for gain in gains], count):
        wrong = False
        for series, gain in zip(methods, gains, strict=True):
            decision = RULE.decide(series, alpha)
            false_if = {"helps": gain <= 0, "hurts": gain >= 0, "no-gain": gain >= EFFECT}
            wrong |= false_if.get(decision.verdict, False)
            estimate = series.estimates(decision.seen)[0]
            low, high = estimate.score_interval(decision.level(ALPHA))
            covered.append(low <= gain <= high)
        false.append(wrong)
    return np.mean(false), np.mean(covered)


def false_when_extended(world, count):
    """Return the share of false verdicts if a null study grows by 50 cases, up to 500."""
    sizes, false = range(50, 501, 50), 0
    for each_size in zip(*(studies(world, cases, [0], count) for cases in sizes), strict=True):
        stages = []
        for cases, (_, [series]) in zip(sizes, each_size, strict=True):
            verdict = RULE.decide(series, ALPHA, stages).verdict
            if verdict != "unclear":
                break
            stages.append(Look(cases, cases))
        false += verdict in ("helps", "hurts")
    return false / count


def missed_in_a_few_families(families, count):
    """Return the share of false `no-gain`s where a tenth of the families hold the whole gain."""
    random, cases = np.random.default_rng(0), 10 * families
    units = Units.of(range(cases), worlds.World(families=families).family_of(cases))
    missed = 0
    for _ in range(count):
        gaining = np.tile(random.random(families) < 0.1, 10)
        gain = (gaining & (random.random(cases) < 10 * EFFECT)).astype(np.intp)
        series = Series([(np.arange(cases), units)], gain, gain, np.ones(cases, bool))
        missed += RULE.decide(series, ALPHA).verdict == "no-gain"
    return missed / count


def measure(name, world, count):
    shifts = {c: world.shift(worlds.WEBSHOP.gain(c)) for row in ROWS for c in row}
    sizes = {
        (design, methods): size(design, world, shifts[0.8], methods, 2 * count)
        for design in (fixed, stopped)
        for methods in (1, 4)
    }
    ratios = []
    for row in ROWS:
        cases = [sizes[design, len(row)] for design in (fixed, stopped)]
        spent = [
            trials(design, world, n, [shifts[c] for c in row], count // 2)
            for design, n in zip((fixed, stopped), cases, strict=True)
        ]
        ratios.append(spent[0] / spent[1])
        show(f"{name}: {row}, {cases[0]} or up to {cases[1]} cases", ratios[-1], "x")
    show(f"{name}: times fewer trials, geometric mean", geometric_mean(ratios), "x", at_least=1.7)
    for gains in ([0], [0] * 4, [EFFECT], [EFFECT] * 4, [-0.05, 0.02, 0.04, 0.15]):
        false, covered = errors(world, sizes[stopped, len(gains)], gains, 4 * count // len(gains))
        show(f"{name}: gains {gains}: false verdicts", 100 * false, "%", at_most=5)
        show(f"{name}: gains {gains}: coverage", 100 * covered, "%", at_least=93)


if __name__ == "__main__":
    count = 2500 if "--full" in sys.argv else 500
    for name, world in worlds.ALL.items():
        measure(name, world, count)
    extended = false_when_extended(worlds.WEBSHOP, 4 * count)
    show("no gain, and extended by 50 up to 500: false verdicts", 100 * extended, "%", at_most=5)
    for families in (64, 20):
        missed = missed_in_a_few_families(families, 2 * count)
        show(
            f"{families} families, a tenth of which gain: false no-gain",
            100 * missed,
            "%",
            at_most=5,
        )
