"""Describes the guidance before a trial: how the advice changed, and what the Actor saw of it."""

import functools
from typing import Any

import attrs
from rapidfuzz.distance import Indel

from vrl_core.protocol.records import Briefing
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.plugins.registry import Registered, Registry
from vrl_core.runtime.store.records import PluginRecord
from vrl_core.runtime.store.streams import LessonRecord

MAX_COMPARED_LINES = 20_000
"""Comparing takes quadratic time. Longer advice is shown as replaced outright."""

installed = functools.cache(Registry)


def describe(briefing: Briefing, earlier: Briefing, update: PluginRecord) -> dict[str, Any]:
    """Describe the guidance for a later trial. `earlier` is the briefing of the one before."""
    return attrs.asdict(briefing) | {
        "exposure": _exposure(briefing),
        "changes": changes(earlier.advice, briefing.advice),
        "seenChanges": changes(earlier.exposed, briefing.exposed),
        "outline": _outline(update, briefing.advice),
    }


def describe_recall(briefing: Briefing, taught: LessonRecord | None) -> dict[str, Any]:
    """Describe what a memory recalled for a case. `taught` is the lesson that followed it."""
    return attrs.asdict(briefing) | {
        "exposure": "recalled" if briefing.guidance else "forgotten",
        "changes": changes("", briefing.guidance),
        "seenChanges": changes("", briefing.guidance),
        "outline": None,
        "lesson": attrs.asdict(taught.lesson) | {"cases": taught.cases} if taught else None,
    }


def _exposure(briefing: Briefing) -> str:
    if briefing.exposed == briefing.advice:
        return "given" if briefing.advice else "none"
    return "altered" if briefing.exposed else "withheld"


def changes(before: str, after: str) -> list[tuple[str, str]]:
    """Return each line of either text, marked as `kept`, `removed` or `added`."""
    old, new = before.splitlines(), after.splitlines()
    # A match is a start in each text and a length. The last one is empty, and marks the ends.
    matches = [(len(old), len(new), 0)]
    if max(len(old), len(new)) <= MAX_COMPARED_LINES:
        matches = [
            (each.a, each.b, each.size) for each in Indel.editops(old, new).as_matching_blocks()
        ]
    lines: list[tuple[str, str]] = []
    old_end = new_end = 0
    for old_start, new_start, size in matches:
        lines += [("removed", line) for line in old[old_end:old_start]]
        lines += [("added", line) for line in new[new_end:new_start]]
        old_end, new_end = old_start + size, new_start + size
        lines += [("kept", line) for line in new[new_start:new_end]]
    return lines


def installed_as(kind: str, record: PluginRecord) -> Registered | None:
    """Return the plugin if it is installed. A file that the run names is never loaded."""
    claims = installed().claims.get((kind, record.name), [])
    return next((plugin for plugin in claims if plugin.package == record.package), None)


def _outline(update: PluginRecord, advice: str) -> dict[str, Any] | None:
    """Return the advice as a tree, if its update is installed and lays it out as one."""
    plugin = installed_as("update", update)
    if not (plugin and advice):
        return None
    try:
        outline = call_now(plugin.cls.outline, advice)
        return attrs.asdict(outline) if outline else None
    except Exception as error:
        failure = f"{update.name} could not lay out its advice: {error!r}"
        return {"text": failure, "tag": "", "children": []}
