"""Puts a memory through a made-up stream, with no model and no cost."""

import math
import re
import zlib

from vrl_core.contract.memories import Experience, PastTrial
from vrl_core.contract.records import Step
from vrl_core.contract.transcripts import render_trial
from vrl_core.contract.vectors import Vector
from vrl_core.protocol.keeper import Keeper
from vrl_core.protocol.model import Channel

NEVER_TAUGHT = "echidna"
"""This word is only in tasks that the memory recalls for, and never in one that it is taught."""
DIMENSIONS = 384


def counted_words(text: str) -> Vector:
    """Return a stand-in for an embedding, by which texts are alike if they share words."""
    counts = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()) or [""]:
        counts[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = math.hypot(*counts)
    return tuple(count / length for count in counts)


async def rehearse_stream(
    keeper: Keeper,
    word: str,
    windows: int,
    model: Channel,
    said: list[str],
    *,
    told: bool,
    asides: bool,
) -> str | None:
    """Add what the memory recalls to `said`, and return the traceback if it raises.

    With `told` false, it gets no word of success, as under `feedback = "none"`. With `asides`, it
    is asked about another task before each window, and nothing that it says of that is kept.
    """
    for window in range(windows):
        if asides:
            before = len(said)
            await keeper.recall(f"Find the {NEVER_TAUGHT}.", NEVER_TAUGHT, model)
            del said[before:]
        experiences = []
        for room, success in enumerate((True, False), 2 * window + 1):
            task = f"Find the {word} in room {room}."
            briefing = await keeper.recall(task, str(room), model)
            if briefing.error:
                return briefing.error
            said.append(f"recalled: {briefing.guidance}")
            outcomes = [False, success] if told else [None]
            trials = tuple(_trial(task, word, door, each) for door, each in enumerate(outcomes, 1))
            experiences.append(Experience(task, outcomes[-1], briefing.guidance, trials))
        lesson = await keeper.remember(experiences, window, model, measure=True)
        if lesson.error:
            return lesson.error
    return None


def _trial(task: str, word: str, door: int, success: bool | None) -> PastTrial:
    steps = (
        Step("look", f"The {word} is near.", f"Where is the {word}?"),
        Step(f"open {door}", f"The {word} is {'there' if success else 'not in sight'}."),
    )
    return PastTrial(render_trial(task, "You see 9 doors.", steps, thoughts=True), steps, success)
