"""Which pairs each comparison may analyse, and at what level.

Nothing here is stored. It all follows from the order, the outcomes and the sessions, so a run that
was killed and resumed comes to the same result as one that was not.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from vrl_core.inference.claims import ACROSS, Claim
from vrl_core.inference.intervals import ALPHA, Ints, Mask
from vrl_core.inference.looks import Look, anytime_level, fixed_level, paid_looks
from vrl_core.inference.prefix import in_proportion, leading, reach, whole_streams
from vrl_core.inference.stopping import Decision, Rule, Series
from vrl_core.inference.units import Units, numbered
from vrl_core.runtime.evidence.benchmarks import benchmarks
from vrl_core.runtime.evidence.history import SettingKey, StudyHistory, Version, claims_of
from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.store.records import ArmRecord, Pair, StudyRecord

Arms = Mapping[tuple[int, str], ArmRecord]


@attrs.frozen
class ArmOutcomes:
    """How one condition stands on each pair, in the order."""

    finished: Mask
    solved: Mask
    session: Ints
    """This session finished the pair or gave up on it. It is 0 if none has."""

    @classmethod
    def of(cls, label: str, pairs: Sequence[Pair], arms: Arms) -> "ArmOutcomes":
        found = [arms.get((pair.id, label)) for pair in pairs]
        return cls(
            np.array([arm is not None and arm.unfinished is None for arm in found], bool),
            np.array([arm is not None and arm.first_success is not None for arm in found], bool),
            np.array([arm.session if arm else 0 for arm in found], np.intp),
        )

    @property
    def tried(self) -> Mask:
        return self.session > 0


@attrs.frozen
class Basis:
    """What one comparison's verdict rests on."""

    pairs: Mask
    """This is the prefix that it analyses, as a mask over the whole order."""
    look: int | None
    """The number of this look, or None if nobody planned it and the anytime bound applies."""
    level: Callable[[float], float]
    """It turns an error rate into the nominal level of an interval that keeps to that rate."""


