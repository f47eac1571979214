"""Everything that outcomes alone can tell: in each setting, across settings and across seeds."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from vrl_core.inference.intervals import Inference
from vrl_core.tools.report.analysis.comparisons import Comparison
from vrl_core.tools.report.analysis.measures import by_family, measures, overlap
from vrl_core.tools.report.analysis.outcomes import Data, Mask, Setting, grouped, pooled

DIAGNOSTIC_BELOW = 30
"""With fewer cases than this, a comparison is labelled a diagnostic."""


def summarise(settings: Sequence[Setting], baseline: str, method: str, absent: str) -> Data:
    """`absent` is the reason given for an unfinished pair that has none on record."""
    across = _across(settings, baseline)
    groups = _groups(settings, baseline)
    # Planned comparisons count, finished or not, so that one arm's progress moves no other's.
    count = sum(len(s.arms) - 1 + len(_matched(s, baseline)) for s in settings)
    count += len(across) + sum(map(len, groups.values()))
    inference = Inference(method, count)
    found = [_setting(setting, baseline, inference, absent) for setting in settings]

    def equal(comparison: Comparison) -> bool:
        return comparison.label in equal_budget(comparison.seeds[0], baseline)

    return {
        "complete": not any(setting["unfinished"] for setting in found),
        "diagnostic": any(setting["diagnostic"] for setting in found),
        "baseline": baseline,
        "interval": method,
        "comparisons": count,
        "settings": found,
        "across_settings": {c.label: c.result(inference) | _overall(c, found) for c in across},
        "groups": [
            {
                "environment": environment,
                "group": group,
                "models": [seed.model for seed in comparisons[0].seeds],
                "conditions": {c.label: c.result(inference) for c in comparisons if equal(c)},
                "other_budgets": {
                    c.label: c.result(inference) for c in comparisons if not equal(c)
                },
            }
            for (environment, group), comparisons in groups.items()
        ],
    }


def equal_budget(setting: Setting, baseline: str) -> list[str]:
    """The baseline, and then the conditions that have its budget."""
    budget = setting.arms[baseline].budget
    alike = [label for label, arm in setting.arms.items() if arm.budget == budget]
    return sorted(alike, key=lambda label: label != baseline)


def analysed_pairs(setting: Setting, baseline: str) -> dict[str, Mask]:
    """For a condition, those that the baseline finished too; for that, those with any partner."""
    finished = setting.arms[baseline].finished
    pairs = {label: arm.finished & finished for label, arm in setting.arms.items()}
    partnered = np.any([pairs[label] for label in equal_budget(setting, baseline)[1:]], axis=0)
    return pairs | {baseline: partnered if partnered.any() else finished}


def _setting(setting: Setting, baseline: str, inference: Inference, absent: str) -> Data:
    equal, analysed = equal_budget(setting, baseline), analysed_pairs(setting, baseline)
    base = setting.arms[baseline]
    entries: dict[str, Data] = {}
    for label, arm in setting.arms.items():
        unfinished = np.flatnonzero(~arm.finished).tolist()
        comparison = Comparison(label, baseline, [setting])
        entries[label] = {
            **measures([setting], label, [analysed[label]]),
            "vs_baseline": None if label == baseline else comparison.result(inference),
            "trials": arm.trials,
            "analysed": setting.count_cases(analysed[label]),
            "unfinished": setting.count_cases(~arm.finished),
            "unfinished_cases": setting.names(unfinished),
            "unfinished_reasons": dict(Counter(arm.reasons.get(p, absent) for p in unfinished)),
            "first_trial_differs": setting.names(np.flatnonzero(arm.starts_unlike(base))),
        }
    for label, method in _matched(setting, baseline).items():
        result = Comparison(method, label, [setting]).result(inference)
        entries[label]["matched"] = {"condition": method, **result}
    whole = np.all([setting.arms[label].finished for label in equal], axis=0)
    left = ~np.all([arm.finished for arm in setting.arms.values()], axis=0)
    return {
        "environment": setting.environment,
        "model": setting.model,
        "trials": base.trials,
        "planned": len(setting.family_of),
        "analysed": setting.count_cases(whole),
        "unfinished": setting.count_cases(left),
        "repeats": int(np.bincount(setting.case_of).max()),
        "unit": setting.unit,
        "diagnostic": entries[baseline]["analysed"] < DIAGNOSTIC_BELOW
        or any(0 < entry["analysed"] < DIAGNOSTIC_BELOW for entry in entries.values()),
        "conditions": {label: entries.pop(label) for label in equal},
        "other_budgets": entries,
        "same_outcomes": _same_outcomes(setting, equal),
        "overlap": overlap(setting, equal),
        "families": by_family(setting, {label: analysed[label] for label in equal}, baseline),
    }


def _matched(setting: Setting, baseline: str) -> dict[str, str]:
    """The arms that spend as much as another condition, each with that condition."""
    equal = equal_budget(setting, baseline)
    return {
        label: arm.match
        for label, arm in setting.arms.items()
        if arm.match and arm.match in setting.arms and label not in equal
    }


def _same_outcomes(setting: Setting, labels: Sequence[str]) -> list[list[str]]:
    """Conditions that solved every pair at the same trial, though some pairs took several."""
    alike = defaultdict(list)
    for label in labels:
        arm = setting.arms[label]
        if (arm.solved & (arm.first > 1)).any():
            alike[arm.censored.tobytes()].append(label)
    return [group for group in alike.values() if len(group) > 1]


def _rivals(settings: Sequence[Setting], baseline: str) -> dict[str, list[Setting]]:
    """The conditions that have the baseline's budget, each with the settings where it does."""
    found = defaultdict(list)
    for setting in settings:
        for label in equal_budget(setting, baseline)[1:]:
            found[label].append(setting)
    return found


