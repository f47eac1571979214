"""Checks of updates and schedulers, on made-up failures and a scripted writer."""

from typing import Any

from vrl_core.runtime.play.rehearsal import Script
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.testing.contract import shared
from vrl_core.testing.contract.shared import Check, exercise, keeps_cases_apart


async def behaves_the_same_on_replay(plugin: Configured[Any]) -> None:
    cure = (
        "A resumed run replays the case, and needs the same prompts and guidance. Draw from "
        "ctx.rng, and use no clock, global state or order of a set."
    )
    await shared.require_repeatable(plugin, shared.replayed, "the same case went differently", cure)


async def survives_bad_replies(plugin: Configured[Any]) -> None:
    cure = "Keep the old memory, and call ctx.unusable(reason)."
    await shared.require_no_crash(lambda reply: exercise(plugin, Script(reply=reply)), cure)


async def survives_an_empty_history(plugin: Configured[Any]) -> None:
    why = "ctx.failures is empty, and learn() has not run, when no trial has sent an action."
    await shared.require_surviving(plugin, Script(acted=False), why)


CHECKS: list[Check] = [
    keeps_cases_apart,
    behaves_the_same_on_replay,
    survives_bad_replies,
    survives_an_empty_history,
    shared.leaves_the_event_loop_free,
]
