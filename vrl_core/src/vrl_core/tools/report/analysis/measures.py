"""The measures that describe conditions, with no inference."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from vrl_core.inference.intervals import Floats
from vrl_core.tools.report.analysis.outcomes import Arm, Data, Ints, Mask, Setting, numbered, share


def measures(strata: Sequence[Setting], label: str, pairs: Sequence[Mask]) -> Data:
    """Shares of cases, with each case's repeats averaged. Several settings weigh equally."""
    tallies = [
        _tally(setting, setting.arms[label], mask, np.zeros(len(mask), np.intp))[0]
        for setting, mask in zip(strata, pairs, strict=True)
    ]
    if len(tallies) > 1:
        tallies = [tally / max(tally.sum(), 1) for tally in tallies]
    return _measures(np.sum(tallies, axis=0).tolist())


def _tally(setting: Setting, arm: Arm, pairs: Mask, groups: Ints) -> Floats:
    """In each group, how many cases are first solved at trial 1, 2 ... T, and never."""
    width, count = arm.trials + 1, groups.max() + 1
    cells = (groups * width + arm.censored - 1)[pairs]
    tally = np.bincount(cells, setting.weights(pairs)[pairs], count * width)
    return tally.astype(float).reshape(count, width)


def _measures(tally: list[float]) -> Data:
    solved = list(accumulate(tally))
    if not (cases := solved.pop()):
        return dict.fromkeys(["sr", "rr", "avg_trials", "auc"]) | {"curve": [], "hazard": []}
    unsolved = list(accumulate(reversed(tally)))[::-1]
    return {
        "sr": solved[-1] / cases,
        "rr": share(sum(reversed(tally[1:-1])), unsolved[1]),
        "avg_trials": sum(unsolved) / cases,
        "auc": sum(solved) / cases / len(solved),
        "curve": [count / cases for count in solved],
        "hazard": list(map(share, tally[:-1], unsolved)),
    }


def overlap(setting: Setting, labels: Sequence[str]) -> Data | None:
    """Who recovers the first-trial failures, among the conditions that start as the first does."""
    lead = setting.arms[labels[0]]
    arms = {label: setting.arms[label] for label in labels}
    arms = {label: a for label, a in arms.items() if a.shares_start(lead) and a.finished.any()}
    if len(arms) < 2 or lead.trials < 2:
        return None
    failed = np.all([arm.finished for arm in arms.values()], axis=0) & (lead.first != 1)
    recovered = np.array([arm.solved[failed] for arm in arms.values()])
    by = recovered.sum(axis=0)
    return {
        "failures": int(failed.sum()),
        "union": int(np.count_nonzero(by)),
        "recovered": dict(zip(arms, recovered.sum(axis=1).tolist(), strict=True)),
        "alone": dict(zip(arms, recovered[:, by == 1].sum(axis=1).tolist(), strict=True)),
        "by_exactly": np.bincount(by, minlength=len(arms) + 1).tolist(),
    }


def by_family(setting: Setting, analysed: dict[str, Mask], baseline: str) -> Data:
    """Each family's measures under each condition, and paired differences from the baseline."""
    names = list(dict.fromkeys(setting.families))
    if not any(names):
        return {}
    family = numbered(setting.families)
    planned = np.bincount(family, setting.weights(np.ones(len(family), bool))).round()
    found: list[Data] = [{"planned": int(cases), "conditions": {}} for cases in planned]
    for label, pairs in analysed.items():
        sides = [
            _tally(setting, setting.arms[c], pairs, family).tolist() for c in (label, baseline)
        ]
        for entry, tally, partner in zip(found, *sides, strict=True):
            own, other = _measures(tally), _measures(partner)
            entry["conditions"][label] = own | {"analysed": round(sum(tally))}
            for key in ("sr", "auc", "avg_trials"):
                paired = label != baseline and own[key] is not None
                difference = round(own[key] - other[key], 12) + 0.0 if paired else None
                entry["conditions"][label][f"{key}_diff"] = difference
    return {name: entry for name, entry in zip(names, found, strict=True) if name}
