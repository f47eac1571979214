"""One condition against another, on the pairs that both finished."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from vrl_core.inference.intervals import Inference, Interval, Sample, exact_p, hull
from vrl_core.tools.report.analysis.outcomes import Arm, Data, Setting

Measure = Callable[[Setting, Arm, Arm], Sample]


@attrs.frozen
class Comparison:
    label: str
    other: str
    strata: Sequence[Setting]
    """One setting or, across settings, one for each benchmark. They weigh equally."""
    seeds: Sequence[Setting] = ()
    """Where models are training seeds of one recipe, their settings, which `strata` pools."""

    def result(self, inference: Inference) -> Data:
        sr = self._difference("sr", _success, inference)
        missing = self._missing(inference)
        seen = _verdict(sr["sr_interval_adjusted"])
        stands = not missing or all(
            _verdict(missing[f"{end}_interval_adjusted"]) == seen for end in ("worst", "best")
        )
        sides = [self._sides(setting) for setting in self.strata]
        shared = all(arm.shares_start(other) for arm, other in sides)
        return {
            **sr,
            "verdict": seen if stands else "unclear",
            "verdict_withheld": seen != "unclear" and not stands,
            **self._counts(),
            "paired_sr": self._mean(_solved),
            "missing": missing,
            "first_trial_shared": shared,
            **self._difference("rr", _recovery if shared else None, inference),
            **self._speed(inference),
        }

    def _sides(self, setting: Setting) -> tuple[Arm, Arm]:
        return setting.arms[self.label], setting.arms[self.other]

    def _samples(self, measure: Measure | None, settings: Sequence[Setting]) -> list[Sample]:
        samples = [measure(s, *self._sides(s)) for s in settings] if measure else []
        return [sample for sample in samples if len(sample.values)]

    def _means(self, measure: Measure | None) -> list[float]:
        return [s.values.mean() for s in self._samples(measure, self.seeds or self.strata)]

    def _mean(self, measure: Measure | None) -> float | None:
        if not (means := self._means(measure)):
            return None
        return fmean(means) if round(fmean(means), 12) else 0.0

    def _difference(self, name: str, measure: Measure | None, inference: Inference) -> Data:
        keys = [f"{name}_diff", f"{name}_interval", f"{name}_interval_adjusted"]
        if not (samples := self._samples(measure, self.strata)):
            return dict.fromkeys(keys)
        intervals = inference.intervals(samples)
        if self.seeds:  # seeds that happen to agree do not make the cases any more numerous
            between = inference.student_intervals(np.array(self._means(measure)))
            intervals = list(map(hull, intervals, between))
        return dict(zip(keys, [self._mean(measure), *intervals], strict=True))

    def _counts(self) -> Data:
        samples = self._samples(_success, self.strata)
        units = np.concatenate([[], *(sample.values for sample in samples)])
        wins, losses = _signs(np.array(self._means(_success)) if self.seeds else units)
        cases = np.concatenate([_case_success(s, *self._sides(s)) for s in self.strata])
        unit = "seed" if self.seeds else " or ".join(sorted({s.unit for s in self.strata}))
        binary = unit == "case" and all(len(s.family_of) == len(s.cases) for s in self.strata)
        return {
            "wins": wins,
            "losses": losses,
            "p": exact_p(wins, losses) if samples else None,
            "test": "mcnemar" if binary else "sign",
            "unit": unit,
            "units": len(self._means(_success) if self.seeds else units),
            "analysed": len(cases),
            **dict(zip(["case_wins", "case_losses"], _signs(cases), strict=True)),
        }

    def _missing(self, inference: Inference) -> Data | None:
        """The difference if every unfinished pair went against the condition, and if for it."""
        sides = map(self._sides, self.strata)
        if not (pairs := sum(int((~(a.finished & b.finished)).sum()) for a, b in sides)):
            return None
        return {
            "pairs": pairs,
            **self._difference("worst", _worst, inference),
            **self._difference("best", _best, inference),
        }

    def _speed(self, inference: Inference) -> Data:
        """AUC, and AvgT, which is the same thing in trials. Both need one T on both sides."""
        arm, other = self._sides(self.strata[0])
        alike = arm.trials == other.trials
        auc = self._difference("auc", _area if alike else None, inference)

        def in_trials(value: Any) -> Any:
            if isinstance(value, list):
                return [in_trials(end) for end in reversed(value)]
            return None if value is None else 0.0 - value * arm.trials

        average = {key.replace("auc", "avg_trials"): in_trials(x) for key, x in auc.items()}
        timing = self._mean(_timing if alike else None)
        recovery = None if timing is None else average["avg_trials_diff"] - timing
        return {**auc, **average, "avg_trials_recovery": recovery, "avg_trials_timing": timing}


def _verdict(interval: Interval | None) -> str:
    low, high = interval or (0, 0)
    return "helps" if low > 0 else "hurts" if high < 0 else "unclear"


def _signs(differences: NDArray[Any]) -> tuple[int, int]:
    rounded = differences.round(12)
    return int((rounded > 0).sum()), int((rounded < 0).sum())


def _gain(arm: Arm, other: Arm) -> NDArray[Any]:
    gain: NDArray[Any] = arm.solved.astype(int) - other.solved
    return gain


def _case_success(setting: Setting, arm: Arm, other: Arm) -> NDArray[Any]:
    return setting.by_case(_gain(arm, other), arm.finished & other.finished)[1]


def _solved(setting: Setting, arm: Arm, other: Arm) -> Sample:
    return setting.sample(arm.solved, arm.finished & other.finished)


def _success(setting: Setting, arm: Arm, other: Arm) -> Sample:
    return setting.sample(_gain(arm, other), arm.finished & other.finished)


def _worst(setting: Setting, arm: Arm, other: Arm) -> Sample:
    return setting.sample(_gain(arm, other) - ~other.finished, np.ones(len(arm.first), bool))


def _best(setting: Setting, arm: Arm, other: Arm) -> Sample:
    return setting.sample(_gain(arm, other) + ~arm.finished, np.ones(len(arm.first), bool))


def _area(setting: Setting, arm: Arm, other: Arm) -> Sample:
    saved = (other.censored - arm.censored) / arm.trials
    return setting.sample(saved, arm.finished & other.finished)


def _timing(setting: Setting, arm: Arm, other: Arm) -> Sample:
    later = (arm.censored - other.censored) * (arm.solved & other.solved)
    return setting.sample(later, arm.finished & other.finished)


def _recovery(setting: Setting, arm: Arm, other: Arm) -> Sample:
    """RR's difference is SR's over the share of failures. The ratio is linearised unit by unit."""
    gains = _success(setting, arm, other)
    failed = setting.sample(arm.first != 1, arm.finished & other.finished).values
    gained, failed = gains.values[failed > 0], failed[failed > 0]
    if not len(failed):
        return Sample(failed)
    ratio, scale = gained.sum() / failed.sum(), failed.mean()
    values = ratio + (gained - ratio * failed) / scale
    return Sample(values, min(1.0, gains.pseudo / scale), gains.student)
