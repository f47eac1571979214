"""Joins the trials and calls of several runs, so that each counts once and where it belongs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.servers import ServerRecord
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.sources.joined_pairs import JoinedPairs
from vrl_core.tools.report.sources.source import ArmKey, Recording, key_of


@attrs.frozen
class _Part:
    """One run's recording, and what becomes of it in the joined study."""

    recording: Recording
    pair_of: Mapping[int, int]
    session_of: Mapping[int, int]
    arms: Mapping[ArmKey, list[str]]
    """For each of its pairs and arms that supplies results, the joined arms that get them."""

    def supplied(self, rows: Rows) -> Rows:
        names = [self.arms.get(key, []) for key in rows[["pair", "arm"]].tolist()]
        found = self.renumbered(np.repeat(rows, np.fromiter(map(len, names), np.intp)))
        found["arm"] = [name for each in names for name in each]
        return found

    def renumbered(self, rows: Rows) -> Rows:
        rows = rows.copy()
        rows["pair"] = [self.pair_of[pair] for pair in rows["pair"].tolist()]
        if "session" in (rows.dtype.names or ()):
            rows["session"] = [self.session_of[session] for session in rows["session"].tolist()]
        return rows


def joined_recording(
    joined: JoinedPairs, study: StudyRecord, sessions: Sequence[Mapping[int, int]]
) -> Recording:
    """`sessions` maps each run's own sessions to their joined numbers."""
    supplied = _supplied_arms(joined, study)
    parts, training = [], {}
    for number, source in enumerate(joined.sources):
        assert source.recording
        pair_of = {id: joined.id_of(number, key) for key, id in source.recording.pair_ids.items()}
        parts.append(_Part(source.recording, pair_of, sessions[number], supplied[number]))
        for pair in source.recording.training:
            repeat = joined.repeat_of(number, key_of(pair))
            training[pair_of[pair.id]] = attrs.evolve(pair, id=pair_of[pair.id], repeat=repeat)
    current = {
        (pair.id, arm)
        for pair in (*joined.pairs, *training.values())
        for arm in study.arms(pair.environment)
    }
    lessons = [
        attrs.evolve(lesson, pair=part.pair_of[lesson.pair], arm=arm)
        for part in parts
        for lesson in part.recording.lessons
        for arm in part.arms.get((lesson.pair, lesson.arm), [])
    ]
    return Recording(
        trials=np.concatenate([part.supplied(part.recording.trials) for part in parts]),
        used_calls=np.concatenate([part.supplied(part.recording.used_calls) for part in parts]),
        paid_calls=_paid(parts, [part.recording.paid_calls for part in parts], current),
        lost_calls=_paid(parts, [part.recording.lost_calls for part in parts], current),
        pair_ids=joined.ids,
        training=list(training.values()),
        lessons=sorted(lessons, key=lambda lesson: lesson.cases),
        rebuilt=[
            (part.pair_of[key[0]], arm)
            for part in parts
            for key in part.recording.rebuilt
            for arm in part.arms.get(key, [])
        ],
        servers=_servers([part.recording for part in parts]),
    )


def _supplied_arms(joined: JoinedPairs, study: StudyRecord) -> list[dict[ArmKey, list[str]]]:
    """Return `_Part.arms` for each run."""
    found: list[dict[ArmKey, list[str]]] = [defaultdict(list) for _ in joined.sources]

    def supply(number: int, own: int, environment: str, label: str, with_first: bool) -> None:
        found[number][own, label].append(label)
        if with_first:
            first = joined.sources[number].study.conditions[label].first[environment]
            found[number][own, first].append(study.conditions[label].first[environment])

    for pair in joined.pairs:
        suppliers = {k: joined.suppliers.get((pair.id, k)) for k in study.conditions}
        arms = [(each[0], *each[1]) for each in suppliers.values() if each]
        # A shared first trial comes from an arm that finished, since that one surely has it.
        arms.sort(key=lambda arm: not joined.sources[arm[0]].has_finished(*arm[1:]))
        firsts = set()
        for number, own, label in arms:
            first = study.conditions[label].first[pair.environment]
            supply(number, own, pair.environment, label, first not in firsts)
            firsts.add(first)
    for number, source in enumerate(joined.sources):
        for pair in source.recording.training if source.recording else ():
            stream = pair.environment, pair.model, joined.repeat_of(number, key_of(pair))
            for label in source.study.conditions:
                if joined.streams.get((*stream, label)) == number:
                    supply(number, pair.id, pair.environment, label, True)
    return found


def _paid(parts: Sequence[_Part], tables: Sequence[Rows], current: set[ArmKey]) -> Rows:
    """Return each call once, though `vrl run --from` copies calls from one run into another.

    Work that two runs each paid for is on the ledger twice. The copy that is not used is redone.
    """
    used, unused = [], []
    for number, (part, own) in enumerate(zip(parts, tables, strict=True)):
        rows = part.renumbered(own)
        contents = rows[[name for name in rows.dtype.names or () if name != "redone"]].tolist()
        names = [part.arms.get(key) for key in own[["pair", "arm"]].tolist()]
        for row, content, arms in zip(rows, contents, names, strict=True):
            if arms:
                row["arm"] = arms[0]
                used.append((number, repr(content), row))
            else:
                row["redone"] |= (row["pair"], row["arm"]) in current
                unused.append((number, repr(content), row))
    owners: dict[str, int] = {}
    kept = [row for n, content, row in (*used, *unused) if owners.setdefault(content, n) == n]
    return np.array(kept, tables[0].dtype)


def _servers(recordings: Sequence[Recording]) -> dict[str, ServerRecord]:
    found: dict[str, ServerRecord] = defaultdict(ServerRecord)
    for recording in recordings:
        for table, own in recording.servers.items():
            record = found[table]
            record.models.update(own.models)
            record.fingerprints.update(own.fingerprints)
            record.providers.update(own.providers)
            record.notes.extend(note for note in own.notes if note not in record.notes)
    return dict(found)
