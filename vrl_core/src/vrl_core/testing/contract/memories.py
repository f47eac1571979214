"""Checks of updates and schedulers, on made-up failures and a scripted writer."""

import asyncio
from typing import Any

from vrl_core.builtin.baseline import Always
from vrl_core.contract.calls import Reply, Request, Usage
from vrl_core.contract.records import Step
from vrl_core.contract.specs import Context, CrossTrialUpdate
from vrl_core.contract.transcripts import HISTORY_CHARS, Failure
from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.metered import Metered
from vrl_core.protocol.threads import PluginThread
from vrl_core.runtime.study.study import Configured
from vrl_core.testing.contract import shared
from vrl_core.testing.contract.shared import Broken, Check

TRIALS = 8


class _LastTranscript(CrossTrialUpdate):
    """Gives a scheduler something to expose."""

    async def advise(self, ctx: Context) -> str:
        return ctx.failures[-1].transcript if ctx.failures else ""


async def _exercise(
    plugin: Configured[Any], word: str = "plain", reply: Reply | None = None, acted: bool = True
) -> list[str]:
    """Every prompt and guidance, over a case on which each trial fails."""
    said: list[str] = []

    async def write(request: Request, role: str) -> Reply:
        said.extend(message.content for message in request.messages)
        await asyncio.sleep(0)
        return reply or Reply(f"Lesson {len(said)} about the {word}.", Usage(10, 10))

    made = plugin.make()
    is_update = plugin.plugin.kind == "update"
    update, scheduler = (made, Always()) if is_update else (_LastTranscript(), made)
    task = f"Find the {word}."
    with PluginThread() as lane:
        adviser = Adviser(update, scheduler, task, "Use `open N`.", word, lane)
        for trial in range(2, TRIALS + 1):
            steps = [
                Step(f"open {word} {n}", f"No {word} is there.", f"The {word} may be here.")
                for n in range(trial, trial + 4)
            ]
            failure = Failure(task, f"The {word} is near.", steps, trial - 1) if acted else None
            writer = Metered(write, "writer", False, HISTORY_CHARS)
            briefing = await adviser.brief(failure, trial, TRIALS - trial + 1, writer)
            if briefing.error:
                raise Broken(f"it raised an exception before trial {trial}.\n{briefing.error}")
            said.append(briefing.guidance)
    return said


async def keeps_cases_apart(plugin: Configured[Any]) -> None:
    await shared.require_no_leak(plugin.plugin.cls, lambda word: _exercise(plugin, word))


async def behaves_the_same_on_replay(plugin: Configured[Any]) -> None:
    cure = (
        "A resumed run replays the case, and needs the same prompts and guidance. Draw from "
        "ctx.rng, and use no clock, global state or order of a set."
    )
    await shared.require_repeatable(plugin, _exercise, "the same case went differently", cure)


async def survives_bad_replies(plugin: Configured[Any]) -> None:
    cure = "Keep the old memory, and call ctx.unusable(reason)."
    await shared.require_no_crash(lambda reply: _exercise(plugin, reply=reply), cure)


async def survives_an_empty_history(plugin: Configured[Any]) -> None:
    try:
        await _exercise(plugin, acted=False)
    except Broken as crash:
        why = "ctx.failures is empty, and learn() has not run, when no trial has sent an action."
        raise Broken(f"{crash}{why}") from None


async def leaves_the_event_loop_free(plugin: Configured[Any]) -> None:
    await shared.require_not_blocking(lambda: _exercise(plugin))


CHECKS: list[Check] = [
    keeps_cases_apart,
    behaves_the_same_on_replay,
    survives_bad_replies,
    survives_an_empty_history,
    leaves_the_event_loop_free,
]
