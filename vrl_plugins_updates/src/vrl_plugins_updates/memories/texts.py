"""How the memories put experiences, and what they recall, into words."""

from collections.abc import Iterable

from vrl_core import Experience


def transcript_of(experience: Experience) -> str:
    """Return the last trial's transcript, with the judge's opinion if there is one."""
    transcript = experience.trials[-1].transcript
    if not experience.judgement:
        return transcript
    return f"{transcript}\nA judge, who may be wrong, says: {experience.judgement}"


def not_failed(experiences: Iterable[Experience]) -> list[Experience]:
    """Return the successes. Where nobody has said how a case went, it is kept too."""
    return [each for each in experiences if each.success is not False]


def with_heading(heading: str, parts: Iterable[str]) -> str:
    """Return the parts as paragraphs below a heading, which is there even if they are all empty."""
    body = "\n\n".join(part for part in parts if part)
    return f"{heading}\n{body or '(empty)'}"
