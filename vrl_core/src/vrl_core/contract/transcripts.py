"""Trials as text, and the one rule by which long ones are shortened."""

from collections.abc import Sequence

import attrs

from vrl_core.contract.records import Step

HISTORY_CHARS = 60_000
LEFT_OUT = "[Left out to save space.]"
_SHORT = 60
"""A reference to an observation as short as this would save nothing."""


@attrs.frozen
class Failure:
    """A failed trial: what the Actor saw and said, and nothing else."""

    task: str
    observation: str
    """This is the first observation."""
    steps: tuple[Step, ...] = attrs.field(converter=tuple[Step, ...])
    trial: int = 1
    ending: str = "The trial did not succeed."
    history_chars: int = HISTORY_CHARS

    @property
    def transcript(self) -> str:
        """The trial as text, with the Actor's thoughts and without its guidance."""
        return self.render()

    def render(self, *, thoughts: bool = True) -> str:
        """Return the trial as text, with or without the Actor's thoughts."""
        text = render_trial(self.task, self.observation, self.steps, thoughts, self.history_chars)
        return f"{text}\n{self.ending}"


def without_stale_pages(steps: Sequence[Step]) -> list[Step]:
    """Return the steps of one reply, with each observation but the last cut down to its `brief`."""
    stale = [
        step if step.brief is None else attrs.evolve(step, observation=step.brief)
        for step in steps[:-1]
    ]
    return [*stale, *steps[-1:]]


def render_trial(
    task: str, first: str, steps: Sequence[Step], thoughts: bool, limit: int = HISTORY_CHARS
) -> str:
    seen = condense([first, *(step.observation for step in steps)], limit)
    lines = [f"Task: {task}", f"Observation 0: {seen[0]}"]
    for number, step in enumerate(steps, 1):
        if thoughts and step.thought:
            lines.append(f"Thought: {step.thought}")
        lines.append(f"Action: {step.action or '(none)'}")
        lines.append(f"Observation {number}: {seen[number]}")
    return "\n".join(lines)


def condense(
    observations: Sequence[str], limit: int, numbers: Sequence[int] | None = None
) -> list[str]:
    """Fit observations into `limit` characters.

    One that is longer than the limit loses its middle. A repeat becomes a reference to its first
    showing, by its place in `numbers`. Whenever the total passes the limit, the oldest are left
    out until half of it is free, so that a growing history keeps its prefix for many turns.
    """
    texts = [clip(text, limit) for text in observations]
    start = _first_kept(texts, limit)
    shown = [text if len(text) <= len(LEFT_OUT) else LEFT_OUT for text in texts[:start]]
    first_seen: dict[str, int] = {}
    for index, text in enumerate(texts[start:], start):
        first = first_seen.setdefault(text, index)
        if first < index and len(text) > _SHORT:
            text = f"[Same as observation {numbers[first] if numbers else first}.]"
        shown.append(text)
    return shown


def _first_kept(texts: Sequence[str], limit: int) -> int:
    """Return the index of the oldest text that is not left out. A repeated text counts once."""
    last_seen: dict[str, int] = {}
    start = total = 0
    for index, text in enumerate(texts):
        if text not in last_seen:
            total += len(text)
        last_seen[text] = index
        if total <= limit:
            continue
        while total > limit // 2 and start < index:
            if last_seen[texts[start]] == start:
                total -= len(texts[start])
                del last_seen[texts[start]]
            start += 1
    return start


def clip(text: str, limit: int) -> str:
    """Shorten a text to about `limit` characters by leaving out its middle."""
    if len(text) <= limit:
        return text
    half = max(1, (limit - len(LEFT_OUT)) // 2)
    return text[:half] + LEFT_OUT + text[-half:]
