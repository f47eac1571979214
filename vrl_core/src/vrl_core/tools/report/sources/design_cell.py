"""The cell of an exported table that carries its run's design, packed as text.

Verdicts rest on more than outcomes: on budgets, streams, a stopping rule, and earlier versions of
the study. With those at hand, a table is analysed by the same code as its run. The cell holds plain
data, and nothing that it names is ever imported.
"""

import base64
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

import attrs
import cattrs
import zstandard

from vrl_core.inference.units import numbered
from vrl_core.runtime.evidence.history import Version
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.store.records import (
    ArmRecord,
    EnvironmentRecord,
    Pair,
    PluginRecord,
    SessionRecord,
    StudyRecord,
    dumps,
    loads,
)
from vrl_core.runtime.study.sweeps import Sweep
from vrl_core.tools.report.sources.source import ArmKey, ConditionKey, Judgement, Source

T = TypeVar("T")

PREFIX = "vrl1:"
MOST_CHARS = 32_000
"""Excel cuts a cell at 32,767 characters, so a longer design goes on in further columns."""
MOST_BYTES = 64_000_000
MOST_TRIALS = 100_000

_MAY_BE_A_LOCATION = re.compile(
    r"""[/\\@]                # a path, a URL, or a user at a host
    | \w\.[A-Za-z]            # a host or a file
    | \w:\d | ::              # a port, or IPv6
    | \d\.\d+\.\d+\.\d        # IPv4
    """,
    re.VERBOSE,
)


@attrs.frozen
class OmittedPair:
    """A planned pair on which some conditions have no row, since the report does not count them."""

    pair: Pair
    instance: str
    arms: dict[str, ArmRecord]
    """How those conditions fared, if they played it at all."""
    first_trials: dict[str, str]


@attrs.frozen
class DesignCell:
    """The fields of a `Source` that do not belong to any one row."""

    study: StudyRecord
    shown: list[Version]
    dropped: list[tuple[str, str, int]]
    tilted: list[tuple[str, str]]
    benchmark_of: dict[str, str]
    sessions: dict[str, SessionRecord]
    services: dict[str, dict[str, list[str]]]
    code: dict[str, list[str]]
    taught_on: dict[str, str]
    judgements: list[tuple[ConditionKey, Judgement]]
    checksums: list[tuple[ConditionKey, str]]
    exported: list[ConditionKey]
    """The conditions that had rows, in each setting."""
    omitted: list[OmittedPair]


def column_name(number: int) -> str:
    """Return the name of the column for a piece of the design, counting from 1."""
    return "design" if number == 1 else f"design_{number}"


def pack(source: Source, rows: Collection[ArmKey]) -> list[str]:
    """Return the design in pieces that each fit in a cell. `rows` are the arms in the table."""
    history = source.history
    exported, omitted = set(), []
    for pair in source.pairs:
        with_row = [label for label in source.study.conditions if (pair.id, label) in rows]
        exported |= {(pair.environment, pair.model, label) for label in with_row}
        if labels := [label for label in source.study.conditions if label not in with_row]:
            omitted.append(_omitted(source, pair, labels))
    cell = DesignCell(
        study=_portable(source.study),
        shown=list(map(_portable, history.shown)),
        dropped=[(*setting, pairs) for setting, pairs in history.dropped.items()],
        tilted=sorted(history.tilted),
        benchmark_of=dict(source.benchmark_of),
        sessions={mark: _portable(session) for mark, session in source.sessions.items()},
        services={k: _values_without_locations(each) for k, each in source.services.items()},
        code={arm: list(digests) for arm, digests in source.code.items()},
        taught_on=dict(source.taught_on),
        judgements=list(source.judgements.items()),
        checksums=list(checksums(source).items()),
        exported=sorted(exported),
        omitted=omitted,
    )
    packed = zstandard.ZstdCompressor(level=12, write_checksum=True).compress(dumps(cell).encode())
    text = base64.urlsafe_b64encode(packed).decode()
    return [PREFIX + text[start : start + MOST_CHARS] for start in range(0, len(text), MOST_CHARS)]


