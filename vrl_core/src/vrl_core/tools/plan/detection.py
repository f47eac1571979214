"""Works out what each of a study's verdicts can detect, and how many cases it needs."""

from collections.abc import Mapping

import attrs
import numpy as np

from vrl_core.inference import power
from vrl_core.inference.claims import Claim
from vrl_core.inference.intervals import ALPHA
from vrl_core.inference.power import Benchmark
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.runtime.evidence.history import SettingKey
from vrl_core.tools.plan.pilot import Extent, Pilot

STOPPING_SAVES = 0.3
"""With the cases that it needs, a comparison stops about this share early, whether its true gain
is nothing or the one worth finding."""
SETTLED_BY = 3
"""By this many times the cases that it needs, a comparison has stopped whatever its true gain."""


@attrs.frozen
class Detection:
    evidence: Evidence
    pilots: Mapping[SettingKey, Pilot]

    def smallest_effect(self, claims: list[Claim]) -> float | None:
        """Return the least gain that every one of these verdicts would find."""
        effects = [power.smallest_effect(self._sizes(each), self._level(each)) for each in claims]
        return max(filter(None, effects)) if effects and all(effects) else None

    def cases_needed(self, claims: list[Claim], effect: float) -> int | None:
        """Return the cases that are enough for all these verdicts, or None if no number is."""
        cases = [self._cases_needed(each, effect) for each in claims]
        return max(filter(None, cases)) if cases and all(cases) else None

    def extents(self) -> dict[str, Extent]:
        """Return how far each condition will play. The baseline goes as far as any."""
        study, planned = self.evidence.study, len(self.evidence.pairs)
        rivals = {label: self._extent(label) for label in self.evidence.claims.widest}
        if not rivals:
            return {study.baseline: Extent(planned, planned, planned)}
        furthest = Extent(
            expected=max(each.expected for each in rivals.values()),
            low=max(each.low for each in rivals.values()),
            high=max(each.high for each in rivals.values()),
        )
        return rivals | {study.baseline: furthest}

    def _extent(self, label: str) -> Extent:
        evidence, planned = self.evidence, len(self.evidence.pairs)
        study, decision = evidence.study, evidence.decision(label)
        if method := study.stops_with(label):
            return self._extent(method)
        if study.stopping is None or decision is None or decision.next_look is None:
            needed = evidence.needed(label)
            return Extent(needed, needed, needed)
        cases = self.cases_needed(list(evidence.claims.widest[label]), study.stopping.effect)
        if cases is None:
            return Extent(planned, decision.next_look, planned)
        # The order is in proportion, so it takes this much of it for every setting to have enough.
        fewest = min(each.cases for each in study.environments.values())
        enough = planned * cases / fewest
        expected = min(planned, enough) * (1 - STOPPING_SAVES * min(1, planned / enough))
        most = min(planned, SETTLED_BY * max(enough, decision.next_look))
        return Extent(max(round(expected), decision.next_look), decision.next_look, round(most))

    def _cases_needed(self, claim: Claim, effect: float) -> int | None:
        sizes = self._sizes(claim)
        cases = power.cases_needed(effect, sizes, self._level(claim))
        if cases and (growth := cases / min(each.cases for each in sizes)) > 1:
            # If the study has shown verdicts, adding cases is a further look.
            return power.cases_needed(effect, sizes, self._level(claim, growth))
        return cases

    def _level(self, claim: Claim, growth: float = 1) -> float:
        return self.evidence.final_level(claim, ALPHA / self.evidence.groups.size(claim), growth)

    def _sizes(self, claim: Claim) -> list[Benchmark]:
        """Describe each benchmark that a comparison covers, as the power calculation needs it."""
        evidence, sizes = self.evidence, []
        for name, (positions, units) in evidence.benchmarks.items():
            settings = [
                (environment, model)
                for environment, model in evidence.settings_of(claim)
                if evidence.benchmark_of[environment] == name
            ]
            if not settings:
                continue
            within = evidence.in_settings(settings)[positions]
            cases = np.unique(units.case_of[within])
            families = 0
            if units.chosen == "family" and any(evidence.pairs[each].family for each in positions):
                families = len(np.unique(units.family_of[cases]))
            compared, differing = np.sum([self.pilots[each].differing() for each in settings], 0)
            plays = round(within.sum() / len(cases))
            size = Benchmark(len(cases), families, plays, int(compared), int(differing))
            if evidence.is_over_streams(claim.label, claim.other):
                size = attrs.evolve(size, streams=evidence.study.repeats)
            sizes.append(size)
        return sizes
