"""Works out the measures that describe conditions. Nothing here is a statistical test."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from vrl_core.inference.intervals import Floats, Ints, Mask
from vrl_core.inference.units import numbered
from vrl_core.tools.report.analysis.outcomes import Outcomes, Setting, share
from vrl_core.tools.report.results.measures import FamilyRates, FamilyResult, Overlap, Rates


def rates(strata: Sequence[Setting], label: str, pairs: Sequence[Mask]) -> Rates:
    """Return a condition's rates. Repeats are averaged in a case, and settings weigh equally."""
    tallies = [
        _tally(setting, setting.outcomes[label], mask, np.zeros(len(mask), np.intp))[0]
        for setting, mask in zip(strata, pairs, strict=True)
    ]
    if len(tallies) > 1:
        tallies = [tally / max(tally.sum(), 1) for tally in tallies]
    return _rates(np.sum(tallies, axis=0).tolist())


def _tally(setting: Setting, outcomes: Outcomes, pairs: Mask, groups: Ints) -> Floats:
    """Count, in each group, the cases that are first solved at trial 1, 2 ... T, and never."""
    width, count = outcomes.trials + 1, groups.max() + 1
    cells = (groups * width + outcomes.censored - 1)[pairs]
    tally = np.bincount(cells, setting.weights(pairs)[pairs], count * width)
    return tally.astype(float).reshape(count, width)


def _rates(tally: list[float]) -> Rates:
    """Turn one row of `_tally` into rates."""
    solved = list(accumulate(tally))
    cases = solved.pop()
    if not cases:
        return Rates()
    unsolved = list(accumulate(reversed(tally)))[::-1]
    return Rates(
        sr=solved[-1] / cases,
        rr=share(sum(reversed(tally[1:-1])), unsolved[1]),
        avg_trials=sum(unsolved) / cases,
        auc=sum(solved) / cases / len(solved),
        curve=[count / cases for count in solved],
        hazard=list(map(share, tally[:-1], unsolved)),
    )


def overlap(setting: Setting, labels: Sequence[str]) -> Overlap | None:
    """Count the recoveries of the conditions that share their first trial with `labels[0]`."""
    lead = setting.outcomes[labels[0]]
    sharing = {}
    for label in labels:
        outcomes = setting.outcomes[label]
        if outcomes.shares_start(lead) and outcomes.finished.any():
            sharing[label] = outcomes
    if len(sharing) < 2 or lead.trials < 2:
        return None
    failed = np.all([each.finished for each in sharing.values()], axis=0) & (lead.first != 1)
    recovered = np.array([each.solved[failed] for each in sharing.values()])
    solvers = recovered.sum(axis=0)
    return Overlap(
        failures=int(failed.sum()),
        union=int(np.count_nonzero(solvers)),
        recovered=dict(zip(sharing, recovered.sum(axis=1).tolist(), strict=True)),
        alone=dict(zip(sharing, recovered[:, solvers == 1].sum(axis=1).tolist(), strict=True)),
        by_exactly=np.bincount(solvers, minlength=len(sharing) + 1).tolist(),
    )


def by_family(
    setting: Setting, analysed: dict[str, Mask], baseline: str
) -> dict[str, FamilyResult]:
    """Return the rates of each condition in each family, on that condition's analysed pairs."""
    names = list(dict.fromkeys(setting.families))
    if not any(names):
        return {}
    family_of = numbered(setting.families)
    planned = np.bincount(family_of, setting.weights(np.ones(len(family_of), bool))).round()
    conditions: list[dict[str, FamilyRates]] = [{} for _ in names]
    for label, pairs in analysed.items():
        own = _tally(setting, setting.outcomes[label], pairs, family_of).tolist()
        base = _tally(setting, setting.outcomes[baseline], pairs, family_of).tolist()
        for family, found in enumerate(conditions):
            rival = Rates() if label == baseline else _rates(base[family])
            found[label] = _family_rates(own[family], rival)
    return {
        name: FamilyResult(int(planned[family]), conditions[family])
        for family, name in enumerate(names)
        if name
    }


def _family_rates(tally: list[float], rival: Rates) -> FamilyRates:
    own = _rates(tally)
    return FamilyRates(
        rates=own,
        analysed=round(sum(tally)),
        sr_diff=_minus(own.sr, rival.sr),
        auc_diff=_minus(own.auc, rival.auc),
        avg_trials_diff=_minus(own.avg_trials, rival.avg_trials),
    )


def _minus(own: float | None, other: float | None) -> float | None:
    if own is None or other is None:
        return None
    return round(own - other, 12) + 0.0  # Adding zero turns -0.0 into 0.0.