def _omitted(source: Source, pair: Pair, labels: Sequence[str]) -> OmittedPair:
    """In a table, a pair's place in the order of play serves as its id."""
    arms, first_trials = {}, {}
    for label in labels:
        if arm := source.arms.get((pair.id, label)):
            # The reason for a fault may name a path or a server.
            reason = None if arm.unfinished is None else "a fault, which the run describes"
            arms[label] = attrs.evolve(arm, unfinished=reason)
        if mark := source.first_trials.get((pair.id, label)):
            first_trials[label] = mark
    own = attrs.evolve(pair, id=pair.position, stream_position=None)
    return OmittedPair(own, source.instances[pair.id], arms, first_trials)


def unpack(pieces: Sequence[str]) -> DesignCell | None:
    """Return None if the text is damaged, or is in a format that this version does not know."""
    try:
        packed = base64.urlsafe_b64decode("".join(each.removeprefix(PREFIX) for each in pieces))
        if zstandard.frame_content_size(packed) > MOST_BYTES:
            return None
        cell = loads(zstandard.decompress(packed).decode(), DesignCell)
    except (ValueError, RecursionError, zstandard.ZstdError, cattrs.BaseValidationError):
        return None
    return cell if _is_consistent(cell) else None


def _is_consistent(cell: DesignCell) -> bool:
    """Tell whether a design has all that it refers to, and no absurd number of trials."""
    study = cell.study
    judgements = dict(cell.judgements)
    planned = {(*setting, label) for setting in study.settings for label in study.conditions}
    trials = [condition.trials for condition in study.conditions.values()]
    trials += [judgement.trials for judgement in judgements.values()]
    return (
        all(map(_is_whole_study, [study, *(version.study for version in cell.shown)]))
        and all(1 <= each <= MOST_TRIALS for each in trials)
        and dict(cell.checksums).keys() == judgements.keys() == planned
        and cell.benchmark_of.keys() >= study.environments.keys()
        and bool(cell.sessions)
    )


def _is_whole_study(study: StudyRecord) -> bool:
    """Older versions of a study are checked too, since their comparisons are counted."""
    return study.baseline in study.conditions and all(
        study.environments.keys() <= condition.budgets.keys() & condition.first.keys()
        and condition.match in (None, *study.conditions)
        for condition in study.conditions.values()
    )


def checksums(source: Source) -> dict[ConditionKey, str]:
    """Digest what each condition's rows tell the statistics, to notice if they are changed.

    Names count only by which of them are equal, since a spreadsheet may respell them.
    """
    found = {}
    for setting, pairs in source.planned().items():
        plan = [
            numbered(pair.case for pair in pairs).tolist(),
            numbered(pair.family or None for pair in pairs).tolist(),
            [(pair.repeat, pair.position) for pair in pairs],
        ]
        for label in source.study.conditions:
            arms = (source.arms.get((pair.id, label)) for pair in pairs)
            found[*setting, label] = short_digest([plan, list(map(_standing, arms))])
    return found


def _standing(arm: ArmRecord | None) -> object:
    if arm is None:
        return None
    return arm.session, arm.first_success if arm.unfinished is None else "unfinished"


def without_locations(value: Any) -> Any:
    """Replace each text that may hold a path or an address by its digest, which can be compared."""
    if isinstance(value, dict):
        return {without_locations(key): without_locations(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_locations, value))
    if isinstance(value, str) and _MAY_BE_A_LOCATION.search(value):
        return f"digest {short_digest(value)}"
    return value


def _values_without_locations(values: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the names, by which the options of two runs are matched."""
    return {name: without_locations(value) for name, value in values.items()}


def _portable(record: T) -> T:
    """Return a record, and all those inside it, without what tells whose machine it was made on."""
    copy: Any = record
    if isinstance(record, dict):
        copy = {key: _portable(item) for key, item in record.items()}
    elif attrs.has(type(record)):
        inner = {name: _portable(item) for name, item in attrs.asdict(copy, recurse=False).items()}
        copy = attrs.evolve(copy, **inner | _impersonal_fields(record))
    portable: T = copy
    return portable


def _impersonal_fields(record: object) -> dict[str, Any]:
    match record:
        case PluginRecord():
            return {"options": _values_without_locations(record.options), "neutral": {}}
        case EnvironmentRecord():
            return {"given": {}, "provenance": _values_without_locations(record.provenance)}
        case SessionRecord():
            return {"source": None, "stopped": None}
        case Sweep():
            return {"values": _values_without_locations(record.values)}
    return {}
