"""How often the report's intervals hold the truth, and how often a verdict is false.

Seeded simulations through the report's own code. In the designs with cases, each case is gained,
lost or tied at the given rates. In those with families of 10, a family's effect is drawn first,
and each of its cases is then gained (or lost) at that rate. Coverage is of the plain 95% interval
for the true mean effect; widths are means over the same draws.

For false verdicts, four conditions do exactly as well as the baseline in six settings: three
models on 64 families of 10, and on 100 cases. The verdicts across settings are the primary
ones, and each group is counted apart.

    python -m benchmarks.coverage [--full]
"""

import sys

import numpy as np

from benchmarks.figures import show
from vrl_core.inference.intervals import Inference
from vrl_core.tools.report.analysis.design import Design
from vrl_core.tools.report.analysis.outcomes import NEVER, Outcomes, Setting
from vrl_core.tools.report.analysis.summary import summarise

TRIALS = 6


def cases(count, gained, lost):
    def draw(random):
        return random.choice([1, -1, 0], count, p=[gained, lost, 1 - gained - lost])

    return manifest(count), draw, gained - lost


def families(count, effects, truth):
    def draw(random):
        effect = np.repeat(effects(random, count), 10)
        return np.sign(effect) * (random.random(count * 10) < abs(effect))

    return manifest(count * 10, family_size=10), draw, truth


def spread(count):
    return families(count, lambda random, n: random.uniform(-0.25, 0.35, n), 0.05)


def sparse(count, share):
    return families(count, lambda random, n: 0.6 * (random.random(n) < share), 0.6 * share)


def manifest(count, family_size=None, environment=None, model=None, outcomes=None):
    kin = [family_size and f"family {n // family_size}" for n in range(count)]
    return Setting(
        environment,
        model,
        list(map(str, range(count))),
        kin,
        [1] * count,
        outcomes or {},
        asked_unit="family",
    )


DESIGNS = {
    "100 cases, 2% gained, none lost": cases(100, 0.02, 0),
    "20 cases, 10% gained, 5% lost": cases(20, 0.10, 0.05),
    "100 cases, 15% gained, 7% lost": cases(100, 0.15, 0.07),
    "8 families x 10": spread(8),
    "64 families x 10": spread(64),
    **{
        f"{count} families x 10, {share:.0%} of them gain": sparse(count, share)
        for count in (64, 8)
        for share in (0.05, 0.10)
    },
}
NARROW = ("100 cases, 15% gained, 7% lost", "64 families x 10")


def coverage(design, method, draws):
    """The share of plain intervals that hold the truth, and their mean width."""
    (setting, draw, truth), random = DESIGNS[design], np.random.default_rng(0)
    everything = np.ones(len(setting.cases), bool)
    samples = (setting.units.sample(draw(random), everything) for _ in range(draws))
    low, high = np.array([Inference(method).intervals([sample])[0] for sample in samples]).T
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


def null_report(random):
    settings = []
    for environment, count, size in [("web", 640, 10), ("shop", 100, None)]:
        ease = np.repeat(random.beta(0.8, 1.5, count // (size or 1)), size or 1).clip(1e-6)
        for model in "abc":
            solved_at_once = random.random(count) < ease
            outcomes = {}
            for label in ["retry", *"1234"]:
                later = 1 + random.geometric(ease / 2)
                first = np.where(solved_at_once, 1, np.where(later <= TRIALS, later, NEVER))
                outcomes[label] = Outcomes(first, TRIALS)
            settings.append(manifest(count, size, environment, model, outcomes))
    return summarise("null", settings, Design.of_table(settings, "retry"), "")


def false_verdicts(reports):
    random, primary, secondary = np.random.default_rng(0), 0, 0
    for _ in range(reports):
        report = null_report(random)
        results = [c.vs_baseline for s in report.settings for c in s.conditions.values()]
        secondary += any(result is not None and result.verdict != "unclear" for result in results)
        primary += any(a.comparison.verdict != "unclear" for a in report.across_settings.values())
    return {"primary": primary / reports, "secondary": secondary / reports}


if __name__ == "__main__":
    scale = 5 if "--full" in sys.argv else 1
    for design in DESIGNS:
        covered, _ = coverage(design, "default", 10_000 * scale)
        show(f"{design}: coverage", 100 * covered, "%", at_least=93)
        covered, width = coverage(design, "bootstrap", 600 * scale)
        show(f"{design}: the bootstrap's", 100 * covered, "%")
        if design in NARROW:
            wider = coverage(design, "default", 600 * scale)[1] / width - 1
            show(f"{design}: wider than the bootstrap's by", 100 * wider, "%", at_most=10)
    for group, false in false_verdicts(1000 * scale).items():
        show(f"reports with a false {group} verdict", 100 * false, "%", at_most=5)
