"""Dry runs of an Actor, an update, a scheduler or a memory, on made-up cases and replies."""

import asyncio
import random
from collections.abc import Awaitable, Sequence
from typing import Any

import attrs

from vrl_core.contract.calls import Embeddings, Reply, Request
from vrl_core.contract.memories import Experience, PastTrial
from vrl_core.contract.records import Step, StepResult
from vrl_core.contract.specs import Context, CrossTrialUpdate, Environment, Episode, Scheduler
from vrl_core.contract.transcripts import Failure, render_trial
from vrl_core.contract.vectors import as_reply
from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.endpoints import is_endpoint_role
from vrl_core.protocol.guard import DEFAULT_SECONDS
from vrl_core.protocol.keeper import Keeper
from vrl_core.protocol.model import Channel
from vrl_core.protocol.records import Budget
from vrl_core.protocol.trial import LiveTrial
from vrl_core.runtime.play.made_up_replies import counted_words, made_up_reply
from vrl_core.runtime.plugins.configured import Configured

RULES = "`open N` opens door N. `look` describes the room."
ENDPOINT_PROMPT = "prompt: (through the endpoint)"
NEVER_TAUGHT = "echidna"
"""This word is only in tasks that a memory recalls for, and never in one that it is taught."""


@attrs.frozen
class Script:
    """How a rehearsal goes."""

    word: str = "plain"
    """Every text of the case holds this word, so that it can be looked for in other cases."""
    reply: Reply | None = None
    """What the model always answers. By default it gives a sensible reply."""
    length: int = 6
    """The steps of an Actor's trial, the trials that an update advises, or a stream's windows."""
    acted: bool = True
    """If false, none of the failures is eligible."""
    seconds: float = DEFAULT_SECONDS
    told: bool = True
    """If false, a memory is not told whether a case succeeded, as under `feedback = "none"`."""
    asides: bool = False
    """If true, a memory is also asked about tasks that it is never taught."""

    @property
    def guidance(self) -> str:
        """An Actor is given this guidance."""
        return f"Mind the {self.word}."


@attrs.define
class Rehearsal:
    """What a plugin did."""

    said: list[str] = attrs.Factory(list)
    """Each text starts with "prompt:", "action:", "guidance:" or "recalled:"."""
    error: str | None = None
    called_tools: bool = False
    """Whether a made-up reply called one of the plugin's tools."""
    read: set[str] = attrs.Factory(set)
    """These attributes of its trial were read while an Actor played."""
    acted: bool = False
    """Whether an Actor has sent an action yet."""


async def rehearse(plugin: Configured[Any], script: Script) -> Rehearsal:
    """Rehearse a fresh object of a configured plugin."""
    return await perform(plugin.plugin.kind, plugin.make(), script)


async def perform(kind: str, plugin: Any, script: Script) -> Rehearsal:
    """Rehearse this very object, which is a plugin of the given kind."""
    rehearsal = Rehearsal()

    async def answer(request: Request, role: str) -> Reply:
        label = ENDPOINT_PROMPT if is_endpoint_role(role) else "prompt:"
        rehearsal.said += [f"{label} {message.content}" for message in request.messages]
        await asyncio.sleep(0)
        if request.embed:
            vectors = tuple(counted_words(message.content) for message in request.messages)
            return as_reply(Embeddings(vectors), len(vectors))
        if script.reply:
            return script.reply
        if kind == "actor":
            text = f"Thought: Where is the {script.word}?\nAction: look"
            reply = made_up_reply(request, text, action="look")
            if _tools_are_not_for_acting(request, rehearsal):
                reply = made_up_reply(
                    attrs.evolve(request, tools=(), tool_choice="auto"), text, action="look"
                )
        else:
            text = f"Lesson {len(rehearsal.said)} about the {script.word}."
            reply = made_up_reply(request, text, action=None)
        rehearsal.called_tools |= bool(reply.tool_calls)
        return reply

    exercise = {"actor": _play, "memory": _teach}.get(kind, _advise)
    await exercise(plugin, script, Channel(answer, calls_tools=True), rehearsal)
    return rehearsal


def _tools_are_not_for_acting(request: Request, rehearsal: Rehearsal) -> bool:
    """Tell whether an Actor has had each tool called and has not acted, so that it awaits text."""
    calls = sum(len(message.tool_calls) for message in request.messages)
    may_answer = request.tool_choice == "auto"
    return may_answer and calls >= len(request.tools) and not rehearsal.acted


