"""What the analysis starts from, whether a run or a table supplied it."""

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
Data = dict[str, Any]
"""A part of the JSON report."""

UNFINISHED = 0
NEVER = 2**31 - 1


@attrs.frozen
class Arm:
    """How one condition fared on each pair of a setting."""

    first: Ints
    """The trial of first success, `NEVER` or `UNFINISHED`."""
    trials: int
    reasons: dict[int, str] = attrs.field(factory=dict)
    """Why a pair is unfinished, where that is recorded."""
    start: str | None = None
    """Arms with the same one share their first trial. None if that is unknown."""
    budget: Hashable = None
    match: str | None = None

    @property
    def finished(self) -> Mask:
        return np.not_equal(self.first, UNFINISHED)

    @property
    def solved(self) -> Mask:
        return self.finished & (self.first <= self.trials)

    @property
    def censored(self) -> Ints:
        return np.minimum(self.first, self.trials + 1)

    def starts_unlike(self, other: "Arm") -> Mask:
        unlike: Mask = (self.first == 1) != (other.first == 1)
        return unlike & self.finished & other.finished

    def shares_start(self, other: "Arm") -> bool:
        return self.start == other.start and not self.starts_unlike(other).any()


@attrs.frozen(slots=False)
class Setting:
    """The planned pairs of one environment and model. A pair is one repeat of one case."""

    environment: str | None
    model: str | None
    cases: Sequence[str]
    """Of each pair, like `families` and `repeats`."""
    families: Sequence[str | None]
    repeats: Sequence[int | str]
    arms: dict[str, Arm]
    group: str | None = None
    benchmark: str | None = None
    """The environment's plugin, if that is known. Within one, equal ids are the same case."""

    @functools.cached_property
    def case_of(self) -> Ints:
        return numbered(self.cases)

    @functools.cached_property
    def family_of(self) -> Ints:
        """Of each case. One that has no family is a family of its own."""
        families = dict(zip(self.cases, self.families, strict=True))
        return numbered(family or (case,) for case, family in families.items())

    @functools.cached_property
    def unit(self) -> str:
        """One family says nothing of how families vary, so there the case is the unit."""
        return "family" if 1 < self.family_of.max() + 1 < len(self.family_of) else "case"

    def count_cases(self, pairs: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.case_of[pairs])))

    def weights(self, pairs: Mask) -> Floats:
        """Of each pair: they add up to 1 within each case, and are 0 outside `pairs`."""
        repeats: Floats = np.bincount(self.case_of, pairs).astype(float).clip(1)
        return pairs / repeats[self.case_of]

    def by_case(self, values: NDArray[Any], pairs: Mask) -> tuple[Ints, Floats]:
        return _means(self.case_of[pairs], values[pairs])

    def sample(self, values: NDArray[Any], pairs: Mask) -> Sample:
        """The mean of `values` in each unit, over `pairs`."""
        cases, means = self.by_case(values, pairs)
        if self.unit == "case" or not len(cases):
            return Sample(means)
        _, means = _means(self.family_of[cases], means)
        return Sample(means, pseudo_family(len(cases) / len(means)), student=True)

    def names(self, pairs: Iterable[int]) -> list[str]:
        if len(self.family_of) == len(self.cases):
            return [self.cases[pair] for pair in pairs]
        return [f"{self.cases[pair]} (repeat {self.repeats[pair]})" for pair in pairs]


def pseudo_family(size: float) -> float:
    """One half, rising to a pseudo-case's 1 as families shrink to single cases."""
    return max(0.5, 1 / math.sqrt(size))


def pooled(settings: Sequence[Setting], labels: Iterable[str]) -> Setting:
    """Settings of one benchmark as one. They share cases, so their models count as repeats."""
    arms = {
        label: attrs.evolve(
            settings[0].arms[label],
            first=np.concatenate([s.arms[label].first for s in settings]),
            trials=max(s.arms[label].trials for s in settings),
        )
        for label in labels
    }
    return Setting(
        settings[0].environment,
        None,
        [case for setting in settings for case in setting.cases],
        [family for setting in settings for family in setting.families],
        [repeat for setting in settings for repeat in setting.repeats],
        arms,
    )


def numbered(keys: Iterable[Hashable]) -> Ints:
    """A number for each key, in the order of their first appearance."""
    numbers: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(numbers.__getitem__, keys), np.intp)


def grouped(keys: Iterable[K]) -> defaultdict[K, list[int]]:
    """The places at which each key comes."""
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
