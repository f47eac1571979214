"""Joins several sources into the one study that they are parts of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.evidence.benchmarks import benchmarks
from vrl_core.runtime.evidence.history import SettingKey, StudyHistory, Version
from vrl_core.runtime.store.records import ConditionRecord, SessionRecord, StudyRecord
from vrl_core.tools.report.sources.agreement import check_agreement
from vrl_core.tools.report.sources.joined_pairs import JoinedPairs
from vrl_core.tools.report.sources.joined_recordings import joined_recording
from vrl_core.tools.report.sources.source import (
    ConditionKey,
    Judgement,
    PartialStudy,
    Source,
    key_of,
)

K = TypeVar("K")
V = TypeVar("V")


def join(given: Sequence[Source]) -> Source:
    """Raise `ConfigError` if the sources mean different things by the same label."""
    sources, notes = _without_copies(given)
    if len(sources) == 1:
        return attrs.evolve(sources[0], notes=[*notes, *sources[0].notes])
    check_agreement(sources)
    joined = JoinedPairs(sources)
    study = _study(sources, joined)
    sessions = _sessions(sources)
    numbers = [{s.id: sessions[mark].id for mark, s in each.sessions.items()} for each in sources]
    arms, usage = {}, {}
    for key, (number, own) in joined.suppliers.items():
        if arm := sources[number].arms.get(own):
            arms[key] = attrs.evolve(arm, session=numbers[number].get(arm.session, 1))
        if used := sources[number].usage.get(own):
            usage[key] = used
    history = _history(joined, study)
    recording = None
    if all(source.recording for source in sources):
        recording = joined_recording(joined, study, numbers)
    return Source(
        name=" + ".join(source.name for source in sources),
        study=study,
        pairs=joined.pairs,
        arms=arms,
        history=history,
        benchmark_of=_benchmarks(sources, study),
        sessions=sessions,
        services=_first_of(source.services for source in sources),
        recording=recording,
        usage=usage,
        judgements=_judgements(sources),
        parts=[source.name for source in sources],
        notes=[*notes, *_notes(joined, history), *(n for each in sources for n in each.notes)],
    )


def _without_copies(given: Sequence[Source]) -> tuple[list[Source], list[str]]:
    """Leave out a source that is a copy, an export or an earlier state of another."""
    finished = [_finished(source) for source in given]
    kept, notes = list(range(len(given))), []

    def holds(whole: int, part: int) -> bool:
        ours, theirs = given[whole], given[part]
        return (
            bool(theirs.sessions)
            and theirs.sessions.keys() <= ours.sessions.keys()
            and finished[part] <= finished[whole]
        )

    # Of two equal ones, the table goes before the run, and the later before the earlier.
    for part in sorted(kept, key=lambda number: (given[number].recording is not None, -number)):
        if wholes := [whole for whole in kept if whole != part and holds(whole, part)]:
            kept.remove(part)
            notes.append(
                f"{given[wholes[0]].name} holds all of {given[part].name}: it counts once."
            )
    return [given[number] for number in kept], notes


def _finished(source: Source) -> set[object]:
    return {
        (key_of(pair), label)
        for pair in source.pairs
        for label in source.study.conditions
        if source.has_finished(pair.id, label)
    }


def _first_of(mappings: Iterable[Mapping[K, V]]) -> dict[K, V]:
    """Merge the mappings, so that each key has its first value."""
    merged: dict[K, V] = {}
    for mapping in mappings:
        merged |= {key: value for key, value in mapping.items() if key not in merged}
    return merged


def _study(sources: Sequence[Source], joined: JoinedPairs) -> StudyRecord:
    studies = [source.study for source in sources]
    # A study of one condition calls that its baseline, without having chosen it.
    lead = max(studies, key=lambda study: len(study.conditions) > 1 or study.baseline == "retry")
    environments = _first_of(study.environments for study in studies)
    environments |= {
        k: each for s in studies for k, each in s.environments.items() if each.training
    }
    study = attrs.evolve(
        lead,
        name=" + ".join(dict.fromkeys(study.name for study in studies)),
        interval="default" if any(s.interval == "default" for s in studies) else lead.interval,
        limits=attrs.evolve(lead.limits, cost_usd=None, tokens=None),
        environments=environments,
        models=_first_of(study.models for study in studies),
        conditions=_first_of(study.conditions for study in studies),
        primary=_primary(studies, lead.baseline),
        pilot=_pilot(sources),
    )
    conditions = {label: _condition(label, study, studies, joined) for label in study.conditions}
    settings = [setting for each in studies for setting in each.settings]
    whole = PartialStudy.of(attrs.evolve(study, conditions=conditions), settings)
    return attrs.evolve(whole, absent=_absent(whole, studies))


def _absent(whole: StudyRecord, parts: Sequence[StudyRecord]) -> frozenset[ConditionKey]:
    """Return the conditions that no part has in a setting, and that are thus not compared there.

    A stopping rule or a group of seeds decides on several settings at once, and so needs them all.
    """
    if whole.stopping or any(whole.recipe(*setting) for setting in whole.settings):
        return frozenset()

    def planned(study: StudyRecord) -> set[ConditionKey]:
        return {(*setting, label) for setting in study.settings for label in study.conditions}

    return frozenset(planned(whole).difference(*map(planned, parts)))


def _condition(
    label: str, whole: StudyRecord, parts: Sequence[StudyRecord], joined: JoinedPairs
) -> ConditionRecord:
    """Where no run says what budget a condition has, it is taken to have the baseline's."""
    records = [p.conditions[k] for k in (label, whole.baseline) for p in parts if k in p.conditions]
    defaults = {name: environment.budget for name, environment in whole.environments.items()}
    return attrs.evolve(
        whole.conditions[label],
        budgets=defaults | _first_of(record.budgets for record in records),
        first={name: joined.first_arms[name, label] for name in whole.environments},
    )


