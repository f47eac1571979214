"""Lays the pairs of several sources side by side, and takes each outcome from just one of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import attrs

from vrl_core.runtime.evidence.history import SettingKey
from vrl_core.runtime.store.records import Pair
from vrl_core.runtime.study.study import scored_label
from vrl_core.tools.report.sources.agreement import shared_settings_with_common_cases
from vrl_core.tools.report.sources.source import ArmKey, PairKey, Source, key_of

Supplier = tuple[int, ArmKey]
"""The number of a source, and an arm as that source knows it."""


@attrs.define
class Duplicates:
    """The outcomes that one source has, but another supplies."""

    outcomes: int = 0
    differing: Counter[str] = attrs.Factory(Counter)
    """By condition, how many of them the two disagree on."""


class JoinedPairs:
    """The pairs of the joined study. A source is known here by its number in `sources`."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.ids: dict[PairKey, int] = {}
        self._labels = dict.fromkeys(k for source in sources for k in source.study.conditions)
        self._offsets = _repeat_offsets(sources)
        self._ranking = sorted(range(len(sources)), key=lambda number: _rank(sources[number]))
        self._holders: dict[int, dict[int, Pair]] = defaultdict(dict)
        """For each joined pair, that pair in each source that has it, in the order of rank."""
        for number in self._ranking:
            for pair in sources[number].pairs:
                self._holders[self.id_of(number, key_of(pair))][number] = pair
        self.pairs = self._pairs()
        self.streams = self._streams()
        """The source of each stream, by environment, model, repeat and condition."""
        self.suppliers = self._suppliers()
        self.first_arms = self._first_arms()
        """By environment and condition. Conditions have the same one if they truly shared it."""
        self.overlaps = self._overlaps()
        """By the name of the source that is used, and of the one that is not."""

    @property
    def has_further_repeats(self) -> bool:
        return any(self._offsets.values())

    def repeat_of(self, number: int, key: PairKey) -> int:
        """Return the repeat that a source's pair is in the joined study."""
        environment, model, _, repeat = key
        return repeat + self._offsets.get((number, (scored_label(environment), model)), 0)

    def id_of(self, number: int, key: PairKey) -> int:
        """Return the id of a source's pair in the joined study, and give it one if it is new."""
        return self.ids.setdefault((*key[:3], self.repeat_of(number, key)), len(self.ids))

    def _overlaps(self) -> dict[tuple[str, str], Duplicates]:
        found: dict[tuple[str, str], Duplicates] = defaultdict(Duplicates)
        for (joined, label), (supplier, key) in self.suppliers.items():
            kept = self.sources[supplier]
            for number, pair in self._holders[joined].items():
                other = self.sources[number]
                if (
                    number != supplier
                    and kept.has_finished(*key)
                    and _has_played(other, pair, label)
                ):
                    found[kept.name, other.name].outcomes += 1
                    if other.arms[pair.id, label].first_success != kept.arms[key].first_success:
                        found[kept.name, other.name].differing[label] += 1
        return dict(found)

    def _pairs(self) -> list[Pair]:
        """Number the pairs afresh. Each keeps its place in a stream, if any source gives it one."""
        positions = {joined: position for position, joined in enumerate(self._order())}
        ordinals: dict[tuple[str, str], int] = {}
        families = {}
        for source in self.sources:
            for pair in source.pairs:
                ordinals.setdefault((pair.environment, pair.case), len(ordinals))
                if pair.family:
                    families[pair.environment, pair.case] = pair.family
        pairs = []
        for joined, holders in self._holders.items():
            streamed = (each for each in holders.items() if each[1].stream_position is not None)
            number, pair = next(streamed, next(iter(holders.items())))
            pairs.append(
                attrs.evolve(
                    pair,
                    id=joined,
                    repeat=self.repeat_of(number, key_of(pair)),
                    family=families.get((pair.environment, pair.case)),
                    ordinal=ordinals[pair.environment, pair.case],
                    position=positions[joined],
                )
            )
        return sorted(pairs, key=lambda pair: (pair.ordinal, pair.repeat))

    def _order(self) -> list[int]:
        """Return the order of play. No outcome bears on it, so each prefix is a fair sample.

        It is that of a source which has every pair, or else the sources take turns in proportion
        to their sizes, as the settings of one study do.
        """
        holders = self._holders
        for number in self._ranking:
            if len(self.sources[number].pairs) == len(holders):
                return sorted(holders, key=lambda joined: holders[joined][number].position)
        settings = [setting for source in self.sources for setting in source.study.settings]
        environments, models = ([setting[side] for setting in settings] for side in (0, 1))
        turns: dict[int, tuple[float, ...]] = {}
        for number in self._ranking:
            for setting, pairs in self.sources[number].planned().items():
                offset = self._offsets[number, setting]
                tie = environments.index(setting[0]), models.index(setting[1]), number
                for place, pair in enumerate(sorted(pairs, key=lambda pair: pair.position)):
                    joined = self.id_of(number, key_of(pair))
                    turns.setdefault(joined, (offset, place / len(pairs), *tie))
        return sorted(turns, key=turns.__getitem__)

    def _suppliers(self) -> dict[ArmKey, Supplier]:
        """Take each arm from the first source that finished it, but a stream from one source.

        Only a frozen memory can have cases outside that source, and those teach it nothing.
        """
        suppliers = {}
        for pair in self.pairs:
            holders = self._holders[pair.id]
            for label in self._labels:
                able = [n for n in holders if label in self.sources[n].study.conditions]
                stream = self.streams.get((pair.environment, pair.model, pair.repeat, label))
                if stream is not None and stream in able:
                    able = [stream]
                finished = [n for n in able if _has_played(self.sources[n], holders[n], label)]
                if able:
                    number = (finished or able)[0]
                    suppliers[pair.id, label] = number, (holders[number].id, label)
        return suppliers

    def _streams(self) -> dict[tuple[str, str, int, str], int]:
        """Choose the source that has got furthest with each stream."""
        progress: dict[tuple[str, str, int, str], Counter[int]] = defaultdict(Counter)
        for pair in self.pairs:
            for number, own in self._holders[pair.id].items():
                source = self.sources[number]
                for label, condition in source.study.conditions.items():
                    if condition.learns:
                        stream = pair.environment, pair.model, pair.repeat, label
                        progress[stream][number] += _has_played(source, own, label)
        return {stream: done.most_common(1)[0][0] for stream, done in progress.items()}

    def _first_arms(self) -> dict[tuple[str, str], str]:
        """Name each condition's first trial, adding a `+` if another run played it separately."""
        marks: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for pair in self.pairs:
            for label in self._labels:
                if supplier := self.suppliers.get((pair.id, label)):
                    number, key = supplier
                    if mark := self.sources[number].first_trials.get(key):
                        marks[pair.environment, label][pair.id] = mark
        names = {}
        for environment in dict.fromkeys(pair.environment for pair in self.pairs):
            shared: dict[str, dict[int, str]] = {}
            for label in self._labels:
                name, own = self._first_arm(environment, label), marks[environment, label]
                while any(shared.get(name, {}).get(p, mark) != mark for p, mark in own.items()):
                    name += "+"
                shared.setdefault(name, {}).update(own)
                names[environment, label] = name
        return names

    def _first_arm(self, environment: str, label: str) -> str:
        """Return the name under which a run stores a condition's first trial."""
        records = (source.study.conditions.get(label) for source in self.sources)
        names = (record.first.get(environment) for record in records if record)
        return next(filter(None, names), "#")


