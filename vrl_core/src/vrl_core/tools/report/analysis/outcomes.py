"""The input of the analysis: the outcome of every pair, read from a run or from a table."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from vrl_core.inference.intervals import Floats, Sample

K = TypeVar("K", bound=Hashable)
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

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
    """Conditions that share their first trial have the same value. It is None for a table."""
    budget: Hashable = None
    """Conditions with equal budgets have equal values."""
    match: str | None = None
    """The label of the condition whose spend this one is allowed to match."""
    fault: str | None = None
    """Why these outcomes measure a bug and not a method, if they do."""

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
    group: str | None = None
    benchmark: str | None = None
    """The environment's plugin, if that is known. Within one, equal ids are the same case."""

    @functools.cached_property
    def case_of(self) -> Ints:
        """The number of each pair's case."""
        return numbered(self.cases)

    @functools.cached_property
    def family_of(self) -> Ints:
        """The number of each case's family. A case with no family is a family of its own."""
        families = dict(zip(self.cases, self.families, strict=True))
        return numbered(family or (case,) for case, family in families.items())

    @functools.cached_property
    def unit(self) -> str:
        """One family says nothing of how families vary, so there the case is the unit."""
        return "family" if 1 < self.family_of.max() + 1 < len(self.family_of) else "case"

    @property
    def has_repeats(self) -> bool:
        return len(self.family_of) < len(self.cases)

    def count_cases(self, pairs: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.case_of[pairs])))

    def weights(self, pairs: Mask) -> Floats:
        """Return each pair's weight. Weights add up to 1 in a case, and are 0 outside `pairs`."""
        repeats: Floats = np.bincount(self.case_of, pairs).astype(float).clip(1)
        return pairs / repeats[self.case_of]

    def by_case(self, values: NDArray[Any], pairs: Mask) -> tuple[Ints, Floats]:
        """Return the cases that occur in `pairs`, and the mean of `values` in each of them."""
        return _means(self.case_of[pairs], values[pairs])

    def sample(self, values: NDArray[Any], pairs: Mask) -> Sample:
        """Return the mean of `values` in each unit, over `pairs`."""
        cases, means = self.by_case(values, pairs)
        if self.unit == "case" or not len(cases):
            return Sample(means)
        _, means = _means(self.family_of[cases], means)
        return Sample(means, pseudo_family(len(cases) / len(means)), student=True)

    def names(self, pairs: Iterable[int]) -> list[str]:
        if not self.has_repeats:
            return [self.cases[pair] for pair in pairs]
        return [f"{self.cases[pair]} (repeat {self.repeats[pair]})" for pair in pairs]


def pseudo_family(size: float) -> float:
    """One half, rising to a pseudo-case's 1 as families shrink to single cases."""
    return max(0.5, 1 / math.sqrt(size))


def pooled(settings: Sequence[Setting], labels: Iterable[str]) -> Setting:
    """Merge settings of one benchmark. They share cases, so their models count as repeats."""
    outcomes = {
        label: attrs.evolve(
            settings[0].outcomes[label],
            first=np.concatenate([s.outcomes[label].first for s in settings]),
            trials=max(s.outcomes[label].trials for s in settings),
            fault=next(filter(None, (s.outcomes[label].fault for s in settings)), None),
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
    )


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Replace each key with a number, counting distinct keys in order of first appearance."""
    numbers: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), np.intp)


def grouped(keys: Iterable[K]) -> defaultdict[K, list[int]]:
    """Return the positions at which each distinct key occurs."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return places


def share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _means(groups: Ints, values: NDArray[Any]) -> tuple[Ints, Floats]:
    sizes = np.bincount(groups)
    present = np.flatnonzero(sizes)
    return present, np.bincount(groups, values)[present] / sizes[present]
