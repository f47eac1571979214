"""ACE's playbook, which the update and the memory share. Code merges it; no model rewrites it."""

import json
import re
from typing import Any, NamedTuple

import attrs

from vrl_core import Reply
from vrl_plugins_updates.answers import answer_in

SECTIONS = (
    "strategies and rules",
    "interface use",
    "snippets",
    "common mistakes",
    "heuristics",
    "verification checklist",
    "troubleshooting",
    "others",
)
_OBJECT = re.compile(r"""\{\s*["']?(?:reasoning|operations)\b""", re.IGNORECASE)
_MOST_OBJECTS = 50


class _Addition(NamedTuple):
    section: str
    content: str


@attrs.define
class Bullet:
    section: str
    content: str
    helpful: int = 0
    harmful: int = 0


@attrs.define
class Playbook:
    bullets: list[Bullet] = attrs.Factory(list)
    """A bullet's id is its place here, from 1."""

    def curate(self, reply: Reply) -> bool:
        """Add what a curator proposes, unless it is there. Return False if the reply is no use."""
        if reply.stop_reason != "end":
            return False
        additions = _additions(answer_in(reply, "json", "operations"))
        for section, content in additions or ():
            if all(content.casefold() != old.content.casefold() for old in self.bullets):
                self.bullets.append(Bullet(section, content))
        return additions is not None

    def render(self, *, counts: bool = False) -> str:
        lines: dict[str, list[str]] = {section: [] for section in SECTIONS}
        for number, bullet in enumerate(self.bullets, 1):
            tally = f"helpful={bullet.helpful} harmful={bullet.harmful} :: " if counts else ""
            lines[bullet.section].append(f"- [b{number}] {tally}{bullet.content}")
        return "\n\n".join(
            "\n".join([f"## {section.capitalize()}", *bullets])
            for section, bullets in lines.items()
            if bullets
        )


def diagnosis_in(reply: Reply) -> str:
    return answer_in(reply, "reflection", "diagnosis").strip()


def _additions(text: str) -> list[_Addition] | None:
    """Return the last additions that a reply makes, or None if it has no usable answer.

    A reply may also hold a draft, or show the format. Only broken JSON is read leniently.
    """
    answers, end = [], 0
    for _ in range(_MOST_OBJECTS):
        if not (start := _OBJECT.search(text, end)):
            break
        try:
            fields, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            break
        fields = {key.lower(): value for key, value in fields.items()}
        answers.append(_added_by(fields.get("operations")))
    if not answers or _OBJECT.search(text, end):
        answers.append(_added_by(_repaired_operations(text[end:])))
    usable = [answer for answer in answers if answer is not None]
    if not usable:
        return None
    not_empty = [answer for answer in usable if answer]
    return not_empty[-1] if not_empty else []


def _added_by(operations: object) -> list[_Addition] | None:
    """Return what the `ADD` operations add, or None if there are operations and none is usable."""
    if not isinstance(operations, list):
        return None
    additions = []
    for operation in operations:
        if not isinstance(operation, dict):
            continue
        kind = str(operation.get("type", operation.get("op", "ADD")))
        content = operation.get("content")
        if kind.upper() == "ADD" and isinstance(content, str) and content.strip():
            additions.append(_Addition(_section(operation.get("section")), content.strip()))
    return additions if additions or not operations else None


def _repaired_operations(text: str) -> Any:
    """Return the operations in JSON that does not parse, as far as it can be repaired."""
    import json_repair

    start = re.search(r"""\{\s*["']?(?:reasoning|operations)\b|\[\s*\{|\{\s*["']|^\[\s*\]$""", text)
    end = max(text.rfind("}"), text.rfind("]")) + 1
    body = text[start.start() : end] if start else ""
    if not body or re.sub(r"\\.", "", body).count('"') % 2:
        return None  # A string breaks off, and repairing it would keep half a bullet.
    try:
        parsed = json_repair.loads(body)
    except (ValueError, RecursionError):
        return None
    for each in parsed if isinstance(parsed, list) else [parsed]:
        if isinstance(each, dict) and "operations" in each:
            return each["operations"]
    return [parsed] if isinstance(parsed, dict) else parsed


def _section(name: object) -> str:
    """Return the section that a model's own name for one means."""
    words = " ".join(re.findall(r"[a-z]+", str(name).lower()))
    for section in SECTIONS:
        stem = section.split()[0][:7]  # Seven letters let "strategy" match "strategies".
        if stem in words:
            return section
    return "others"
