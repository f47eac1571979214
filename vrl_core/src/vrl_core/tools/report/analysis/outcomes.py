"""The input of the analysis: the outcome of every pair, read from a run or from a table."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np

from vrl_core.inference.claims import Recipe
from vrl_core.inference.intervals import Floats, Ints, Mask
from vrl_core.inference.units import Unit, Units, numbered

K = TypeVar("K", bound=Hashable)

UNFINISHED = 0
NEVER = 2**31 - 1


@attrs.frozen
class Outcomes:
    """How one condition fared on each pair of a setting."""

    first: Ints
    """For each pair, the trial of first success, or `NEVER`, or `UNFINISHED`."""
    trials: int
    reasons: dict[int, str] = attrs.field(factory=dict)
    """Why a pair is unfinished, where that is recorded."""
    start: str | None = None
    """Conditions that share their first trial have the same value. None is unknown."""
    budget: Hashable = None
    """Conditions with equal budgets have equal values."""
    match: str | None = None
    """The label of the condition whose spend this one is allowed to match."""
    fault: str | None = None
    """Why these outcomes measure a bug and not a method, if they do."""
    withheld: str | None = None
    """Why they can carry no verdict for another reason, such as that their table was edited."""
    outside: Mask | None = None
    """The pairs beyond the analysed prefix. They read as unfinished, but are not missing."""
    left: Mask | None = None
    """The pairs that are still to be played, if those are not just the unfinished ones."""
    learns: bool = False
    """The cases of each repeat share a memory."""

    def within(self, prefix: Mask) -> "Outcomes":
        """Return these outcomes as if only the pairs of the prefix had been played."""
        first = np.where(prefix, self.first, UNFINISHED)
        return attrs.evolve(self, first=first, outside=~(prefix & self.counted), left=self.owed)

    @property
    def counted(self) -> Mask:
        """The pairs within the analysed prefix, finished or not."""
        return np.ones(len(self.first), bool) if self.outside is None else ~self.outside

    @property
    def owed(self) -> Mask:
        """The pairs that have to be played before the study is complete."""
        return ~self.finished if self.left is None else self.left

    @property
    def finished(self) -> Mask:
        return np.not_equal(self.first, UNFINISHED)

    @property
    def solved(self) -> Mask:
        return self.finished & (self.first <= self.trials)

    @property
    def censored(self) -> Ints:
        """The trial of first success, with T + 1 for a pair that was not solved."""
        return np.minimum(self.first, self.trials + 1)

    def starts_unlike(self, other: "Outcomes") -> Mask:
        """Return the pairs whose first trial succeeded on one side and failed on the other."""
        unlike: Mask = (self.first == 1) != (other.first == 1)
        return unlike & self.finished & other.finished

    def shares_start(self, other: "Outcomes") -> bool:
        return self.start == other.start and not self.starts_unlike(other).any()


@attrs.frozen(slots=False)
class Setting:
    """The planned pairs of one environment and model. A pair is one repeat of one case."""

    environment: str | None
    model: str | None
    cases: Sequence[str]
    """The case id of each pair. `families` and `repeats` have one item for each pair too."""
    families: Sequence[str | None]
    repeats: Sequence[int | str]
    outcomes: dict[str, Outcomes]
    """The outcomes of each condition, by its label."""
    recipe: Recipe | None = None
    benchmark: str | None = None
    """The first environment that has the same cases, if that is another one."""
    asked_unit: Unit | None = None
    positions: Ints | None = None
    """Each pair's place in the order of play. A table from another harness has none."""
    over_streams: bool = False
    """Its repeats are streams, for the comparison that it has been prepared for."""

    @functools.cached_property
    def units(self) -> Units:
        units = Units.of(self.cases, self.families, self.asked_unit)
        return attrs.evolve(units, stream_of=numbered(self.repeats)) if self.over_streams else units

    @property
    def case_of(self) -> Ints:
        return self.units.case_of

    @property
    def family_of(self) -> Ints:
        return self.units.family_of

    @property
    def has_repeats(self) -> bool:
        return len(self.family_of) < len(self.cases)

    def count_cases(self, pairs: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.case_of[pairs])))

    def weights(self, pairs: Mask) -> Floats:
        """Return each pair's weight. Weights add up to 1 in a case, and are 0 outside `pairs`."""
        repeats: Floats = np.bincount(self.case_of, pairs).astype(float).clip(1)
        return pairs / repeats[self.case_of]

    def within(self, prefix: Mask | None, labels: Iterable[str]) -> "Setting":
        """Limit some conditions to a prefix, which is given as a mask over a run's whole order."""
        if prefix is None or self.positions is None or prefix[self.positions].all():
            return self
        limited = {label: self.outcomes[label].within(prefix[self.positions]) for label in labels}
        return attrs.evolve(self, outcomes=self.outcomes | limited)

    def names(self, pairs: Iterable[int]) -> list[str]:
        """Return what a note calls each of these pairs."""
        if not self.has_repeats:
            return [self.cases[pair] for pair in pairs]
        return [f"{self.cases[pair]} (repeat {self.repeats[pair]})" for pair in pairs]


def pooled(settings: Sequence[Setting], labels: Iterable[str]) -> Setting:
    """Merge settings of one benchmark. They share cases, so their models count as repeats."""
    outcomes = {
        label: attrs.evolve(
            settings[0].outcomes[label],
            first=np.concatenate([s.outcomes[label].first for s in settings]),
            trials=max(s.outcomes[label].trials for s in settings),
            outside=np.concatenate([~s.outcomes[label].counted for s in settings]),
            left=None,
            fault=next(filter(None, (s.outcomes[label].fault for s in settings)), None),
            withheld=next(filter(None, (s.outcomes[label].withheld for s in settings)), None),
        )
        for label in labels
    }
    return Setting(
        settings[0].environment,
        None,
        [case for setting in settings for case in setting.cases],
        [family for setting in settings for family in setting.families],
        [repeat for setting in settings for repeat in setting.repeats],
        outcomes,
        asked_unit=settings[0].asked_unit,
    )


def grouped(keys: Iterable[K]) -> defaultdict[K, list[int]]:
    """Return the positions at which each distinct key occurs."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return places


def share(part: Any, whole: Any) -> float | None:
    """Divide, or return None if there is nothing to divide by."""
    return float(part / whole) if whole else None
