"""Turns a value for each pair into a sample of independent units, which are cases or families."""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from vrl_core.inference.intervals import Floats, Ints, Mask, Sample
from vrl_core.inference.streams import Spread

Unit = Literal["case", "family"]

MANY_FAMILIES = 20
"""With this many families or more, the family is the unit by default."""


def choose_unit(families: int, asked: Unit | None) -> Unit:
    """Return the unit. One family says nothing of how families vary, so it is never the unit."""
    if families < 2:
        return "case"
    return asked or ("family" if families >= MANY_FAMILIES else "case")


@attrs.frozen(slots=False)
class Units:
    """The cases and families that some pairs of one benchmark belong to."""

    case_of: Ints
    """The number of each pair's case."""
    family_of: Ints
    """The number of each case's family. A case that has none is a family of its own."""
    chosen: Unit
    """The unit that was asked for or is the default. It applies only if there are families."""
    stream_of: Ints | None = None
    """The number of each pair's stream, if the cases of a stream share a memory."""

    @classmethod
    def of(
        cls, cases: Sequence[Hashable], families: Sequence[str | None], asked: Unit | None = None
    ) -> "Units":
        """Number the case and the family of each pair."""
        by_case = dict(zip(cases, families, strict=True))
        family_of = numbered(family or (case,) for case, family in by_case.items())
        return cls(numbered(cases), family_of, choose_unit(len(set(family_of)), asked))

    @functools.cached_property
    def families(self) -> int:
        """The number of families, or 0 if there is only one or each case has its own."""
        count = int(self.family_of.max()) + 1
        return count if 1 < count < len(self.family_of) else 0

    @property
    def unit(self) -> Unit:
        return self.chosen if self.families else "case"

    def by_case(self, values: NDArray[Any], pairs: Mask) -> tuple[Ints, Floats]:
        """Return the cases that `pairs` touch, and the mean of `values` in each."""
        return _means(self.case_of[pairs], values[pairs])

    def sample(self, values: NDArray[Any], pairs: Mask) -> Sample:
        """Return the mean of `values` in each unit, over `pairs`."""
        sample = self._by_unit(values, pairs)
        if self.stream_of is None or not pairs.any():
            return sample
        spread = Spread.of(
            means=self.by_stream(values, pairs),
            values=values[pairs].astype(float),
            case_of=self.case_of[pairs],
            stream_of=self.stream_of[pairs],
        )
        return attrs.evolve(sample, spread=spread)

    def by_stream(self, values: NDArray[Any], pairs: Mask) -> Floats:
        """Return the mean of `values` in each stream that `pairs` touch, over its units."""
        assert self.stream_of is not None
        streams = (pairs & (self.stream_of == each) for each in np.unique(self.stream_of[pairs]))
        return np.array([self._by_unit(values, own).values.mean() for own in streams], float)

    def _by_unit(self, values: NDArray[Any], pairs: Mask) -> Sample:
        cases, means = self.by_case(values, pairs)
        if not self.families:
            return Sample(means)
        if self.chosen == "case":
            return Sample(means, strata=self.family_of[cases])
        _, means = _means(self.family_of[cases], means)
        if len(means) == len(cases):
            return Sample(means)
        size = len(cases) / len(means)
        # A family's cases may gain all together or one by one, so it counts as between the two.
        return Sample(means, pseudo_family(size), student=True, cases_per_unit=math.sqrt(size))


def pseudo_family(size: float) -> float:
    """Return `Sample.pseudo` for families of this many cases.

    It is one half for large families, and rises to a case's 1 as families shrink to single cases.
    """
    return max(0.5, 1 / math.sqrt(size))


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Return a number for each key, in the order of their first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _means(groups: Ints, values: NDArray[Any]) -> tuple[Ints, Floats]:
    """Return the groups that occur, and the mean of `values` in each."""
    sizes = np.bincount(groups)
    present = np.flatnonzero(sizes)
    return present, np.bincount(groups, values)[present] / sizes[present]
