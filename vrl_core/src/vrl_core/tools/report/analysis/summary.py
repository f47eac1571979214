"""Works out all that outcomes alone can tell, in each setting and across settings and seeds."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import attrs
import numpy as np

from vrl_core.inference.claims import ACROSS, Claim, Recipe
from vrl_core.inference.intervals import Mask
from vrl_core.tools.report.analysis.comparisons import PlannedComparison
from vrl_core.tools.report.analysis.design import Design
from vrl_core.tools.report.analysis.measures import by_family, overlap, rates
from vrl_core.tools.report.analysis.outcomes import Outcomes, Setting, grouped
from vrl_core.tools.report.results.comparisons import (
    AcrossSettings,
    Comparison,
    MatchedComparison,
    SeedGroup,
)
from vrl_core.tools.report.results.study import ConditionResult, Results, SettingResult

DIAGNOSTIC_BELOW = 30
"""With fewer cases than this, a comparison is labelled a diagnostic."""


def summarise(
    name: str, settings: Sequence[Setting], design: Design, default_reason: str
) -> Results:
    """`default_reason` is given for an unfinished pair that has no reason on record."""
    results = [_setting(setting, design, default_reason) for setting in settings]
    across = {
        label: _across_result(Claim(label, design.baseline, ACROSS), where, design, results)
        for label, where in _rivals(settings, design.baseline).items()
        if Claim(label, design.baseline, ACROSS) in design.claims.every
    }
    pooled_cases = min((each.comparison.counts.analysed for each in across.values()), default=0)
    if design.effect and pooled_cases >= DIAGNOSTIC_BELOW:
        # A stopping rule decides on all the settings together, often while each is still small.
        results = [attrs.evolve(each, diagnostic=False) for each in results]
    seeds = grouped(setting.recipe for setting in settings)
    return Results(
        name=name,
        complete=not any(result.unfinished for result in results),
        diagnostic=any(result.diagnostic for result in results),
        baseline=design.baseline,
        interval=design.method,
        comparisons=design.groups.primary_count + design.groups.secondary_count,
        primary=list(design.claims.labels),
        primary_comparisons=design.groups.primary_count,
        effect=design.effect,
        settings=results,
        across_settings=across,
        groups=[
            _group_result(recipe, [settings[number] for number in numbers], design)
            for recipe, numbers in seeds.items()
            if recipe and design.claims.widest
        ],
    )


def equal_budget(setting: Setting, baseline: str) -> list[str]:
    """Return the baseline, and then the conditions that have its budget."""
    budget = setting.outcomes[baseline].budget
    alike = [label for label, own in setting.outcomes.items() if own.budget == budget]
    return sorted(alike, key=lambda label: label != baseline)


def analysed_pairs(setting: Setting, baseline: str) -> dict[str, Mask]:
    """Return the pairs that each condition is reported on.

    A condition is reported on the pairs that both it and the baseline finished. The baseline is
    reported on those that it shares with any condition of equal budget, or else on all of its own.
    """
    finished = setting.outcomes[baseline].finished
    pairs = {label: own.finished & finished for label, own in setting.outcomes.items()}
    partnered = np.any([pairs[label] for label in equal_budget(setting, baseline)[1:]], axis=0)
    return pairs | {baseline: partnered if partnered.any() else finished}


def _setting(setting: Setting, design: Design, default_reason: str) -> SettingResult:
    baseline = design.baseline
    equal, analysed = equal_budget(setting, baseline), analysed_pairs(setting, baseline)
    base, methods = setting.outcomes[baseline], _matched(setting, baseline)

    def compare(label: str, other: str) -> Comparison:
        claim = Claim.in_setting(label, other, setting.environment, setting.model)
        return PlannedComparison.of(claim, [setting], design).result()

    def condition(label: str, outcomes: Outcomes) -> ConditionResult:
        vs_baseline = matched = None
        if label != baseline:
            vs_baseline = compare(label, baseline)
        if method := methods.get(label):
            matched = MatchedComparison(method, compare(method, label))
        unfinished = np.flatnonzero(outcomes.owed).tolist()
        reasons = Counter(outcomes.reasons.get(pair, default_reason) for pair in unfinished)
        return ConditionResult(
            rates=rates([setting], label, [analysed[label]]),
            vs_baseline=vs_baseline,
            trials=outcomes.trials,
            analysed=setting.count_cases(analysed[label]),
            unfinished=setting.count_cases(outcomes.owed),
            unfinished_cases=setting.names(unfinished),
            unfinished_reasons=dict(reasons),
            first_trial_differs=setting.names(np.flatnonzero(outcomes.starts_unlike(base))),
            fault=outcomes.fault,
            matched=matched,
        )

    results = {label: condition(label, outcomes) for label, outcomes in setting.outcomes.items()}
    finished_by_equals = np.all([setting.outcomes[label].finished for label in equal], axis=0)
    owed_by_any = np.any([each.owed for each in setting.outcomes.values()], axis=0)
    any_too_small = any(0 < result.analysed < DIAGNOSTIC_BELOW for result in results.values())
    return SettingResult(
        environment=setting.environment,
        model=setting.model,
        trials=base.trials,
        planned=len(setting.family_of),
        analysed=setting.count_cases(finished_by_equals),
        unfinished=setting.count_cases(owed_by_any),
        repeats=int(np.bincount(setting.case_of).max()),
        unit=setting.units.unit,
        diagnostic=any_too_small or results[baseline].analysed == 0,
        conditions={label: results[label] for label in equal},
        other_budgets={label: each for label, each in results.items() if label not in equal},
        same_outcomes=_same_outcomes(setting, equal),
        overlap=overlap(setting, equal),
        families=by_family(setting, {label: analysed[label] for label in equal}, baseline),
    )


def _matched(setting: Setting, baseline: str) -> dict[str, str]:
    """Map each condition that matches a method's spend to the label of that method."""
    equal = equal_budget(setting, baseline)
    return {
        label: own.match
        for label, own in setting.outcomes.items()
        if own.match and own.match in setting.outcomes and label not in equal
    }


