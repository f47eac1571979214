"""The versions of a study whose results could be seen, and what has changed since."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import attrs

from vrl_core.inference.claims import Claims, ClaimScope, Groups
from vrl_core.inference.looks import FEWEST_PAIRS
from vrl_core.inference.units import choose_unit
from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.study.keys import Stopping

SettingKey = tuple[str, str]


@attrs.frozen
class Version:
    """The study as one session ran it."""

    session: int
    study: StudyRecord
    capped: bool
    redone: frozenset[str] = frozenset()
    """The conditions that it played again, on some cases or on all."""

    def pairs_in(self, setting: SettingKey) -> int:
        if setting not in self.study.settings:
            return 0
        return self.study.environments[setting[0]].cases * self.study.repeats

    def has_lower_cap_than(self, other: "Version") -> bool:
        own, theirs = self.study.limits, other.study.limits
        caps = [(own.tokens, theirs.tokens), (own.cost_usd, theirs.cost_usd)]
        return any(now is not None and (then is None or now < then) for now, then in caps)


@attrs.frozen
class StudyHistory:
    shown: Sequence[Version] = ()
    """The sessions at whose end there were results to compare, oldest first."""
    dropped: Mapping[SettingKey, int] = attrs.Factory(dict)
    """How many pairs each setting has lost after their results could be seen."""
    tilted: Collection[SettingKey] = ()
    """These settings have lost a pair on which the conditions differed."""

    @classmethod
    def of(cls, run: Tables) -> "StudyHistory":
        sessions = zip(run.sessions(), reversed(list(run.studies())), strict=True)
        versions = [
            Version(each.id, study, each.capped, frozenset([*each.redone, *each.redone_cases]))
            for each, study in sessions
        ]
        first = min([run.first_session_with_results() or math.inf, *_erased_sessions(versions)])
        # Once results have been shown, a pilot hides nothing, and so is a session like any other.
        shown = list(itertools.dropwhile(lambda v: v.session < first or v.study.pilot, versions))
        by_session = {version.session: version for version in shown}
        dropped: Counter[SettingKey] = Counter()
        tilted = set()
        for pair in run.dropped_pairs():
            if version := by_session.get(pair.session):
                setting = pair.environment, pair.model
                dropped[setting] += 1
                if pair.conditions_differed and version.pairs_in(setting) >= FEWEST_PAIRS:
                    tilted.add(setting)
        return cls(shown, dropped, tilted)

    @property
    def redone(self) -> list[str]:
        """It names a condition once for each time that it was redone after results were shown."""
        # A redo comes at the start of its session, and so before that session's own results.
        return [label for version in self.shown[1:] for label in version.redone]

    def lost_cases(self, setting: SettingKey) -> bool:
        """Tell whether the pairs that were taken away could have carried or tipped a verdict."""
        return self.dropped.get(setting, 0) >= FEWEST_PAIRS or setting in self.tilted

    def groups(self, now: StudyRecord, families: Mapping[str, int]) -> Groups:
        """Count the comparisons, with every one that an earlier version made or could have."""
        studies = [version.study for version in self.shown]
        distinct = {_fingerprint(study): claims_of(study) for study in studies}
        analyses = len({(_units(study, families), study.stopping) for study in [*studies, now]})
        groups = Groups.of(claims_of(now), list(distinct.values()), analyses, self.redone)
        if gone := len(self._dropped_settings(now)):
            # Any other choice of as many settings could have been kept instead.
            choices = 1 + math.comb(len(now.settings) + gone, gone)
            groups = attrs.evolve(groups, primary_count=groups.primary_count * choices)
        return groups

    def changes(self, now: StudyRecord, families: Mapping[str, int]) -> Iterator[str]:
        """Yield a phrase for each thing that was changed after results could be seen."""
        for study in (version.study for version in self.shown):
            if gone := [label for label in study.conditions if label not in now.conditions]:
                yield f"{', '.join(gone)} left the study"
            if study.baseline != now.baseline:
                yield f"the baseline was {study.baseline}"
            elif _primary(study, now) != _primary(now, study):
                yield f"the primary conditions were {', '.join(claims_of(study).labels) or 'none'}"
            if _units(study, families) != _units(now, families):
                yield f"the unit was the {' or '.join(sorted(set(_units(study, families))))}"
            if study.stopping != now.stopping:
                yield _rule(study.stopping)
        for environment, model in self._dropped_settings(now):
            yield f"the setting {environment} / {model} left the study"
        for (environment, model), pairs in self.dropped.items():
            if (environment, model) in now.settings:
                yield f"{pairs:,} of the pairs played in {environment} / {model} left the study"

    def _dropped_settings(self, now: StudyRecord) -> list[SettingKey]:
        return [setting for setting in self.dropped if setting not in now.settings]


def claims_of(study: StudyRecord) -> Claims:
    """Return the comparisons that a study makes."""
    places = []
    for environment, model in study.settings:
        conditions = study.conditions_in(environment, model)
        rivals = {label: each for label, each in conditions.items() if label != study.baseline}
        budget = study.conditions[study.baseline].budget_in(environment)
        equal = {label: each.budget_in(environment) == budget for label, each in rivals.items()}
        matches = {k: c.match for k, c in rivals.items() if c.match and not equal[k]}
        places.append(
            ClaimScope(environment, model, study.recipe(environment, model), equal, matches)
        )
    return Claims.of(places, study.baseline, study.primary)


def same_analysis(one: StudyRecord, other: StudyRecord, families: Mapping[str, int]) -> bool:
    """Tell whether two versions make the same claims in the same units, however they say so."""
    return claims_of(one) == claims_of(other) and _units(one, families) == _units(other, families)


def _erased_sessions(versions: Sequence[Version]) -> Iterator[int]:
    """Yield the sessions whose conditions have all been redone since.

    The store may have nothing left of their results, so they are taken to have shown some.
    """
    redone_since: set[str] = set()
    for version in reversed(versions):
        if redone_since.issuperset(version.study.conditions):
            yield version.session
        redone_since |= version.redone


def _rule(stopping: Stopping | None) -> str:
    if stopping is None:
        return "there was no stopping rule"
    return f"the stopping rule had effect = {stopping.effect:g} and every = {stopping.every}"


def _fingerprint(study: StudyRecord) -> object:
    return tuple(study.settings), tuple(study.conditions), study.baseline, study.primary


def _primary(study: StudyRecord, other: StudyRecord) -> set[str]:
    """Return the primary conditions of `study` that `other` has too."""
    return set(study.primary or study.conditions) & set(other.conditions) - {study.baseline}


def _units(study: StudyRecord, families: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(choose_unit(count, study.unit) for count in families.values() if count)
