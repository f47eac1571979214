"""Adds up what a run has used and what its pilot forecasts, in dollars, tokens and bytes."""

import attrs
import numpy as np

from vrl_core.inference.cost import Forecast
from vrl_core.inference.intervals import Floats
from vrl_core.runtime.evidence.history import SettingKey
from vrl_core.runtime.store import tallies
from vrl_core.runtime.store.reader import Tables
from vrl_core.tools.plan.detection import Detection
from vrl_core.tools.plan.growth import growth_of_memories
from vrl_core.tools.plan.results import Expected

GROWTH_MARGIN = 2
"""The high end allows for denser text, and for prompts that hold the memory more than once."""


@attrs.frozen
class _Training:
    """What a setting's training cases use, in all streams."""

    total: float
    to_come: float


class PilotUsage:
    """Its `amounts` are always an array with one number for each row of the run's calls."""

    def __init__(self, run: Tables, detection: Detection) -> None:
        self._run, self._pilots, self._extents = run, detection.pilots, detection.extents()
        self._repeats = detection.evidence.study.repeats
        self._calls = calls = tallies.calls(run)
        self._setting_of = tallies.settings(run)
        self._study = detection.evidence.study
        self._training_pairs = run.streams.training_pairs()
        self._tokens = (calls["input_tokens"] + calls["output_tokens"]).astype(float)
        self._growth = {
            setting: growth_of_memories(run, pilot, calls)
            for setting, pilot in self._pilots.items()
        }
        self._metered = not calls["unmetered"].any()
        self._priced = self._metered and bool((calls["priced"] == calls["calls"]).all())

    def expected(self, setting: SettingKey | None = None) -> Expected:
        """Return the forecast for one setting, or for the whole run."""
        if not self._metered:
            return Expected()
        usd = self._with_growth(self._calls["cost_usd"], setting)
        tokens = self._with_growth(self._tokens, setting)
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
        usd = self._calls["cost_usd"]
        per_case = sum(pilot.per_pair(self._calls, usd) for pilot in self._pilots.values())
        training = sum(self._of_training(usd, setting).total for setting in self._pilots)
        return cases * self._repeats * per_case + training

    def disk_bytes(self) -> int:
        """Return the size that the run's file will reach, if it grows in step with the calls."""
        calls = self._calls["calls"].astype(float)
        growth = self._total(calls, None).expected / calls.sum() if calls.any() else 1
        size, of_play = tallies.sizes(self._run)
        return round(size + of_play * (growth - 1))

    def _with_growth(self, amounts: Floats, setting: SettingKey | None) -> Forecast:
        """Add what growing memories will cost. The low end is that they stop growing."""
        settings = [setting] if setting else list(self._pilots)
        growing = [growth for each in settings for growth in self._growth[each]]
        more = sum(growth.factor * float(amounts[growth.rows].sum()) for growth in growing)
        return self._total(amounts, setting) + Forecast(more, 0.0, GROWTH_MARGIN * more)

    def _total(self, amounts: Floats, setting: SettingKey | None) -> Forecast:
        """Add what is forecast to what is spent, in one setting or, with None, in all."""
        settings = [setting] if setting else list(self._pilots)
        own = [setting in (None, self._setting_of[pair]) for pair in self._calls["pair"].tolist()]
        known = float(amounts[np.array(own, bool)].sum())
        known += sum(self._of_training(amounts, each).to_come for each in settings)
        total = Forecast(known, known, known)
        for each in settings:
            total += self._pilots[each].to_come(self._calls, amounts, self._extents)
        return total

    def _of_training(self, amounts: Floats, setting: SettingKey) -> _Training:
        """Forecast a setting's training by its first stream, which a pilot trains in full."""
        repeat_of = {
            pair.id: pair.repeat
            for pair in self._training_pairs
            if (pair.environment, pair.model) == setting
        }
        if not repeat_of:
            return _Training(0.0, 0.0)
        calls, conditions, (environment, _) = self._calls, self._study.conditions, setting
        repeats = np.array([repeat_of.get(pair, 0) for pair in calls["pair"].tolist()], np.intp)
        total = to_come = 0.0
        for label, condition in conditions.items():
            learner = condition.match or label  # A match spends what its memory's training did.
            if not conditions[learner].learns:
                continue
            arms = [learner, conditions[learner].first[environment]]
            own = np.isin(calls["arm"], arms) & ~calls["redone"] & (repeats > 0)
            all_streams = float(amounts[own & (repeats == 1)].sum()) * self._repeats
            total += all_streams
            if not condition.match:
                to_come += max(0.0, all_streams - float(amounts[own].sum()))
            elif not np.any(calls["arm"] == label):
                to_come += all_streams
        return _Training(total, to_come)
