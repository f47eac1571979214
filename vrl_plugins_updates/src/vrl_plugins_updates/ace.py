import json
import re
from typing import Any, ClassVar

import attrs

from vrl_core import Context, CrossTrialUpdate, Failure, Prompt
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
_KNOWN = ("task", "rules", "playbook", "failure")


@attrs.define
class ACE(CrossTrialUpdate):
    """Agentic Context Engineering: a playbook that only grows (Zhang et al. 2025)."""

    calls_per_trial: ClassVar[int] = 2
    title: ClassVar[str] = "ACE*"
    caveat: ClassVar[str] = (
        "ACE* adapts Agentic Context Engineering, which was made to learn across tasks, to learn "
        "from failures within one case."
    )

    max_tokens: int = attrs.field(default=4096, validator=attrs.validators.ge(1))
    """Room for each of the two replies."""
    reflector_prompt: Prompt = Prompt.beside(__file__, "ace_reflector.md", *_KNOWN)
    """Asks for the diagnosis."""
    curator_prompt: Prompt = Prompt.beside(
        __file__, "ace_curator.md", *_KNOWN, "reflection", "sections"
    )
    """Asks for the additions, as JSON."""
    bullets: list[tuple[str, str]] = attrs.field(factory=list, init=False)
    """Section and content. A bullet's id is its place here."""

    async def learn(self, failure: Failure, ctx: Context) -> None:
        known = {
            "task": ctx.task,
            "rules": ctx.rules,
            "playbook": self._playbook(),
            "failure": failure,
        }
        prompt = self.reflector_prompt.render(**known)
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        reflection = answer_in(reply, "reflection", "diagnosis").strip()
        if not reflection:
            return ctx.unusable("the reflector gave no diagnosis")
        prompt = self.curator_prompt.render(**known, reflection=reflection, sections=SECTIONS)
        reply = await ctx.model.complete(prompt, max_tokens=self.max_tokens)
        additions = None
        if reply.stop_reason == "end":
            additions = _additions(answer_in(reply, "json", "operations"))
        if additions is None:
            return ctx.unusable("the curator gave no usable JSON")
        for section, content in additions:
            if all(content.casefold() != old.casefold() for _, old in self.bullets):
                self.bullets.append((section, content))
        return None

    async def advise(self, ctx: Context) -> str:
        return self._playbook()

    def _playbook(self) -> str:
        lines: dict[str, list[str]] = {section: [] for section in SECTIONS}
        for number, (section, content) in enumerate(self.bullets, 1):
            lines[section].append(f"- [b{number}] {content}")
        return "\n\n".join(f"## {k.capitalize()}\n" + "\n".join(v) for k, v in lines.items() if v)


def _additions(text: str) -> list[tuple[str, str]] | None:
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
        answers.append(_added_by({key.lower(): fields[key] for key in fields}.get("operations")))
    if not answers or _OBJECT.search(text, end):
        answers.append(_added_by(_repaired_operations(text[end:])))
    usable = [answer for answer in answers if answer is not None]
    return next(filter(None, reversed(usable)), []) if usable else None


def _added_by(operations: object) -> list[tuple[str, str]] | None:
    """Return what the `ADD` operations add. None means no list, or operations that are no use."""
    if not isinstance(operations, list):
        return None
    additions = [
        (_section(each.get("section")), each["content"].strip())
        for each in operations
        if isinstance(each, dict)
        and str(each.get("type", each.get("op", "ADD"))).upper() == "ADD"
        and isinstance(each.get("content"), str)
        and each["content"].strip()
    ]
    return additions if additions or not operations else None


def _repaired_operations(text: str) -> Any:
    import json_repair

    start = re.search(r"""\{\s*["']?(?:reasoning|operations)\b|\[\s*\{|\{\s*["']|^\[\s*\]$""", text)
    end = max(text.rfind("}"), text.rfind("]")) + 1
    body = text[start.start() : end] if start else ""
    if not body or re.sub(r"\\.", "", body).count('"') % 2:
        return None  # lenient parsing would close a bullet that breaks off midway
    try:
        parsed = json_repair.loads(body)
    except (ValueError, RecursionError):
        return None
    for each in parsed if isinstance(parsed, list) else [parsed]:
        if isinstance(each, dict) and "operations" in each:
            return each["operations"]
    return [parsed] if isinstance(parsed, dict) else parsed


def _section(name: object) -> str:
    words = " ".join(re.findall(r"[a-z]+", str(name).lower()))
    return next((each for each in SECTIONS if each.split()[0][:7] in words), "others")
