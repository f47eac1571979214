"""Analyses the streams of a run's memories across tasks."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import attrs
import numpy as np

from vrl_core.inference.intervals import Ints, Mask
from vrl_core.protocol.feedback import NO_VERDICT
from vrl_core.runtime.store.records import Pair, StudyRecord
from vrl_core.runtime.store.streams import LessonRecord
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.effort import spend
from vrl_core.tools.report.analysis.faults import FEWEST_CASES
from vrl_core.tools.report.analysis.outcomes import Setting, share
from vrl_core.tools.report.results.details import ConditionDetails
from vrl_core.tools.report.results.learning import LearningDetails, Size, StreamResult, Stretch

MOST_STRETCHES = 10

RowsOf = Callable[[Setting, str], Rows]


class Memories:
    """What a run recorded about its memories, beyond the scored trials."""

    def __init__(
        self,
        study: StudyRecord,
        planned: Sequence[Sequence[Pair]],
        training: Sequence[Pair],
        trials: Rows,
        lessons: Sequence[LessonRecord],
        rebuilt: Sequence[tuple[int, str]],
    ) -> None:
        self._study, self.training = study, training
        scored = [pair for pairs in planned for pair in pairs]
        self._pairs = {pair.id: pair for pair in (*scored, *self.training)}
        self._positions = {
            (pairs[0].environment, pairs[0].model): np.array(
                [p.stream_position or 0 for p in pairs]
            )
            for pairs in planned
        }
        starts = {_stream(pair): pair.id for pair in scored if pair.stream_position == 0}
        self._start_of = {pair.id: starts[_stream(pair)] for pair in self.training}
        self._training_trials = trials.compress(np.isin(trials["pair"], list(self._start_of)))
        self._lessons, self._rebuilt = lessons, rebuilt

    def with_training(self, calls: Rows) -> Rows:
        """Return the calls, with those of training filed under their stream's first scored pair."""
        if not self.training:
            return calls
        calls, training = calls.copy(), np.isin(calls["pair"], list(self._start_of))
        calls["pair"][training] = [self._start_of[p] for p in calls["pair"][training].tolist()]
        calls["trial"][training], calls["learning"][training] = 1, True
        return calls

    def with_faults(self, setting: Setting, trials_of: RowsOf, calls_of: RowsOf) -> Setting:
        """Set `fault` wherever a memory could never learn, or never get a lesson to its Actor."""
        outcomes = dict(setting.outcomes)
        for label, own in setting.outcomes.items():
            if own.learns and not own.fault:
                trials, calls = trials_of(setting, label), calls_of(setting, label)
                fault = self._fault(setting, label, trials, calls)
                outcomes[label] = attrs.evolve(own, fault=fault)
        return attrs.evolve(setting, outcomes=outcomes)

    def _fault(self, setting: Setting, label: str, trials: Rows, calls: Rows) -> str | None:
        memory = self._study.conditions[label].memory
        assert memory
        lessons, firsts = self._lessons_of(setting, label), trials[trials["trial"] == 1]
        if not self._is_frozen(setting):
            firsts = firsts[self._positions_in(setting)[firsts["pair"]] >= memory.window]
        if lessons and all(each.lesson.error for each in lessons):
            return f"the memory of {label} raised in every call of remember()"
        if len(firsts) < FEWEST_CASES:
            return None
        if firsts["errors"].all():
            return f"a plugin of {label} raised on every case after its memory's first lesson"
        if not firsts["guidance_chars"].any():
            return f"the memory of {label} recalled nothing after any lesson"
        guided = firsts[firsts["new_guidance"]]
        if not len(guided) and _kept_nothing(lessons):
            return f"the memory of {label} learnt nothing, and recalled the same text throughout"
        if len(guided) >= FEWEST_CASES and _blocked_cases(guided, calls) > len(guided) / 2:
            return f"the server blocked most cases that held what the memory of {label} learnt"
        taught = {self._pairs[each.pair].repeat: each.cases for each in lessons}
        unjudged = sum(each.lesson.unusable.count(NO_VERDICT) for each in lessons)
        if unjudged and unjudged == sum(taught.values()):
            return f"the judge of {label} never said whether a case had succeeded"
        return None

    def added_to(
        self,
        details: ConditionDetails,
        setting: Setting,
        labels: tuple[str, str],
        pairs: Mask,
        rows: tuple[Rows, Rows],
    ) -> ConditionDetails:
        """`labels` name a condition and the baseline. `rows` are its trials and its calls."""
        (label, baseline), (trials, calls) = labels, rows
        memory = self._study.conditions[label].memory
        if memory is None:
            return details
        recalled = np.zeros(len(pairs))
        firsts = trials[trials["trial"] == 1]
        recalled[firsts["pair"]] = firsts["guidance_chars"]
        own, base = setting.outcomes[label].solved, setting.outcomes[baseline].solved

        def paired(among: Mask) -> tuple[int, float, float, float]:
            sr, baseline_sr = float(own[among].mean()), float(base[among].mean())
            return int(among.sum()), sr, baseline_sr, sr - baseline_sr

        repeats, positions = np.array(setting.repeats), self._positions_in(setting)
        frozen, curve = self._is_frozen(setting), []
        if not frozen and not memory.blank:
            for first, last in _stretches(int(positions.max()) + 1, memory.window):
                if (among := pairs & (first <= positions) & (positions <= last)).any():
                    curve.append(
                        Stretch(*paired(among), first, last, float(recalled[among].mean()))
                    )
        lessons = self._lessons_of(setting, label)
        rebuilt = [pair for pair, arm in self._rebuilt if self._is_own(pair, arm, setting, label)]
        learning = LearningDetails(
            blank=memory.blank,
            frozen=frozen,
            window=memory.window,
            feedback=memory.feedback,
            streams=[
                StreamResult(*paired(pairs & (repeats == repeat)), repeat)
                for repeat in np.unique(repeats[pairs]).tolist()
            ],
            curve=curve,
            sizes=_sizes(lessons),
            recalled=int(np.count_nonzero(recalled[pairs])),
            recalled_chars=share(recalled[pairs].sum(), pairs.sum()),
            spend=spend(calls.compress(calls["learning"] & pairs[calls["pair"]])),
            rebuilt_streams=len({self._pairs[pair].repeat for pair in rebuilt}),
        )
        places = zip(*(self._training_trials[key].tolist() for key in ("pair", "arm")), strict=True)
        trained = self._training_trials[[self._is_own(p, arm, setting, label) for p, arm in places]]
        unusable = sum(len(each.lesson.unusable) for each in lessons) + trained["unusable"].sum()
        errors = sum(bool(each.lesson.error) for each in lessons) + trained["errors"].sum()
        mishaps = attrs.evolve(
            details.mishaps,
            unusable_writer_replies=details.mishaps.unusable_writer_replies + int(unusable),
            plugin_exceptions=details.mishaps.plugin_exceptions + int(errors),
        )
        return attrs.evolve(details, mishaps=mishaps, learning=learning)

    def _is_frozen(self, setting: Setting) -> bool:
        return self._study.environments[setting.environment or ""].training is not None

    def _positions_in(self, setting: Setting) -> Ints:
        return self._positions[setting.environment or "", setting.model or ""]

    def _lessons_of(self, setting: Setting, label: str) -> list[LessonRecord]:
        return [each for each in self._lessons if self._is_own(each.pair, each.arm, setting, label)]

    def _is_own(self, pair: int, arm: str, setting: Setting, label: str) -> bool:
        found = self._pairs.get(pair)
        is_here = found is not None and _stream(found)[:2] == (setting.environment, setting.model)
        return is_here and arm in (label, setting.outcomes[label].start)