def _primary(studies: Sequence[StudyRecord], baseline: str) -> tuple[str, ...] | None:
    """A condition is primary if any of the studies claims it. One that names none claims all."""
    if all(study.primary is None for study in studies):
        return None
    claimed = [k for s in studies for k in s.primary or s.conditions if k != baseline]
    return tuple(dict.fromkeys(claimed)) or None


def _pilot(sources: Sequence[Source]) -> int | None:
    runs = [source for source in sources if not source.foreign]
    pilots = [source for source in runs if source.study.pilot and not source.history.shown]
    if pilots and len(pilots) < len(runs):
        raise ConfigError(
            f"{pilots[0].name} is a pilot, which shows no comparison. Leave it out, or go on with "
            "it by `vrl run`."
        )
    return pilots[0].study.pilot if pilots else None


def _sessions(sources: Sequence[Source]) -> dict[str, SessionRecord]:
    """Number the sessions afresh. One that was copied into several runs stays one session."""
    # If the runs have different conditions, the report is to say which came from where.
    is_mixed = len({frozenset(source.study.conditions) for source in sources}) > 1
    found: dict[str, SessionRecord] = {}
    for source in sources:
        for mark, session in source.sessions.items():
            origin = session.source or (source.name if is_mixed and source.recording else None)
            found.setdefault(mark, attrs.evolve(session, id=len(found) + 1, source=origin))
    return found


def _history(joined: JoinedPairs, study: StudyRecord) -> StudyHistory:
    """Count every comparison that any part has made, but take the parts together as one look.

    A version of session 0 has shown no pair, so it is not a look. A part that did have earlier
    looks had them along an order of its own, and only the anytime bound can stand in for those.
    """
    versions: dict[str, Version] = {}
    for source in joined.sources:
        marks = {session.id: mark for mark, session in source.sessions.items()}
        versions |= {marks.get(each.session, ""): each for each in source.history.shown}
    shown = [
        # A study of one condition has made no comparison of its own.
        attrs.evolve(each, session=0, study=each.study if len(each.study.conditions) > 1 else study)
        for each in versions.values()
    ]
    # Where two runs played a method on the same pairs, one could be picked, as after `--redo`.
    for overlap in joined.overlaps.values():
        if replayed := frozenset(overlap.differing) - {study.baseline}:
            shown.append(Version(0, study, False, replayed))
    dropped: Counter[SettingKey] = Counter()
    tilted = set()
    for source in joined.sources:
        dropped.update(source.history.dropped)
        tilted |= {*source.history.tilted, *_looked_at_before(source)}
    return StudyHistory(shown, dropped, tilted)


def _looked_at_before(source: Source) -> Iterator[SettingKey]:
    for setting, pairs in source.planned().items():
        for version in source.history.shown:
            planned = version.pairs_in(setting)
            capped = version.capped and version.study.stopping is None
            if planned and (capped or planned != len(pairs)):
                yield setting


def _benchmarks(sources: Sequence[Source], study: StudyRecord) -> dict[str, str]:
    """Environments are one benchmark if they are in the joined study, or were in any part."""
    instances = defaultdict(set)
    for source in sources:
        for pair in source.pairs:
            instances[pair.environment].add(source.instances.get(pair.id))
    found = benchmarks(study, lambda environment: instances[environment] - {None})
    for source in sources:
        members: dict[str, str] = {}
        for environment, benchmark in source.benchmark_of.items():
            kept, merged = found[members.setdefault(benchmark, environment)], found[environment]
            found = {name: kept if each == merged else each for name, each in found.items()}
    return found


def _judgements(sources: Sequence[Source]) -> dict[ConditionKey, Judgement]:
    """What one part withholds stays withheld, however the others fared."""
    parts = defaultdict(list)
    for source in sources:
        for key, judgement in source.judgements.items():
            parts[key].append(judgement)
    return {
        key: Judgement(
            trials=max(each.trials for each in found),
            fault=next(filter(None, (each.fault for each in found)), None),
            withheld=next(filter(None, (each.withheld for each in found)), None),
        )
        for key, found in parts.items()
    }


def _notes(joined: JoinedPairs, history: StudyHistory) -> Iterator[str]:
    yield (
        f"This report joins {', '.join(source.name for source in joined.sources)} as one planned "
        "look. Runs do not record why they were made: if one was added or left out because of "
        "results, the intervals are too narrow."
    )
    if joined.has_further_repeats:
        yield "A case that was played under another seed counts as a further repeat."
    for (kept, other), overlap in joined.overlaps.items():
        note = f"{overlap.outcomes:,} outcomes of {other} are also in {kept}, and count once."
        if differing := overlap.differing.total():
            note += f" {differing:,} of them differ. Runs with different seeds count as repeats."
        yield note
    if history.tilted:
        yield (
            "One of the runs was extended, capped or cut down after it had shown results, which "
            "the joined order cannot follow. A report on it alone has narrower intervals."
        )
