"""The cell of an exported table that carries its run's design, packed into one line of text.

Verdicts rest on more than outcomes: on budgets, streams, a stopping rule, and earlier versions of
the study. With those at hand, a table is analysed by the same code as its run.
"""

import base64
import re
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
    PluginRecord,
    SessionRecord,
    StudyRecord,
    dumps,
    loads,
)
from vrl_core.runtime.study.sweeps import Sweep
from vrl_core.tools.report.sources.source import ConditionKey, Judgement, Source

T = TypeVar("T")

PREFIX = "vrl1:"
MOST_BYTES = 200_000_000
_LOCATION = re.compile(r"\w://|(?<![\w.])(?:~?/|[A-Za-z]:\\|\\\\)[^\s/\\]+[/\\]")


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


def pack(source: Source) -> str:
    history = source.history
    cell = DesignCell(
        study=_portable(source.study),
        shown=list(map(_portable, history.shown)),
        dropped=[(*setting, pairs) for setting, pairs in history.dropped.items()],
        tilted=sorted(history.tilted),
        benchmark_of=dict(source.benchmark_of),
        sessions={mark: _portable(session) for mark, session in source.sessions.items()},
        services=without_locations(source.services),
        code={arm: list(digests) for arm, digests in source.code.items()},
        taught_on=dict(source.taught_on),
        judgements=list(source.judgements.items()),
        checksums=list(checksums(source).items()),
    )
    packed = zstandard.ZstdCompressor(level=12, write_checksum=True).compress(dumps(cell).encode())
    return PREFIX + base64.urlsafe_b64encode(packed).decode()


def unpack(text: str) -> DesignCell | None:
    """Return None if the text is damaged, or is in a format that this version does not know."""
    try:
        packed = base64.urlsafe_b64decode(text.removeprefix(PREFIX))
        if zstandard.frame_content_size(packed) > MOST_BYTES:
            return None
        return loads(zstandard.decompress(packed).decode(), DesignCell)
    except (ValueError, zstandard.ZstdError, cattrs.BaseValidationError):
        return None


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
    """Replace each text that holds a path or an address by its digest, which can be compared."""
    if isinstance(value, dict):
        return {key: without_locations(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_locations, value))
    if isinstance(value, str) and _LOCATION.search(value):
        return f"digest {short_digest(value)}"
    return value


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
            return {"options": without_locations(record.options), "neutral": {}}
        case EnvironmentRecord():
            provenance = without_locations(record.provenance)
            return {"given": {}, "provenance": provenance}
        case SessionRecord():
            return {"source": None, "stopped": None}
        case Sweep():
            return {"values": without_locations(record.values)}
    return {}