def _has_played(source: Source, pair: Pair, label: str) -> bool:
    return label in source.study.conditions and source.has_finished(pair.id, label)


def _rank(source: Source) -> tuple[bool, int, list[tuple[str, str]]]:
    """Put runs before tables from elsewhere, larger studies before smaller, and older before newer.

    The order in which the user names them must not choose between two plays of a pair.
    """
    size = len(source.pairs) * len(source.study.conditions)
    starts = sorted((session.started, mark) for mark, session in source.sessions.items())
    return source.foreign, -size, starts


def _repeat_offsets(sources: Sequence[Source]) -> dict[tuple[int, SettingKey], int]:
    """Say how far each source's repeats move up, so that two seeds never meet in one pair."""
    repeated = {
        setting
        for number, source in enumerate(sources)
        for earlier in sources[:number]
        if earlier.study.seed != source.study.seed
        for setting in shared_settings_with_common_cases(earlier, source)
    }
    repeats: dict[SettingKey, dict[int, int]] = defaultdict(dict)
    for source in sources:
        seed = source.study.seed
        for setting in source.study.settings:
            repeats[setting][seed] = max(repeats[setting].get(seed, 0), source.study.repeats)
    offsets = {}
    for number, source in enumerate(sources):
        for setting in source.study.settings:
            before = list(repeats[setting]).index(source.study.seed) if setting in repeated else 0
            offsets[number, setting] = sum(list(repeats[setting].values())[:before])
    return offsets