def _across(settings: Sequence[Setting], baseline: str) -> list[Comparison]:
    if any(setting.group for setting in settings):  # pooling would ignore how seeds vary
        return []
    stratum, comparisons = _strata(settings), []
    for label, where in _rivals(settings, baseline).items():
        if len(where) > 1:
            groups = grouped(stratum[setting.environment] for setting in where).values()
            strata = [pooled([where[n] for n in group], [label, baseline]) for group in groups]
            comparisons.append(Comparison(label, baseline, strata))
    return comparisons


def _strata(settings: Sequence[Setting]) -> dict[str | None, str | None]:
    """For each environment, the first that it shares cases with, as the copies of a sweep do."""
    found: dict[str | None, str | None] = {}
    owners: dict[tuple[str | None, str], str | None] = {}
    for setting in settings:
        cases = [(setting.benchmark or setting.environment, case) for case in setting.cases]
        earlier = next((owners[case] for case in cases if case in owners), setting.environment)
        owners |= dict.fromkeys(cases, found.setdefault(setting.environment, earlier))
    return found


def _overall(comparison: Comparison, settings: Sequence[Data]) -> Data:
    label, strata = comparison.label, comparison.strata
    pairs = [s.arms[label].finished & s.arms[comparison.other].finished for s in strata]
    results = [s["conditions"][label]["vs_baseline"] for s in settings if label in s["conditions"]]
    return {
        "measures": measures(strata, label, pairs),
        "baseline_measures": measures(strata, comparison.other, pairs),
        "settings": len(results),
        "ahead_in": sum((result["sr_diff"] or 0) > 0 for result in results),
        "helps_in": sum(result["verdict"] == "helps" for result in results),
        "hurts_in": sum(result["verdict"] == "hurts" for result in results),
    }


def _groups(
    settings: Sequence[Setting], baseline: str
) -> dict[tuple[str | None, str], list[Comparison]]:
    groups = defaultdict(list)
    for setting in settings:
        if setting.group:
            groups[setting.environment, setting.group].append(setting)
    return {
        key: [
            Comparison(label, baseline, [pooled(seeds, [label, baseline])], seeds)
            for label in seeds[0].arms
            if label != baseline
        ]
        for key, seeds in groups.items()
        if len(seeds[0].arms) > 1
    }
