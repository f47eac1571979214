"""Records of the answer that every report opens with. Their sentences are ready to be quoted."""

from typing import Literal

import attrs

from vrl_core.inference.intervals import Verdict

Standing = Verdict | Literal["withheld", "mixed", "not compared"]
"""What some comparisons come to. It is `mixed` if their verdicts differ."""

CostUnit = Literal["dollars", "tokens", "steps"]


@attrs.frozen
class RelativeCost:
    """What a method and the baseline use on the mean of the same cases. Settings weigh equally."""

    unit: CostUnit
    """Tokens stand in where calls have no price, and steps where neither side calls a model."""
    per_case: float
    baseline_per_case: float
    estimated: bool
    learning_per_case: float | None = None
    """The part of `per_case` that a memory across tasks spent on learning, if a run tells it."""

    @property
    def ratio(self) -> float | None:
        return self.per_case / self.baseline_per_case if self.baseline_per_case else None


@attrs.frozen
class MethodFinding:
    """The answer for one primary condition."""

    condition: str
    verdict: Standing
    cost: RelativeCost | None
    """None if it is unknown."""
    equal_spend_verdict: Standing | None
    """None if no condition was allowed to spend as much as this one."""
    effect_text: str
    caveat_text: str
    """Why the verdict is withheld, which settings go against it, and where its play stopped."""
    cost_text: str
    equal_spend_text: str

    @property
    def sentences(self) -> list[str]:
        texts = [self.effect_text, self.caveat_text, self.cost_text, self.equal_spend_text]
        return [text for text in texts if text]


@attrs.frozen
class StudyAnswer:
    summary: list[str]
    """The findings in a few sentences, of which the first matters most."""
    warnings: list[str]
    """The notes that undermine a verdict."""
    findings: list[MethodFinding]
    key: str
    """What the numbers in the findings mean."""
    limits: list[str]
    """The notes that say how far the verdicts reach."""