class Evidence:
    """Holds a run's outcomes in the order of play, and says what each claim may rest on."""

    def __init__(
        self,
        study: StudyRecord,
        pairs: Sequence[Pair],
        arms: Arms,
        history: StudyHistory,
        benchmark_of: Mapping[str, str],
    ) -> None:
        """`pairs` are the planned ones, in the order of play."""
        self.study, self.pairs, self.history = study, pairs, history
        self.benchmark_of = benchmark_of
        self.position_of = {pair.id: position for position, pair in enumerate(pairs)}
        numbers = {setting: number for number, setting in enumerate(study.settings)}
        self._setting_of = np.array([numbers[p.environment, p.model] for p in pairs], np.intp)
        self._stratum_of = numbered((p.environment, p.model, p.family) for p in pairs)
        self.benchmarks = {name: self._units(name) for name in dict.fromkeys(benchmark_of.values())}
        self.families = {name: units.families for name, (_, units) in self.benchmarks.items()}
        self.claims = claims_of(study)
        self.groups = history.groups(study, self.families)
        self.update(arms)

    @classmethod
    def of(cls, run: Tables, study: StudyRecord, arms: Arms) -> "Evidence":
        pairs = sorted(run.pairs(), key=lambda pair: pair.position)
        return cls(study, pairs, arms, StudyHistory.of(run), benchmarks(study, run.identities))

    def update(self, arms: Arms) -> None:
        """Take in the outcomes as they now stand."""
        self.columns = {k: ArmOutcomes.of(k, self.pairs, arms) for k in self.study.conditions}
        self._decisions: dict[str, Decision] = {}
        self._prefixes: dict[str, Mask] = {}

    def in_settings(self, settings: Sequence[SettingKey]) -> Mask:
        """Return a mask of the pairs that belong to these settings."""
        chosen = np.array([setting in settings for setting in self.study.settings])
        within: Mask = chosen[self._setting_of]
        return within

    def is_fair(self, settings: Sequence[SettingKey], pairs: Mask) -> bool:
        """Tell whether `pairs` stand for these settings: each is there, with its families' shares.

        Every prefix of a new order does. What a study gains later comes after the pairs already
        played, and until it has caught up they speak only for the study as it was.
        """
        scope = self.in_settings(settings)
        if len(np.unique(self._setting_of[scope & pairs])) < len(settings):
            return False
        # Benchmarks weigh equally however many pairs each has, so each is judged alone.
        parts = (at[scope[at]] for at, _ in self.benchmarks.values())
        return all(in_proportion(self._stratum_of[at], pairs[at]) for at in parts if len(at))

    def decision(self, label: str) -> Decision | None:
        """Return where the stopping rule has got to with a condition, if the study has one."""
        if self.study.stopping is None or label == self.study.baseline:
            return None
        if method := self.study.stops_with(label):
            return self.decision(method)
        if label not in self._decisions:
            intact = not any(map(self.history.lost_cases, self.study.settings))
            rule = Rule(self.study.stopping.effect, self.study.stopping.every, paid=intact)
            alpha = ALPHA / self.groups.size(self.claims.widest[label][0])
            self._decisions[label] = rule.decide(self._series(label), alpha, self._stages)
        return self._decisions[label]

    def needed(self, label: str) -> int:
        """Return the length of the prefix that a condition has to play, as far as is known."""
        if self.study.stopping is None:
            return len(self.pairs)
        served = self.study.conditions if label == self.study.baseline else [label]
        decisions = filter(None, map(self.decision, served))
        return max(len(self.pairs) if each.next_look else each.seen for each in decisions)

    def prefix(self, label: str) -> Mask:
        """Return the pairs on which a condition is compared with the baseline, in any setting."""
        if label not in self._prefixes:
            self._prefixes[label] = self._prefix(label)
        return self._prefixes[label]

    def basis(self, claim: Claim, *, as_planned: bool = True) -> Basis:
        """Return the pairs that a claim is analysed on, and the level that its interval needs.

        `as_planned` is false for any analysis other than the one that the stopping rule saw.
        """
        settings = self.settings_of(claim)
        scope = np.flatnonzero(self.in_settings(settings))
        labels = [label for label in (claim.label, claim.other) if label != self.study.baseline]
        seen = min(leading(self.prefix(label)[scope]) for label in labels)
        pairs = np.zeros(len(self.pairs), bool)
        pairs[scope[:seen]] = True
        unplanned = Basis(pairs, None, lambda alpha: anytime_level(alpha, seen))
        if not as_planned or any(map(self.history.lost_cases, settings)):
            return unplanned
        if decisions := list(filter(None, map(self.decision, labels))):
            decision = min(decisions, key=lambda each: each.seen)
            if seen and seen == np.count_nonzero(scope < decision.seen):
                return Basis(pairs, len(decision.looks), decision.level)
            return unplanned
        earlier = self._earlier_looks(claim, settings, scope, seen)
        if looks := paid_looks(earlier, seen, len(scope)):
            return Basis(pairs, len(looks), lambda alpha: fixed_level(alpha, looks))
        return unplanned

    def final_level(self, claim: Claim, alpha: float, growth: float = 1) -> float:
        """Return the level of one look at `growth` times the planned pairs, after the looks so far.

        A stopping rule has about the same power as that look, so a plan takes this for both.
        """
        settings = self.settings_of(claim)
        scope = np.flatnonzero(self.in_settings(settings))
        if any(map(self.history.lost_cases, settings)):
            return anytime_level(alpha, len(scope))
        earlier = self._earlier_looks(claim, settings, scope, len(scope))
        pairs = math.ceil(len(scope) * growth)
        return fixed_level(alpha, paid_looks(earlier, pairs, pairs))

    def _prefix(self, label: str) -> Mask:
        own, base = self.columns[label], self.columns[self.study.baseline]
        finished, tried = own.finished & base.finished, own.tried & base.tried
        if decision := self.decision(label):
            seen = decision.seen if decision.verdict != "unclear" else reach(finished, tried)
            return np.arange(len(self.pairs)) < seen
        prefix = np.zeros(len(self.pairs), bool)
        for setting in self.study.settings:
            at = np.flatnonzero(self.in_settings([setting]))
            seen = reach(finished[at], tried[at])
            prefix[self._analysable(at, seen, label, self.study.baseline)] = True
        return prefix

    def _analysable(self, at: Ints, seen: int, *labels: str) -> Ints:
        """Return the first `seen` of the pairs `at`, without the streams that they cut short."""
        if self.is_over_streams(*labels) and not self.is_pilot:
            repeats = np.array([self.pairs[n].repeat for n in at.tolist()], np.intp)
            seen = whole_streams(repeats, seen)
        return at[:seen]

    @property
    def is_pilot(self) -> bool:
        """Whether nothing but a pilot has been played, so that no comparison is shown."""
        return bool(self.study.pilot) and not self.history.shown

    def is_over_streams(self, *labels: str) -> bool:
        """Tell whether a comparison of these conditions involves cases that share a memory."""
        return any(self.study.conditions[label].learns for label in labels)

    def settings_of(self, claim: Claim) -> list[SettingKey]:
        """Return the settings that a claim is about."""
        study, (kind, *place) = self.study, claim.scope
        if claim.scope == ACROSS:
            own, other = study.conditions[claim.label], study.conditions[claim.other]
            having = [(e, m) for e, m in study.settings if claim.label in study.conditions_in(e, m)]
            return [(e, m) for e, m in having if own.budget_in(e) == other.budget_in(e)]
        if kind == "seeds":
            recipes = {setting: study.recipe(*setting) for setting in study.settings}
            return [
                setting
                for setting, recipe in recipes.items()
                if recipe and Claim.over_seeds(claim.label, claim.other, recipe) == claim
            ]
        return [(e, m) for e, m in study.settings if [e, m] == place]

    def _earlier_looks(
        self, claim: Claim, settings: Sequence[SettingKey], scope: Ints, seen: int
    ) -> list[Look]:
        """Work out what each session had shown of a comparison by its end."""
        own, other = self.columns[claim.label], self.columns[claim.other]
        finished = own.finished & other.finished
        finished_in = np.maximum(own.session, other.session)
        looks: list[tuple[Version, Look]] = []
        for version in self.history.shown:
            planned = sum(map(version.pairs_in, settings))
            if not planned or not {claim.label, claim.other} <= set(version.study.conditions):
                continue
            by_then = finished & (finished_in <= version.session)
            prefix = np.zeros(len(self.pairs), bool)
            for setting in settings:
                at = np.flatnonzero(self.in_settings([setting]))[: version.pairs_in(setting)]
                reached = reach(by_then[at], np.ones(len(at), bool))
                prefix[self._analysable(at, reached, claim.label, claim.other)] = True
            then = min(seen, leading(prefix[scope]))
            # A cap that is lowered to about what has been seen stops a study where one chooses.
            chosen = any(
                not look.paid and 2 * look.seen > then and version.has_lower_cap_than(earlier)
                for earlier, look in looks
            )
            paid = then == planned or (version.capped and not chosen)
            looks.append((version, Look(then, planned, paid)))
        return [look for _, look in looks]

    @functools.cached_property
    def _stages(self) -> list[Look]:
        """How far the run had got under each earlier size of the study."""
        sessions = self.columns[self.study.baseline].session
        stages = []
        for version in self.history.shown:
            planned = sum(map(version.pairs_in, self.study.settings))
            seen = leading((sessions > 0) & (sessions <= version.session))
            if planned:
                stages.append(Look(min(seen, planned), planned))
        return stages

    def _series(self, label: str) -> Series:
        own, base = self.columns[label], self.columns[self.study.baseline]
        gain = own.solved.astype(np.intp) - base.solved
        # An arm that is unfinished could still solve its pair.
        return Series(
            list(self.benchmarks.values()),
            worst=np.where(base.finished, gain, gain - 1),
            best=np.where(own.finished, gain, gain + 1),
            tried=own.tried & base.tried,
            is_fair=functools.partial(self.is_fair, self.study.settings),
        )

    def _units(self, benchmark: str) -> tuple[Ints, Units]:
        """Return the positions of a benchmark's pairs, and the units that they form."""
        settings = [(e, m) for e, m in self.study.settings if self.benchmark_of[e] == benchmark]
        at = np.flatnonzero(self.in_settings(settings))
        pairs = [self.pairs[position] for position in at.tolist()]
        cases, families = [pair.case for pair in pairs], [pair.family for pair in pairs]
        return at, Units.of(cases, families, self.study.unit)