async def _teach(memory: Any, script: Script, model: Channel, rehearsal: Rehearsal) -> None:
    """Put a memory through windows of two cases, of which one succeeds and one fails."""
    async with Keeper(memory, RULES, script.word, script.seconds) as keeper:
        for window in range(script.length):
            if script.asides:
                before = len(rehearsal.said)
                await keeper.recall(f"Find the {NEVER_TAUGHT}.", NEVER_TAUGHT, model)
                del rehearsal.said[before:]
            experiences = []
            for room, success in enumerate((True, False), 2 * window + 1):
                task = f"Find the {script.word} in room {room}."
                briefing = await keeper.recall(task, str(room), model)
                if briefing.error:
                    rehearsal.error = briefing.error
                    return
                rehearsal.said.append(f"recalled: {briefing.guidance}")
                experiences.append(_experience(task, briefing.guidance, success, script))
            lesson = await keeper.remember(experiences, window, model, measure=True)
            if lesson.error:
                rehearsal.error = lesson.error
                return


def _experience(task: str, recalled: str, success: bool, script: Script) -> Experience:
    word = script.word
    outcomes = [False, success] if script.told else [None]
    trials = []
    for door, outcome in enumerate(outcomes, 1):
        steps = (
            Step("look", f"The {word} is near.", f"Where is the {word}?"),
            Step(f"open {door}", f"The {word} is {'there' if outcome else 'not in sight'}."),
        )
        transcript = render_trial(task, "You see 9 doors.", steps, thoughts=True)
        trials.append(PastTrial(transcript, steps, outcome))
    return Experience(task, outcomes[-1], recalled, tuple(trials))


async def _play(actor: Any, script: Script, model: Channel, rehearsal: Rehearsal) -> None:
    word = script.word
    room = _Room(f"Find the {word}.", f"The {word} is behind one of 9 doors.")
    budget, rng = Budget(script.length), random.Random(word)

    class WatchedTrial(LiveTrial):
        def __getattribute__(self, name: str) -> Any:
            rehearsal.read.add(name)
            return super().__getattribute__(name)

        def step(self, action: str, thought: str = "") -> Awaitable[str]:
            rehearsal.acted = True
            return super().step(action, thought)

    trial = WatchedTrial(_Hall(), room, model, budget, script.guidance, rng, script.seconds)
    played, _ = await trial.run(actor, 2)
    rehearsal.said += [f"action: {step.action}" for step in played.steps if step.sent]
    rehearsal.error = played.error


async def _advise(plugin: Any, script: Script, model: Channel, rehearsal: Rehearsal) -> None:
    word, task = script.word, f"Find the {script.word}."
    if isinstance(plugin, CrossTrialUpdate):
        update, scheduler = plugin, _ShowAll()
    else:
        update, scheduler = _LastTranscript(), plugin
    with Adviser(update, scheduler, task, RULES, word, script.seconds) as adviser:
        for failed in range(1, script.length + 1):
            steps = [
                Step(f"open {word} {door}", f"No {word} is there.", f"The {word} may be here.")
                for door in range(failed + 1, failed + 5)
            ]
            failure = Failure(task, f"The {word} is near.", steps, failed) if script.acted else None
            briefing = await adviser.brief(failure, failed + 1, script.length - failed + 1, model)
            if briefing.error:
                rehearsal.error = briefing.error
                return
            rehearsal.said.append(f"guidance: {briefing.guidance}")


class _Hall(Environment):
    action_pattern = r"open \d+|look"

    @property
    def rules(self) -> str:
        return RULES


@attrs.define
class _Room(Episode):
    task: str
    observation: str

    async def actions(self) -> Sequence[str]:
        return ["look", *(f"open {door}" for door in range(1, 10))]

    async def step(self, action: str) -> StepResult:
        if action == self.task:  # A policy takes the task's own words, and plays to the end.
            return StepResult(self.observation, done=True)
        return StepResult(self.observation, valid=action in await self.actions())


class _ShowAll(Scheduler):
    async def expose(self, advice: str, ctx: Context) -> str:
        return advice


class _LastTranscript(CrossTrialUpdate):
    """Gives a scheduler something to expose."""

    async def advise(self, ctx: Context) -> str:
        return ctx.failures[-1].transcript if ctx.failures else ""
