"""Compares one condition with another, on the pairs that both finished."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from vrl_core.inference.claims import Claim
from vrl_core.inference.intervals import Inference, Sample, Verdict, exact_p, hull, verdict_of
from vrl_core.tools.report.analysis.design import Design
from vrl_core.tools.report.analysis.outcomes import Outcomes, Setting, grouped, pooled
from vrl_core.tools.report.results.comparisons import (
    Comparison,
    Counts,
    Difference,
    Missing,
    Terms,
)

Measure = Callable[[Setting, Outcomes, Outcomes], Sample]
"""Gives one value for each unit of a setting, from a condition's outcomes and its rival's."""

UNFINISHED_REASON = "the unfinished pairs could overturn it"
ONE_STREAM_REASON = "one stream gives no verdict on a method"
UNFAIR_REASON = "the pairs so far do not cover its settings and families evenly"


@attrs.frozen
class PlannedComparison:
    """Says that the condition `label` is to be compared with `other`, and in which settings."""

    label: str
    other: str
    strata: Sequence[Setting]
    """One setting or, across settings, one for each benchmark. They weigh equally."""
    terms: Terms
    inference: Inference
    seeds: Sequence[Setting] = ()
    """If the models are training seeds of one recipe, the settings that `strata` has pooled."""
    effect: float | None = None
    fair: bool = True
    """False if a run has played too little of some of its settings or families."""

    @classmethod
    def of(cls, claim: Claim, settings: Sequence[Setting], design: Design) -> "PlannedComparison":
        """Limit the settings to the comparison's prefix, and pool those of one benchmark."""
        terms, inference, prefix = design.terms(claim)
        labels = [claim.label, claim.other]
        settings = [setting.within(prefix, labels) for setting in settings]
        strata = settings
        if len(settings) > 1:
            groups = grouped(s.benchmark or s.environment for s in settings).values()
            strata = [pooled([settings[number] for number in group], labels) for group in groups]
        if any(settings[0].outcomes[label].learns for label in labels):
            strata = [attrs.evolve(each, over_streams=True) for each in strata]
        seeds = settings if claim.scope[0] == "seeds" else []
        fair = design.is_fair(claim, prefix)
        return cls(claim.label, claim.other, strata, terms, inference, seeds, design.effect, fair)

    def result(self) -> Comparison:
        sr = self._difference(_success)
        missing = self._missing()
        verdict, withheld_reason = self._verdict(sr, missing)
        shared = all(own.shares_start(other) for own, other in map(self._sides, self.strata))

        auc, avg_trials, recovery, timing = Difference(), Difference(), None, None
        own, other = self._sides(self.strata[0])
        if own.trials == other.trials:  # AUC and AvgT can be compared only under the same T.
            auc = self._difference(_area)
            avg_trials = _in_trials(auc, own.trials)
            timing = self._mean(_timing)
        if avg_trials.diff is not None and timing is not None:
            recovery = avg_trials.diff - timing

        return Comparison(
            sr=sr,
            verdict=verdict,
            verdict_withheld=withheld_reason is not None,
            withheld_reason=withheld_reason,
            terms=self.terms,
            counts=self._counts(),
            paired_sr=self._mean(_solved),
            missing=missing,
            first_trial_shared=shared,
            rr=self._difference(_recovery) if shared else Difference(),
            auc=auc,
            avg_trials=avg_trials,
            avg_trials_recovery=recovery,
            avg_trials_timing=timing,
        )

    def _verdict(self, sr: Difference, missing: Missing | None) -> tuple[Verdict, str | None]:
        """Return the verdict, and why it is withheld if it is."""
        for setting in self.strata:
            for side in self._sides(setting):
                if reason := side.fault or side.withheld:
                    return "unclear", reason
        if any(s.spread and s.spread.streams < 2 for s in self._samples(_success, self._streamed)):
            return "unclear", ONE_STREAM_REASON
        seen = verdict_of(sr.interval_adjusted, self.effect)
        if seen == "unclear":
            return seen, None
        if not self.fair:
            return "unclear", UNFAIR_REASON
        cases = [sr, missing.worst, missing.best] if missing else [sr]
        bounds = hull(*(case.interval_adjusted or [] for case in cases))
        verdict = verdict_of(bounds, self.effect)
        return verdict, UNFINISHED_REASON if verdict == "unclear" else None

    @property
    def _streamed(self) -> list[Setting]:
        return [setting for setting in self.strata if setting.over_streams]

    def _sides(self, setting: Setting) -> tuple[Outcomes, Outcomes]:
        return setting.outcomes[self.label], setting.outcomes[self.other]

    def _samples(self, measure: Measure, settings: Sequence[Setting]) -> list[Sample]:
        samples = [measure(setting, *self._sides(setting)) for setting in settings]
        return [sample for sample in samples if len(sample.values)]

    def _means(self, measure: Measure) -> list[float]:
        """Return the mean for each training seed or, if there are none, for each stratum."""
        return [s.values.mean() for s in self._samples(measure, self.seeds or self.strata)]

    def _mean(self, measure: Measure) -> float | None:
        if not (means := self._means(measure)):
            return None
        mean = fmean(means)
        return mean if round(mean, 12) else 0.0  # A rounding error must not give zero a sign.

    def _difference(self, measure: Measure) -> Difference:
        if not (samples := self._samples(measure, self.strata)):
            return Difference()
        intervals = self.inference.intervals(samples)
        if self.seeds:  # Seeds that happen to agree do not make the cases any more numerous.
            between = self.inference.student_intervals(np.array(self._means(measure)))
            intervals = list(map(hull, intervals, between))
        plain, adjusted = intervals
        return Difference(self._mean(measure), plain, adjusted)

    def _counts(self) -> Counts:
        samples = self._samples(_success, self.strata)
        cases = np.concatenate([_case_success(s, *self._sides(s)) for s in self.strata])
        testable = bool(samples)
        if self.seeds:
            unit = "seed"
            units = np.array(self._means(_success))
        elif self._streamed:
            unit = "stream"
            units = np.concatenate([_stream_success(s, *self._sides(s)) for s in self.strata])
        elif len({setting.units.unit for setting in self.strata}) == 1:
            unit = self.strata[0].units.unit
            units = np.concatenate([[], *(sample.values for sample in samples)])
        else:
            # Families cannot be added to cases, and a test on cases would ignore their families.
            unit, units, testable = "case", cases, False
        wins, losses = _signs(units)
        case_wins, case_losses = _signs(cases)
        repeated = any(setting.has_repeats for setting in self.strata)
        return Counts(
            wins=wins,
            losses=losses,
            p=exact_p(wins, losses) if testable else None,
            test="mcnemar" if unit == "case" and not repeated else "sign",
            unit=unit,
            units=len(units),
            analysed=len(cases),
            case_wins=case_wins,
            case_losses=case_losses,
        )

    def _missing(self) -> Missing | None:
        sides = map(self._sides, self.strata)
        gaps = (
            own.counted & other.counted & ~(own.finished & other.finished) for own, other in sides
        )
        if not (pairs := sum(int(each.sum()) for each in gaps)):
            return None
        worst, best = self._difference(_worst), self._difference(_best)
        return Missing(pairs, worst, best)


