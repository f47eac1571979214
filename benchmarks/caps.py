"""Where the money goes when a cap stops a study, and whether what is analysed is a fair sample.

Real runs of 600 cases, two conditions and two trials, with a scripted model, at a concurrency of
256. A success takes one step and a failure ten, so the pairs that end first are the easy ones. The
cap is worth 60 pairs. The bias is the analysed pairs' success rate, less that of all 600, as a mean
over seeds.

    python -m benchmarks.caps [--full]
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.figures import show
from tests.reports import lottery
from tests.reports.studies import entry
from tests.studies import run
from vrl_core import report
from vrl_core.runtime.store.reader import Run

CASES, AFFORDED = 600, 60


def play(folder, seed, **limits):
    """Return the baseline's success rate, and the dollars in all and in analysed pairs."""
    config = lottery.study(
        {"method": 0.8},
        count=CASES,
        steps=10,
        trials=2,
        mean=-0.6,
        seed=seed,
        limits={"concurrency": 256, **limits},
    )
    found = report(run(config, folder))
    with Run(folder) as stored:
        order = sorted(stored.pairs(), key=lambda pair: pair.position)
        prefix = {pair.id for pair in order[: found["settings"][0]["analysed"]]}
        analysed = sum(call.usage.cost_usd for call in stored.calls() if call.pair in prefix)
    return entry(found, "retry")["sr"], found["ledger"]["total"]["cost_usd"], analysed


def main(folder, seeds):
    truth, whole, _ = play(folder / "whole", 0)
    cap = whole * AFFORDED / CASES
    rates, shares = [], []
    for seed in range(seeds):
        rate, spent, analysed = play(folder / str(seed), seed, cost_usd=cap)
        rates.append(rate)
        shares.append(analysed / spent)
    show(f"money in analysed pairs, the least of {seeds} runs", 100 * min(shares), "%", at_least=70)
    show("  and their mean", 100 * fmean(shares), "%")
    show("success rate of all the cases", 100 * truth, "%")
    error = 100 * stdev(rates) / seeds**0.5
    show(
        f"bias of the analysed pairs' (standard error {error:.1f})",
        100 * (fmean(rates) - truth),
        "points",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), 200 if "--full" in sys.argv else 30)
