"""The measures that describe conditions, with no inference."""

from collections.abc import Sequence

import numpy as np

from vrl_core.analysis.outcomes import Arm, Data, Mask, Setting, numbered, share


def measures(setting: Setting, arm: Arm, pairs: Mask) -> Data:
    """Shares of cases, with each case's repeats averaged."""
    if not pairs.any():
        return dict.fromkeys(["sr", "rr", "avg_trials", "auc"]) | {"curve": [], "hazard": []}
    cases = setting.count_cases(pairs)
    at = np.bincount(arm.censored, setting.weights(pairs), minlength=arm.trials + 2)[1:]
    unsolved = np.cumsum(at[::-1])[::-1]
    curve = np.minimum(np.cumsum(at[:-1]) / cases, 1.0)
    return {
        "sr": float(curve[-1]),
        "rr": share(at[1:-1].sum(), at[1:].sum()),
        "avg_trials": float(at @ np.arange(1, arm.trials + 2) / cases),
        "auc": float(curve.mean()),
        "curve": curve.tolist(),
        "hazard": [share(at[t], unsolved[t]) for t in range(arm.trials)],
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
    """Each family's success under each condition, and its paired difference from the baseline."""
    names = list(dict.fromkeys(setting.families))
    if not any(names):
        return {}
    family, base = numbered(setting.families), setting.arms[baseline]
    planned = np.bincount(family, setting.weights(np.ones(len(family), bool))).round()
    found: list[Data] = [{"planned": int(cases), "conditions": {}} for cases in planned]
    for label, pairs in analysed.items():
        weights, solved = setting.weights(pairs), setting.arms[label].solved
        sums = [np.bincount(family, weights * x).tolist() for x in (1, solved, base.solved)]
        for entry, cases, own, others in zip(found, *sums, strict=True):
            entry["conditions"][label] = {
                "analysed": round(cases),
                "sr": share(own, cases),
                "sr_diff": None if label == baseline else share(own - others, cases),
            }
    return {name: entry for name, entry in zip(names, found, strict=True) if name}