def _in_trials(auc: Difference, trials: int) -> Difference:
    """Convert a difference in AUC to the difference in AvgT, which is -T times as large."""
    if auc.diff is None or auc.interval is None or auc.interval_adjusted is None:
        return Difference()

    def convert(value: float) -> float:
        return 0.0 - value * trials  # Plain negation would turn zero into -0.0.

    return Difference(
        convert(auc.diff),
        [convert(end) for end in reversed(auc.interval)],
        [convert(end) for end in reversed(auc.interval_adjusted)],
    )


def _signs(differences: NDArray[Any]) -> tuple[int, int]:
    """Count the positive and the negative differences."""
    rounded = differences.round(12)
    return int((rounded > 0).sum()), int((rounded < 0).sum())


def _gain(own: Outcomes, other: Outcomes) -> NDArray[Any]:
    gain: NDArray[Any] = own.solved.astype(int) - other.solved
    return gain


def _case_success(setting: Setting, own: Outcomes, other: Outcomes) -> NDArray[Any]:
    return setting.units.by_case(_gain(own, other), own.finished & other.finished)[1]


def _stream_success(setting: Setting, own: Outcomes, other: Outcomes) -> NDArray[Any]:
    return setting.units.by_stream(_gain(own, other), own.finished & other.finished)


def _solved(setting: Setting, own: Outcomes, other: Outcomes) -> Sample:
    return setting.units.sample(own.solved, own.finished & other.finished)


def _success(setting: Setting, own: Outcomes, other: Outcomes) -> Sample:
    return setting.units.sample(_gain(own, other), own.finished & other.finished)


def _worst(setting: Setting, own: Outcomes, other: Outcomes) -> Sample:
    """Count an unfinished pair as a failure for the condition and a success for its rival."""
    return setting.units.sample(_gain(own, other) - ~other.finished, own.counted & other.counted)


def _best(setting: Setting, own: Outcomes, other: Outcomes) -> Sample:
    """Count an unfinished pair as a success for the condition and a failure for its rival."""
    return setting.units.sample(_gain(own, other) + ~own.finished, own.counted & other.counted)


def _area(setting: Setting, own: Outcomes, other: Outcomes) -> Sample:
    saved = (other.censored - own.censored) / own.trials
    return setting.units.sample(saved, own.finished & other.finished)


def _timing(setting: Setting, own: Outcomes, other: Outcomes) -> Sample:
    later = (own.censored - other.censored) * (own.solved & other.solved)
    return setting.units.sample(later, own.finished & other.finished)


def _recovery(setting: Setting, own: Outcomes, other: Outcomes) -> Sample:
    """Return values whose mean is the difference in RR.

    That is the difference in SR divided by the share of first-trial failures. The ratio is
    linearised (the delta method), so that each unit has a value and the usual intervals apply.
    """
    gains = _success(setting, own, other)
    failed = setting.units.sample(own.first != 1, own.finished & other.finished).values
    strata = None if gains.strata is None else gains.strata[failed > 0]
    gained, failed = gains.values[failed > 0], failed[failed > 0]
    if not len(failed):
        return Sample(failed)
    ratio, scale = gained.sum() / failed.sum(), failed.mean()
    values = ratio + (gained - ratio * failed) / scale
    return attrs.evolve(gains, values=values, pseudo=min(1.0, gains.pseudo / scale), strata=strata)
