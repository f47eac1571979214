"""How the memories put experiences, and what they recall, into words."""

from collections.abc import Iterable

from vrl_core import Experience


def account(experience: Experience) -> str:
    """Return the last trial's transcript, with the judge's opinion if there is one."""
    transcript = experience.trials[-1].transcript
    if not experience.judgement:
        return transcript
    return f"{transcript}\nA judge, who may be wrong, says: {experience.judgement}"


def not_failed(experiences: Iterable[Experience]) -> list[Experience]:
    """Return the successes. Where nobody has said how a case went, it is kept too."""
    return [each for each in experiences if each.success is not False]


def under(heading: str, parts: Iterable[str], between: str = "\n\n") -> str:
    return f"{heading}\n{between.join(filter(None, parts)) or '(empty)'}"
