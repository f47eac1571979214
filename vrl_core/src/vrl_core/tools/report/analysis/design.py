"""Sets the terms of each comparison: its pairs, its group, and the levels of its intervals."""

from collections.abc import Sequence

import attrs

from vrl_core.inference.claims import Claim, Claims, ClaimScope, Groups
from vrl_core.inference.intervals import ALPHA, Inference, Mask
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.tools.report.analysis.outcomes import Setting
from vrl_core.tools.report.results.comparisons import Stop, Terms


@attrs.frozen
class Design:
    claims: Claims
    groups: Groups
    method: str = "default"
    evidence: Evidence | None = None
    """None for a table, which has no order and counts as one look at all its rows."""
    as_planned: bool = True
    """Whether this is the analysis that a stopping rule watched."""

    @classmethod
    def of_table(
        cls,
        settings: Sequence[Setting],
        baseline: str,
        method: str = "default",
        primary: Sequence[str] | None = None,
    ) -> "Design":
        places = [
            ClaimScope(
                s.environment, s.model, s.recipe, {k: True for k in s.outcomes if k != baseline}
            )
            for s in settings
        ]
        claims = Claims.of(places, baseline, primary)
        return cls(claims, Groups.of(claims), method)

    @property
    def baseline(self) -> str:
        return self.claims.baseline

    @property
    def effect(self) -> float | None:
        """The least gain worth finding, if the study names one."""
        stopping = self.evidence and self.evidence.study.stopping
        return stopping.effect if stopping else None

    def terms(self, claim: Claim) -> tuple[Terms, Inference, Mask | None]:
        """Return a comparison's terms, how to make its intervals, and its prefix of the order."""
        size, primary = self.groups.size(claim), claim in self.groups.primary
        if self.evidence is None:
            return (
                Terms(primary, size, 1, None),
                Inference(self.method, (ALPHA, ALPHA / size)),
                None,
            )
        basis = self.evidence.basis(claim, as_planned=self.as_planned)
        method = "score" if self.effect and self.method == "default" else self.method
        plain, adjusted = basis.level(ALPHA), basis.level(ALPHA / size)
        if basis.look == 1 and not self.effect:
            plain = ALPHA  # Only the adjusted interval holds something back for further looks.
        terms = Terms(primary, size, basis.look, self._stop(claim))
        return terms, Inference(method, (max(plain, adjusted), adjusted)), basis.pairs

    def is_fair(self, claim: Claim, prefix: Mask | None) -> bool:
        """Tell whether a comparison's prefix stands for all that it makes a claim about."""
        if self.evidence is None or prefix is None:
            return True
        return self.evidence.is_fair(self.evidence.settings_of(claim), prefix)

    def _stop(self, claim: Claim) -> Stop | None:
        decision = self.evidence and self.evidence.decision(claim.label)
        if not self.evidence or not decision or decision.next_look is not None:
            return None
        if self.evidence.study.stops_with(claim.label):
            return None  # It was the method that was settled, and not this comparison.
        return Stop(decision.seen, len(self.evidence.pairs), len(decision.looks), decision.verdict)
