"""Checks of Actors, on a made-up room and a scripted model."""

from typing import Any

from vrl_core.contract.calls import Reply
from vrl_core.runtime.play.rehearsal import Script
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.testing.contract import shared
from vrl_core.testing.contract.shared import Broken, Check, NotShown, exercise, keeps_cases_apart


async def acts(plugin: Configured[Any]) -> None:
    # An agent may give up before the model has called each of its tools, so it also gets text.
    for script in (Script(), Script(reply=Reply("Action: look"))):
        if any(text.startswith("action: ") for text in await exercise(plugin, script)):
            return
    raise Broken("it sent no action. Call (and await) trial.step(action) until trial.done.")


async def shows_the_guidance(plugin: Configured[Any]) -> None:
    prompts = [text for text in await exercise(plugin) if text.startswith("prompt: ")]
    if not prompts:
        raise NotShown("it makes no model call")
    if not any(Script().guidance in prompt for prompt in prompts):
        raise Broken(
            "trial.guidance is in none of its prompts, so no update could have any effect. "
            "Put it in the prompt."
        )


async def behaves_the_same_on_replay(plugin: Configured[Any]) -> None:
    cure = "A resumed trial would pay for its calls again. Draw from trial.rng, and use no clock."
    await shared.require_repeatable(
        plugin, shared.replayed, "the same trial went differently", cure
    )


async def survives_bad_replies(plugin: Configured[Any]) -> None:
    cure = "Call trial.skip(reason) when a reply holds no action."
    await shared.require_no_crash(lambda reply: exercise(plugin, Script(reply=reply)), cure)


CHECKS: list[Check] = [
    acts,
    shows_the_guidance,
    keeps_cases_apart,
    behaves_the_same_on_replay,
    survives_bad_replies,
    shared.leaves_the_event_loop_free,
]
