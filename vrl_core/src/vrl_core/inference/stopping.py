"""The stopping rule: at planned looks along the order, a comparison that is settled stops.

A decision follows from the outcomes and the order alone. The run asks for it to know what is left
to play, and the report asks again to know what to analyse.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np

from vrl_core.inference.intervals import Estimate, Ints, Mask, Verdict, hull, verdict_of
from vrl_core.inference.looks import FEWEST_PAIRS, Look, binding_plan, stopping_level
from vrl_core.inference.prefix import gaps_allowed
from vrl_core.inference.units import Units

FIRST_LOOK = 30
"""The number of pairs at the first look."""
GROWTH = 0.07
"""In a long study, the sample grows by this share from one look to the next."""


@attrs.frozen
class Series:
    """One condition against the baseline, on each planned pair in order."""

    benchmarks: Sequence[tuple[Ints, Units]]
    """For each benchmark, the positions of its pairs in the order, and their units."""
    worst: Ints
    """The difference in success, with any unfinished side going against the condition."""
    best: Ints
    """The same, with any unfinished side going in its favour."""
    tried: Mask
    """Whether both sides are finished, or were left unfinished by a fault."""
    is_fair: Callable[[Mask], bool] = lambda prefix: True
    """Tells whether a prefix stands for the whole study."""

    def estimates(self, seen: int) -> list[Estimate]:
        """Return the estimate on a prefix, and if it has gaps, its worst and best cases too.

        There is none if the prefix has too many gaps, or does not stand for the whole study.
        """
        within = np.arange(len(self.tried)) < seen
        finished = within & (self.worst == self.best)
        gaps = seen - np.count_nonzero(finished)
        if gaps > gaps_allowed(seen) or not self.is_fair(within):
            return []
        if not all(finished[at].any() for at, _ in self.benchmarks):
            return []
        views = [(self.worst, finished)]
        if gaps:
            views += [(self.worst, within), (self.best, within)]
        return [
            Estimate.of([units.sample(values[at], pairs[at]) for at, units in self.benchmarks])
            for values, pairs in views
        ]


@attrs.frozen
class Decision:
    """Where a comparison stands after the last look that its outcomes allow."""

    verdict: Verdict = "unclear"
    looks: tuple[Look, ...] = ()
    effect_size: float = 1.0
    """The least gain worth finding, over the standard deviation of one pair."""
    next_look: int | None = None
    """How many pairs to play before asking again. None if it is settled or has no more pairs."""

    @property
    def seen(self) -> int:
        return self.looks[-1].seen if self.looks else 0

    def level(self, alpha: float) -> float:
        """Return the nominal level at which an interval at the last look keeps to `alpha`."""
        return stopping_level(alpha, self.looks, self.effect_size)


@attrs.frozen
class Rule:
    """When to look at a comparison, and what settles it."""

    effect: float
    """The least gain in success rate worth finding."""
    every: int = 10
    """The fewest pairs between two looks."""
    paid: bool = True
    """False if played pairs were taken away, so that only the anytime bound holds."""

    def looks(self, planned: int, earlier: Sequence[Look] = ()) -> Iterator[Look]:
        """Yield the looks of a study. Those that were passed under an earlier plan stay as then."""
        stages = [stage for stage in earlier if stage.planned >= FEWEST_PAIRS]
        seen = 0
        for number, stage in enumerate([*stages, Look(planned, planned)]):
            end = min(stage.seen, planned)
            while seen < end and (following := self._look_after(seen, stage.planned)) <= end:
                seen = following
                yield Look(seen, binding_plan(stage.planned, stages[:number]), self.paid)

    def _look_after(self, seen: int, planned: int) -> int:
        """Return the size of the next look. One that would be close to the end moves to the end."""
        following = max(FIRST_LOOK, seen + max(self.every, int(GROWTH * seen)))
        return planned if following + self.every / 2 > planned else following

    def decide(self, series: Series, alpha: float, earlier: Sequence[Look] = ()) -> Decision:
        """Take the looks in turn until one settles it or lacks outcomes.

        `alpha` is this comparison's share of the error rate.
        """
        decision = Decision()
        for look in self.looks(len(series.tried), earlier):
            if decision.verdict != "unclear":
                break
            if not series.tried[: look.seen].all():
                return attrs.evolve(decision, next_look=look.seen)
            decision = attrs.evolve(decision, looks=(*decision.looks, look))
            if estimates := series.estimates(look.seen):
                spread = estimates[0].error * math.sqrt(look.seen)
                decision = attrs.evolve(decision, effect_size=self.effect / spread)
                level = decision.level(alpha)
                interval = hull(*(estimate.score_interval(level) for estimate in estimates))
                decision = attrs.evolve(decision, verdict=verdict_of(interval, self.effect))
        return decision
