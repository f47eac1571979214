"""Takes every comparison out of the report on a pilot, so that a pilot is not a look."""

from collections.abc import Mapping

import attrs

from vrl_core.tools.report.results.details import ConditionDetails
from vrl_core.tools.report.results.measures import Rates
from vrl_core.tools.report.results.study import ConditionResult, Results, SettingResult


def without_comparisons(results: Results) -> Results:
    """Keep what the conditions cost and what went wrong, and nothing on how they scored."""
    settings = list(map(_setting, results.settings))
    return attrs.evolve(
        results, complete=False, diagnostic=False, settings=settings, across_settings={}, groups=[]
    )


def _setting(setting: SettingResult) -> SettingResult:
    return attrs.evolve(
        setting,
        diagnostic=False,
        conditions=_conditions(setting.conditions),
        other_budgets=_conditions(setting.other_budgets),
        same_outcomes=[],
        overlap=None,
        families={},
        run=setting.run and attrs.evolve(setting.run, sweeps=[]),
    )


def _conditions(conditions: Mapping[str, ConditionResult]) -> dict[str, ConditionResult]:
    return {
        label: attrs.evolve(
            each,
            rates=Rates(),
            vs_baseline=None,
            matched=None,
            first_trial_differs=[],
            run=_details(each.run) if each.run else None,
        )
        for label, each in conditions.items()
    }


def _details(details: ConditionDetails) -> ConditionDetails:
    learning = details.learning
    return attrs.evolve(
        details,
        scores={},
        novelty=attrs.evolve(details.novelty, bins=[]),
        verifier=None,
        learning=attrs.evolve(learning, streams=[], curve=[]) if learning else None,
    )
