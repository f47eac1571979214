"""Checks of Actors, on the tiny environment and a scripted model."""

import asyncio
import random
from typing import Any

from vrl_core.contract.calls import Reply, Request, Usage
from vrl_core.contract.transcripts import HISTORY_CHARS
from vrl_core.protocol.metered import Metered
from vrl_core.protocol.records import Budget
from vrl_core.protocol.trial import LiveTrial
from vrl_core.runtime.study.study import Configured
from vrl_core.testing.contract import shared
from vrl_core.testing.contract.shared import Broken, Check, NotShown
from vrl_core.testing.doors import Doors, Room


async def _exercise(
    plugin: Configured[Any], word: str = "plain", reply: Reply | None = None
) -> list[str]:
    """Every prompt and action of one trial."""
    said: list[str] = []

    async def answer(request: Request, role: str) -> Reply:
        said.extend(f"prompt: {message.content}" for message in request.messages)
        await asyncio.sleep(0)
        return reply or Reply(f"Thought: Where is the {word}?\nAction: look", Usage(10, 10))

    room = Room(f"Find the {word}.", f"The {word} is behind one of 9 doors.", doors=9, prize=9)
    model = Metered(answer, "actor", False, HISTORY_CHARS)
    trial = LiveTrial(Doors(), room, model, Budget(6), f"Mind the {word}.", random.Random(word))
    played, _ = await trial.run(plugin.make(), 2)
    if played.error:
        raise Broken(f"it raised an exception.\n{played.error}")
    return said + [f"action: {step.action}" for step in played.steps if step.sent]


async def acts(plugin: Configured[Any]) -> None:
    if not any(text.startswith("action: ") for text in await _exercise(plugin)):
        raise Broken("it sent no action. Call (and await) trial.step(action) until trial.done.")


async def shows_the_guidance(plugin: Configured[Any]) -> None:
    prompts = [text for text in await _exercise(plugin) if text.startswith("prompt: ")]
    if not prompts:
        raise NotShown("it makes no model call")
    if not any("Mind the plain." in prompt for prompt in prompts):
        raise Broken("trial.guidance is in none of its prompts, so every update would be retry.")


async def keeps_cases_apart(plugin: Configured[Any]) -> None:
    await shared.require_no_leak(plugin.plugin.cls, lambda word: _exercise(plugin, word))


async def behaves_the_same_on_replay(plugin: Configured[Any]) -> None:
    cure = "A resumed trial would pay for its calls again. Draw from trial.rng, and use no clock."
    await shared.require_repeatable(plugin, _exercise, "the same trial went differently", cure)


async def survives_bad_replies(plugin: Configured[Any]) -> None:
    cure = "Call trial.skip(reason) when a reply holds no action."
    await shared.require_no_crash(lambda reply: _exercise(plugin, reply=reply), cure)


async def leaves_the_event_loop_free(plugin: Configured[Any]) -> None:
    await shared.require_not_blocking(lambda: _exercise(plugin))


CHECKS: list[Check] = [
    acts,
    shows_the_guidance,
    keeps_cases_apart,
    behaves_the_same_on_replay,
    survives_bad_replies,
    leaves_the_event_loop_free,
]