def _same_outcomes(setting: Setting, labels: Sequence[str]) -> list[list[str]]:
    """Group the conditions that solved every pair at the same trial, if any needed a retry."""
    alike = defaultdict(list)
    for label in labels:
        own = setting.outcomes[label]
        if (own.solved & (own.first > 1)).any():
            alike[own.censored.tobytes()].append(label)
    return [group for group in alike.values() if len(group) > 1]


def _rivals(settings: Sequence[Setting], baseline: str) -> dict[str, list[Setting]]:
    """Map each condition to the settings in which it has the baseline's budget."""
    found = defaultdict(list)
    for setting in settings:
        for label in equal_budget(setting, baseline)[1:]:
            found[label].append(setting)
    return found


def _across_result(
    claim: Claim, where: Sequence[Setting], design: Design, settings: Sequence[SettingResult]
) -> AcrossSettings:
    planned = PlannedComparison.of(claim, where, design)
    label, baseline, strata = planned.label, planned.other, planned.strata
    pairs = [s.outcomes[label].finished & s.outcomes[baseline].finished for s in strata]
    conditions = [setting.conditions[label] for setting in settings if label in setting.conditions]
    comparisons = [condition.vs_baseline for condition in conditions if condition.vs_baseline]
    return AcrossSettings(
        comparison=planned.result(),
        measures=rates(strata, label, pairs),
        baseline_measures=rates(strata, baseline, pairs),
        settings=len(comparisons),
        ahead_in=sum((each.sr.diff or 0) > 0 for each in comparisons),
        helps_in=sum(each.verdict == "helps" for each in comparisons),
        hurts_in=sum(each.verdict == "hurts" for each in comparisons),
    )


def _group_result(recipe: Recipe, seeds: Sequence[Setting], design: Design) -> SeedGroup:
    equal = equal_budget(seeds[0], design.baseline)
    claims = [Claim.over_seeds(k, design.baseline, recipe) for k in design.claims.widest]
    results = {each.label: PlannedComparison.of(each, seeds, design).result() for each in claims}
    return SeedGroup(
        environment=recipe.environment,
        group=recipe.group,
        models=[seed.model for seed in seeds],
        environments=None if recipe.environment else [seed.environment for seed in seeds],
        conditions={label: each for label, each in results.items() if label in equal},
        other_budgets={label: each for label, each in results.items() if label not in equal},
    )