def _kept_nothing(lessons: Sequence[LessonRecord]) -> bool:
    """Tell whether a memory whose recall never changed was empty, or had lessons go wrong."""
    is_empty = not any(each.lesson.size for each in lessons)
    return is_empty or any(each.lesson.unusable or each.lesson.error for each in lessons)


def _blocked_cases(trials: Rows, calls: Rows) -> int:
    """Count the cases on which something in front of the model turned down every Actor prompt.

    A run stops when that happens on several cases at once, but a narrow stream plays too few.
    """
    acting = calls[np.isin(calls["pair"], trials["pair"]) & ~calls["learning"] & ~calls["memory"]]
    is_filtered = (acting["stop_reason"] == "refusal") & (acting["input_tokens"] == 0)
    is_blocked = is_filtered | (acting["stop_reason"] == "rejected")
    return len(np.setdiff1d(acting["pair"][is_blocked], acting["pair"][~is_blocked]))


def _stream(pair: Pair) -> tuple[str, str, int]:
    return pair.environment, pair.model, pair.repeat


def _stretches(cases: int, window: int) -> list[tuple[int, int]]:
    width = window * math.ceil(cases / window / MOST_STRETCHES)
    return [(first, min(first + width, cases) - 1) for first in range(0, cases, width)]


def _sizes(lessons: Sequence[LessonRecord]) -> list[Size]:
    """A memory that keeps its text out of sight has a size of 0 throughout, which says nothing."""
    measured = defaultdict(list)
    for each in lessons:
        if each.lesson.size is not None:
            measured[each.cases].append(each.lesson.size)
    sizes = [Size(cases, fmean(chars)) for cases, chars in sorted(measured.items())]
    return sizes if any(size.chars for size in sizes) else []
