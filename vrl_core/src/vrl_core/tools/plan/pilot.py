"""Forecasts what a study will use, from the pairs that its run has played so far."""

import math
from collections.abc import Mapping

import attrs
import numpy as np

from vrl_core.inference.cost import Forecast, forecast
from vrl_core.inference.intervals import Floats, Ints
from vrl_core.inference.prefix import reach
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.runtime.evidence.history import SettingKey
from vrl_core.runtime.store.tallies import Rows

FEWEST_PAIRS = 5
"""With fewer pairs in a setting, there is no forecast."""


@attrs.frozen
class Extent:
    """How many pairs of the order a condition will play: probably, at least, and at most."""

    expected: int
    low: int
    high: int


@attrs.frozen
class Pilot:
    """The pairs of one setting that every condition has finished, as a fair sample of it."""

    evidence: Evidence
    setting: SettingKey
    planned: Ints
    """The positions in the order of all the setting's pairs."""
    played: Ints
    """The positions of those that make up the sample."""
    uneven: bool = False
    """Pairs were played, but of other families than the study now has, so `played` is empty."""

    @classmethod
    def of(cls, evidence: Evidence, setting: SettingKey, stored: Mapping[int, int]) -> "Pilot":
        """Take the longest prefix that has been played, in the order in which it was played.

        `stored` has the position of each pair in the run, which a new `limit` may have changed
        since.
        """
        planned = np.flatnonzero(evidence.in_settings([setting]))
        as_stored = [stored.get(evidence.pairs[n].id, math.inf) for n in planned.tolist()]
        order = planned[np.argsort(as_stored, kind="stable")]
        columns = [
            column
            for label, column in evidence.columns.items()
            if not evidence.study.matches_a_memory(label)
        ]
        finished = np.all([each.finished[order] for each in columns], axis=0)
        tried = np.all([each.tried[order] for each in columns], axis=0)
        end = reach(finished, tried)
        sample = np.isin(np.arange(len(evidence.pairs)), order[:end])
        if end and not evidence.is_fair([setting], sample):
            return cls(evidence, setting, planned, order[:0], uneven=True)
        return cls(evidence, setting, planned, order[:end][finished[:end]])

    @property
    def can_forecast(self) -> bool:
        return len(self.played) >= min(FEWEST_PAIRS, len(self.planned))

    def differing(self) -> tuple[int, int]:
        """Return the number of pairs, and on how many a method typically differs from the baseline.

        Which side won is not read, so this does not count as a look at the comparison.
        """
        solved = {label: each.solved[self.played] for label, each in self.evidence.columns.items()}
        base = solved[self.evidence.study.baseline]
        counts = [
            np.sum(solved[label] != base)
            for label in self.evidence.claims.labels
            if not self.evidence.study.matches_a_memory(label)
        ]
        return len(self.played), round(float(np.mean(counts or [0])))

    def per_pair(self, calls: Rows, amounts: Floats) -> float:
        """Return the mean of `amounts`, which has one number for each row of `calls`."""
        total = sum(each.sum() for each in self._by_arm(calls, amounts).values())
        return float(total) / len(self.played)

    def to_come(self, calls: Rows, amounts: Floats, extents: Mapping[str, Extent]) -> Forecast:
        """Forecast the sum of `amounts` over what this setting has yet to play."""
        by_arm = self._by_arm(calls, amounts)
        expected = self._until(by_arm, {label: each.expected for label, each in extents.items()})
        least = self._until(by_arm, {label: each.low for label, each in extents.items()})
        most = self._until(by_arm, {label: each.high for label, each in extents.items()})
        return Forecast(expected.expected, least.low, most.high)

    def _until(self, by_arm: Mapping[str, Floats], ends: Mapping[str, int]) -> Forecast:
        """Forecast what is left if each condition plays up to its position in `ends`."""
        left = {arm: self._pairs_left(arm, ends) for arm in by_arm}
        pairs = max(left.values())
        if not pairs:
            return Forecast()
        # An arm that stops early counts for only a share of each remaining pair.
        costs = np.sum([by_arm[arm].sum(axis=1) * left[arm] / pairs for arm in left], axis=0)
        trials = sum(self._trials(arm) * left[arm] / pairs for arm in left)
        dearest_trial = max(float(table.max(initial=0)) for table in by_arm.values())
        return forecast(costs, pairs, dearest_trial * trials)

    def _pairs_left(self, arm: str, ends: Mapping[str, int]) -> int:
        labels = self.evidence.study.sharing(self.setting[0], arm) or [arm]
        columns = [self.evidence.columns[label] for label in labels]
        done = np.any([column.finished[self.planned] for column in columns], axis=0)
        return int(np.sum(~done & (self.planned < max(ends[label] for label in labels))))

    def _trials(self, arm: str) -> int:
        """Return the most trials in an arm. A first trial is an arm of its own."""
        conditions = self.evidence.study.conditions
        return conditions[arm].trials - 1 if arm in conditions else 1

    def _by_arm(self, calls: Rows, amounts: Floats) -> dict[str, Floats]:
        """Return a table for each arm, with the played pairs as rows and the trials as columns."""
        row_of = {self.evidence.pairs[position].id: n for n, position in enumerate(self.played)}
        rows = np.array([row_of.get(pair, -1) for pair in calls["pair"].tolist()], np.intp)
        # What an outage or a `--redo` wasted has been spent, but says nothing of the next pair.
        used = (rows >= 0) & ~(calls["redone"] | calls["void"])
        tables = {}
        for arm in self.evidence.study.arms(self.setting[0]):
            own = used & (calls["arm"] == arm)
            trials = calls["trial"][own]
            tables[arm] = np.zeros((len(self.played), trials.max(initial=0) + 1))
            np.add.at(tables[arm], (rows[own], trials), amounts[own])
        study, environment = self.evidence.study, self.setting[0]
        for label, condition in study.conditions.items():
            # A pilot cannot yet play a condition that matches a memory, but the two spend alike.
            if condition.match and study.matches_a_memory(label) and not tables[label].any():
                arms = study.conditions[condition.match].first[environment], condition.match
                matched = np.sum([tables[arm].sum(axis=1) for arm in arms], axis=0)
                own_first = tables[condition.first[environment]].sum(axis=1)
                tables[label] = (matched - own_first).clip(0)[:, None]
        return tables
