"""Decides which conditions play which pairs: all of them, a pilot, or as a stopping rule says."""

from collections import Counter
from collections.abc import Iterator, Sequence

from vrl_core.runtime.evidence.evidence import Arms, Evidence
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.writer import Store

Round = list[tuple[PlannedPair, Sequence[str]]]
"""Some pairs, in order, each with the conditions that are to play it."""


def rounds(study: StudyRecord, pairs: Sequence[PlannedPair], store: Store) -> Iterator[Round]:
    """Yield the work in rounds. Each has to be played out before the next is asked for."""
    if study.pilot:
        pairs = list(_first_of_each_setting(pairs, study.pilot))
    if study.pilot or study.stopping is None:
        labels = [k for k in study.conditions if not (study.pilot and study.matches_a_memory(k))]
        yield [(pair, labels) for pair in pairs]
        return
    # No pair is opened beyond the next look, so that stopping wastes nothing at any concurrency.
    evidence, start = Evidence.of(store, study, _arms(store)), 0
    while True:
        needed = {label: evidence.needed(label) for label in study.conditions}
        decisions = filter(None, map(evidence.decision, study.conditions))
        looks = [decision.next_look for decision in decisions if decision.next_look]
        end = min(looks, default=max(needed.values()))
        if end <= start:
            return
        yield [
            (pair, [label for label in needed if pair.rank < needed[label]])
            for pair in pairs[start:end]
        ]
        evidence.update(_arms(store))
        start = end


def _arms(store: Store) -> Arms:
    """Return the outcomes, without what an earlier session gave up on and this one will retry."""
    return {
        key: arm
        for key, arm in store.arms().items()
        if arm.unfinished is None or arm.session == store.session
    }


def _first_of_each_setting(pairs: Sequence[PlannedPair], count: int) -> Iterator[PlannedPair]:
    seen: Counter[tuple[str, str]] = Counter()
    for pair in pairs:
        setting = pair.entry.environment, pair.entry.model
        seen[setting] += 1
        if seen[setting] <= count:
            yield pair
