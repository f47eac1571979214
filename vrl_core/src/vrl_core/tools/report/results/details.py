"""Records of what only a run can tell about a condition, since a table has outcomes alone."""

from typing import Literal

import attrs

from vrl_core.tools.report.results.json_form import INLINE, OPTIONAL
from vrl_core.tools.report.results.learning import LearningDetails
from vrl_core.tools.report.results.spending import Cost, Spend


@attrs.frozen
class Mishaps:
    """What went wrong in a condition's trials. The first five count calls by their stop reason."""

    empty: int
    length: int
    refusal: int
    overflow: int
    prompt_cut: int
    rejected: int
    unusable_writer_replies: int
    plugin_exceptions: int
    rejected_actions: int
    replies_without_action: int
    invalid_action_rate: float | None
    endings: dict[str, int]


@attrs.frozen
class AdviceSize:
    """How much advice the update gave before the trials after the first."""

    later_trials: int
    advised: int
    """In how many of those trials the update offered advice."""
    guided: int
    """In how many of them the scheduler let the Actor see any."""
    mean_chars: float | None
    max_chars: int
    mean_chars_from_trial_2: list[float | None]


@attrs.frozen
class MeanScore:
    mean: float
    cases: int


@attrs.frozen
class NoveltyBin:
    from_: float
    to: float
    trials: int
    recovered: int
    rate: float | None


@attrs.frozen
class Novelty:
    """The edit distance from each later trial's actions to those of the nearest earlier trial."""

    later_trials: int
    repeated: float | None
    """The share of later trials that repeat an earlier one exactly."""
    mean: float | None
    bins: list[NoveltyBin]


@attrs.frozen
class Confusion:
    """A confusion matrix, in which a positive is an alarm that the trial is off course."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    false_positive_rate: float | None
    false_negative_rate: float | None


@attrs.frozen
class TrialConfusion:
    """The matrix over whole trials, in which a trial with any alarm is a positive."""

    trials: int
    confusion: Confusion = attrs.field(metadata=INLINE)


@attrs.frozen
class VerifierScore:
    against: Literal["labels", "outcomes"]
    checks: int
    unusable: int
    unlabelled: int
    confusion: Confusion = attrs.field(metadata=INLINE)
    by_trial: TrialConfusion
    alarms: int
    alarms_by_step: dict[str, int]
    median_first_alarm: float | None
    cost: Spend


@attrs.frozen
class ConditionDetails:
    """All that a run recorded about one condition in one setting, beyond its outcomes."""

    cost: Cost
    mishaps: Mishaps
    memory: AdviceSize
    scores: dict[str, MeanScore]
    novelty: Novelty
    verifier: VerifierScore | None
    learning: LearningDetails | None = attrs.field(default=None, metadata=OPTIONAL)


@attrs.frozen
class Treatment:
    """What a condition is, how it differs from the baseline, and when it was played."""

    title: str
    update: str
    update_title: str
    caveat: str | None
    differs: list[str]
    identical_to: str | None
    """The label of an earlier condition with the same configuration."""
    redone_cases: list[str]
    """The cases that were picked out and redone on their own."""
    redone: int
    redone_after_results: bool
    """It is false if nothing but a pilot had been shown before each redo."""
    first_trials_by_session: dict[str, int]
    later_trials_by_session: dict[str, int]


@attrs.frozen
class LabelUse:
    """Which rows of the user's table of labels matched no verdict of a verifier."""

    file: str
    rows: int
    unmatched_lines: list[int]
