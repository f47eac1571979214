"""One shape for all that a run's verdicts rest on, whether it was read from a run or a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import attrs

from vrl_core.runtime.evidence.history import SettingKey, StudyHistory
from vrl_core.runtime.store.records import (
    ArmRecord,
    ConditionRecord,
    Pair,
    SessionRecord,
    StudyRecord,
)
from vrl_core.runtime.store.servers import ServerRecord
from vrl_core.runtime.store.streams import LessonRecord
from vrl_core.runtime.store.tallies import Rows

ArmKey = tuple[int, str]
"""A pair's id and a condition's label."""
PairKey = tuple[str, str, str, int]
"""An environment, a model, a case and a repeat."""
ConditionKey = tuple[str, str, str]
"""An environment, a model and a condition's label."""


@attrs.frozen
class PartialStudy(StudyRecord):
    """A study that need not have every model in every environment, or every condition in each."""

    present: tuple[SettingKey, ...] = ()
    absent: frozenset[ConditionKey] = frozenset()

    @classmethod
    def of(cls, study: StudyRecord, settings: Sequence[SettingKey]) -> "PartialStudy":
        fields = {field.name: getattr(study, field.name) for field in attrs.fields(StudyRecord)}
        used = {environment for environment, _ in settings}
        fields["environments"] = {k: each for k, each in study.environments.items() if k in used}
        present = [(e, m) for e in study.environments for m in study.models if (e, m) in settings]
        return cls(**fields, present=tuple(present))

    @property
    def settings(self) -> list[SettingKey]:
        return list(self.present)

    def conditions_in(self, environment: str, model: str) -> dict[str, ConditionRecord]:
        return {
            label: condition
            for label, condition in self.conditions.items()
            if label == self.baseline or (environment, model, label) not in self.absent
        }


@attrs.frozen
class Recording:
    """The trials and calls that a run has, and a table does not."""

    trials: Rows
    used_calls: Rows
    """The calls that the results came from."""
    paid_calls: Rows
    """Every answered call, once."""
    lost_calls: Rows
    pair_ids: Mapping[PairKey, int]
    """Every pair that was ever planned."""
    training: Sequence[Pair]
    lessons: Sequence[LessonRecord]
    rebuilt: Sequence[ArmKey]
    servers: dict[str, ServerRecord]


@attrs.frozen
class ArmUsage:
    """What one condition used on one pair, with its first trial."""

    totals: Mapping[str, float | None]
    """By the name of an exported column. None is unknown."""
    tokens_by_trial: Sequence[float] | None
    cost_usd_by_trial: Sequence[float] | None


@attrs.frozen
class Judgement:
    """What was concluded about a condition in a setting, from more than its outcomes."""

    trials: int
    """Its T. For a condition that matches another's spend, that is the most that it played."""
    fault: str | None = None
    withheld: str | None = None
    """Why it can have no verdict, other than a fault."""


@attrs.frozen(kw_only=True)
class Source:
    name: str
    """What messages call it: the path that the user gave."""
    study: StudyRecord
    pairs: Sequence[Pair]
    """The planned pairs. Those of a setting are in their environment's order."""
    arms: Mapping[ArmKey, ArmRecord]
    history: StudyHistory = attrs.Factory(StudyHistory)
    benchmark_of: Mapping[str, str] = attrs.Factory(dict)
    sessions: Mapping[str, SessionRecord] = attrs.Factory(dict)
    """By a mark that a session keeps in every copy and export of its run."""
    instances: Mapping[int, str] = attrs.Factory(dict)
    """For each pair, the suite, task, state and seed of its case."""
    services: Mapping[str, Mapping[str, Sequence[str]]] = attrs.Factory(dict)
    """By environment, what each of its outside services said that it is."""
    code: Mapping[str, Sequence[str]] = attrs.Factory(dict)
    """By arm, the digests of the code that advised its trials."""
    taught_on: Mapping[str, str] = attrs.Factory(dict)
    """By environment, the cases that memories learn on, whatever order the seed gave them."""

    recording: Recording | None = None
    """Only a run has this. The next three fields sum it up for a table or a join."""
    first_trials: Mapping[ArmKey, str] = attrs.Factory(dict)
    """Two finished arms have the same value only if they went on from the very same trial."""
    usage: Mapping[ArmKey, ArmUsage] = attrs.Factory(dict)
    judgements: Mapping[ConditionKey, Judgement] = attrs.Factory(dict)

    foreign: bool = False
    """It is a table from another harness, so its study is assumed and not known."""
    parts: Sequence[str] = ()
    """The names of the sources that it was joined from."""
    notes: Sequence[str] = ()

    def planned(self) -> dict[SettingKey, list[Pair]]:
        """Return the pairs of each setting, with the settings in the study's order."""
        found = defaultdict(list)
        for pair in self.pairs:
            found[pair.environment, pair.model].append(pair)
        return {setting: found[setting] for setting in self.study.settings if setting in found}

    def has_finished(self, pair: int, label: str) -> bool:
        arm = self.arms.get((pair, label))
        return arm is not None and arm.unfinished is None


def key_of(pair: Pair) -> PairKey:
    return pair.environment, pair.model, pair.case, pair.repeat
