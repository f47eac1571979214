"""Adds up what a run has used and what its pilot forecasts, in dollars, tokens and bytes."""

from collections.abc import Sequence

import numpy as np

from vrl_core.inference.cost import Forecast
from vrl_core.inference.intervals import Floats
from vrl_core.runtime.evidence.history import SettingKey
from vrl_core.runtime.store import tallies
from vrl_core.runtime.store.reader import Tables
from vrl_core.tools.plan.detection import Detection
from vrl_core.tools.plan.results import Expected


class PilotUsage:
    def __init__(self, run: Tables, detection: Detection) -> None:
        self._run, self._pilots, self._extents = run, detection.pilots, detection.extents()
        self._repeats = detection.evidence.study.repeats
        self._calls = calls = tallies.calls(run)
        self._setting_of = tallies.settings(run)
        self._study = detection.evidence.study
        self._training = {pair.id: pair for pair in run.streams.training_pairs()}
        self._tokens = (calls["input_tokens"] + calls["output_tokens"]).astype(float)
        self._metered = not calls["unmetered"].any()
        self._priced = self._metered and bool((calls["priced"] == calls["calls"]).all())

    def expected(self, setting: SettingKey | None = None) -> Expected:
        """Return the forecast for one setting, or for the whole run."""
        if not self._metered:
            return Expected()
        usd, tokens = (
            self._total(each, setting) for each in (self._calls["cost_usd"], self._tokens)
        )
        return Expected(
            expected_cost_usd=usd.expected if self._priced else None,
            expected_cost_interval=[usd.low, usd.high] if self._priced else None,
            expected_tokens=round(tokens.expected),
            expected_tokens_interval=[round(tokens.low), round(tokens.high)],
        )

    def cost_of(self, cases: int) -> float | None:
        """Return what the study would cost with this many cases in each environment."""
        if not self._priced:
            return None
        pairs = (
            pilot.per_pair(self._calls, self._calls["cost_usd"]) for pilot in self._pilots.values()
        )
        training = (self._of_training(self._calls["cost_usd"], each) for each in self._pilots)
        return cases * self._repeats * sum(pairs) + sum(whole for whole, _ in training)

    def disk_bytes(self) -> int:
        """Return the size that the run's file will reach, if it grows in step with the calls."""
        calls = self._calls["calls"].astype(float)
        growth = self._total(calls, None).expected / calls.sum() if calls.any() else 1
        size, of_play = tallies.sizes(self._run)
        return round(size + of_play * (growth - 1))

    def _total(self, amounts: Floats, setting: SettingKey | None) -> Forecast:
        settings: Sequence[SettingKey] = [setting] if setting else list(self._pilots)
        own = [setting in (None, self._setting_of[pair]) for pair in self._calls["pair"].tolist()]
        spent = float(amounts[np.array(own, bool)].sum())
        to_come = (self._pilots[s].to_come(self._calls, amounts, self._extents) for s in settings)
        spent += sum(left for _, left in (self._of_training(amounts, s) for s in settings))
        return sum(to_come, Forecast(spent, spent, spent))

    def _of_training(self, amounts: Floats, setting: SettingKey) -> tuple[float, float]:
        """Return what a setting's training takes in all, and what is left, by its first stream."""
        pairs = {
            k: p.repeat for k, p in self._training.items() if (p.environment, p.model) == setting
        }
        repeats = np.array([pairs.get(pair, 0) for pair in self._calls["pair"].tolist()], np.intp)
        whole = left = 0.0
        for label, condition in self._study.conditions.items() if pairs else ():
            learner = self._study.conditions[condition.match or label]
            if learner.learns:
                arms = [condition.match or label, learner.first[setting[0]]]
                own = np.isin(self._calls["arm"], arms) & ~self._calls["redone"] & (repeats > 0)
                all_streams = float(amounts[own & (repeats == 1)].sum()) * self._repeats
                whole += all_streams
                if not condition.match:
                    left += max(0.0, all_streams - float(amounts[own].sum()))
                elif not np.any(self._calls["arm"] == label):
                    left += all_streams
        return whole, left
