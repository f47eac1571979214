"""Finds each condition's trials and calls in a recording, and sums up what they tell."""

from collections.abc import Sequence

import attrs
import numpy as np

from vrl_core.inference.intervals import Mask
from vrl_core.runtime.store.records import Pair
from vrl_core.runtime.store.tallies import Rows
from vrl_core.runtime.study.study import scored_label
from vrl_core.tools.report.analysis import effort
from vrl_core.tools.report.analysis.faults import with_faults
from vrl_core.tools.report.analysis.learning import Memories
from vrl_core.tools.report.analysis.ledger import ledger
from vrl_core.tools.report.analysis.novelty import novelty
from vrl_core.tools.report.analysis.outcomes import NEVER, Setting, grouped
from vrl_core.tools.report.analysis.verifier import Labels, score_verifier
from vrl_core.tools.report.results.details import ConditionDetails
from vrl_core.tools.report.results.spending import Cost, LedgerSummary
from vrl_core.tools.report.sources.source import Source


class Recorded:
    def __init__(self, source: Source, cut: int | None) -> None:
        """All that came after the trial `cut` is ignored."""
        recording = source.recording
        assert recording
        self._source, self._recording = source, recording
        planned, calls = list(source.planned().values()), recording.used_calls
        self._memories = None
        if source.study.has_memory:
            self._memories = Memories(
                source.study,
                planned,
                recording.training,
                recording.trials,
                recording.lessons,
                recording.rebuilt,
            )
            calls = self._memories.with_training(calls)
        self.trials = _Index(recording.trials, planned, cut).of
        self.calls = _Index(calls, planned, cut).of

    def judged(self, settings: Sequence[Setting]) -> list[Setting]:
        """Return the settings with what only the trials show: faults, and T of matched arms."""
        settings = with_faults(list(map(self._with_matched_trials, settings)), self.trials)
        if self._memories:
            settings = [
                self._memories.with_faults(setting, self.trials, self.calls) for setting in settings
            ]
        return settings

    def details(
        self, setting: Setting, label: str, baseline: str, pairs: Mask, truths: Labels | None
    ) -> ConditionDetails:
        """`pairs` are the ones that the condition is analysed on."""
        trials, calls = self.trials(setting, label), self.calls(setting, label)
        analysed = trials.compress(pairs[trials["pair"]])
        details = ConditionDetails(
            cost=effort.cost(setting, setting.outcomes[label], pairs, analysed, calls),
            mishaps=effort.mishaps(trials, calls),
            memory=effort.advice_size(trials),
            scores=effort.scores(setting, pairs, analysed),
            novelty=novelty(analysed),
            verifier=score_verifier(setting, label, trials, calls, truths),
        )
        if self._memories is None:
            return details
        return self._memories.added_to(details, setting, (label, baseline), pairs, (trials, calls))

    def cost(self, setting: Setting, label: str, pairs: Mask) -> Cost:
        trials, calls = self.trials(setting, label), self.calls(setting, label)
        analysed = trials.compress(pairs[trials["pair"]])
        return effort.cost(setting, setting.outcomes[label], pairs, analysed, calls)

    def ledger(self) -> LedgerSummary:
        source, recording = self._source, self._recording
        settings = {id: (scored_label(key[0]), key[1]) for key, id in recording.pair_ids.items()}
        current = {pair.id for pair in (*source.pairs, *recording.training)}
        return ledger(source.study, settings, current, recording.paid_calls, recording.lost_calls)

    def _with_matched_trials(self, setting: Setting) -> Setting:
        """Set T of each condition that matches another's spend to the most trials it played."""
        outcomes = dict(setting.outcomes)
        for label, own in setting.outcomes.items():
            if own.match:
                most = self.trials(setting, label)["trial"].max(initial=own.trials)
                outcomes[label] = attrs.evolve(own, trials=int(most))
        return attrs.evolve(setting, outcomes=outcomes)


class _Index:
    """Finds the rows of a condition in a setting, with their pairs numbered as in that setting."""

    def __init__(self, rows: Rows, planned: Sequence[Sequence[Pair]], cut: int | None) -> None:
        setting_of = {
            pair.id: (pair.environment, pair.model) for pairs in planned for pair in pairs
        }
        place_of = {pair.id: place for pairs in planned for place, pair in enumerate(pairs)}
        pairs = rows["pair"].tolist()
        self._rows = rows
        self._last_trial = cut or NEVER
        self._places = np.array([place_of.get(pair, -1) for pair in pairs], np.intp)
        self._found = grouped(zip(map(setting_of.get, pairs), rows["arm"].tolist(), strict=True))

    def of(self, setting: Setting, label: str) -> Rows:
        """Return the rows by pair and then by trial, including those of the first trial."""
        key = (setting.environment or "", setting.model or "")
        first_trial = setting.outcomes[label].start or ""
        found = np.array(self._found[key, first_trial] + self._found[key, label], np.intp)
        found = found[self._rows["trial"][found] <= self._last_trial]
        found = found[np.lexsort((self._rows["trial"][found], self._places[found]))]
        rows = self._rows.take(found)
        rows["pair"] = self._places[found]
        return rows
