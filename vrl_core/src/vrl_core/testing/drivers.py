"""Plays an update or a memory as a study would, on made-up trials and with scripted replies."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

import attrs

from vrl_core.builtin.baseline import Always
from vrl_core.contract.calls import Embeddings, Reply, Request
from vrl_core.contract.memories import CrossTaskMemory, Experience, PastTrial
from vrl_core.contract.records import Step
from vrl_core.contract.specs import CrossTrialUpdate
from vrl_core.contract.transcripts import Failure, render_trial
from vrl_core.contract.vectors import as_reply
from vrl_core.protocol.adviser import Adviser
from vrl_core.protocol.faults import Interrupted, PluginFault
from vrl_core.protocol.keeper import Keeper
from vrl_core.protocol.model import Channel, for_plugins
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.play.made_up_replies import counted_words

T = TypeVar("T")
Steps = Iterable[Step | tuple[str, str]]
"""What happened in a trial. A pair is an action and its observation."""
Replies = Sequence[str | Reply] | Callable[[str], str | Reply]
"""The model's replies in order, one for each call, or a function from a prompt to its reply."""

FIRST_OBSERVATION = "The trial begins."


@attrs.frozen
class UpdateTrace:
    """What an update did in `drive_update`."""

    advice: list[str]
    """Its advice after each failure."""
    prompts: list[str]
    """The text of each of its model calls."""
    unusable: list[list[str]]
    """The reasons that it gave to `ctx.unusable`, after each failure."""


@attrs.frozen
class MemoryTrace:
    """What a memory did in `drive_memory`."""

    recalled: str
    """What it recalled for the task, after the last window."""
    prompts: list[str]
    """The text of each of its model calls, but for those that ask for embeddings."""
    unusable: list[str]
    """The reasons that it gave to `ctx.unusable`."""


def drive_update(
    update: CrossTrialUpdate,
    failures: Sequence[Failure | Steps],
    replies: Replies = (),
    *,
    task: str = "Find the prize.",
    rules: str = "",
    trials: int | None = None,
    seed: int = 0,
) -> UpdateTrace:
    """Tell an update about the failed trials of one case, and ask for its advice after each.

    By default the case has one more trial than there are failures. Raises `AssertionError` if the
    update raises an exception, or if a list of replies is too short or too long.
    """
    __tracebackhide__ = True
    allowed = len(failures) + 1 if trials is None else trials
    if allowed <= len(failures):
        raise ValueError(
            f"an update is not called after the last trial, so {len(failures)} failures need "
            f"trials={len(failures) + 1} or more"
        )
    script = _Script(replies)

    async def play() -> UpdateTrace:
        trace = UpdateTrace([], script.prompts, [])
        with Adviser(update, Always(), task, rules, str(seed)) as adviser:
            for trial, failure in enumerate(failures, 1):
                if not isinstance(failure, Failure):
                    failure = Failure(task, FIRST_OBSERVATION, _steps(failure), trial)
                is_eligible = any(step.action for step in failure.steps)
                briefing = await adviser.brief(
                    failure if is_eligible else None, trial + 1, allowed - trial, script.channel
                )
                script.require_no_error(briefing.error)
                trace.advice.append(briefing.advice)
                trace.unusable.append(list(briefing.unusable))
        script.require_all_used()
        return trace

    return _run(play)


def drive_memory(
    memory: CrossTaskMemory,
    windows: Sequence[Sequence[Experience]],
    replies: Replies = (),
    *,
    task: str = "Find the prize.",
    rules: str = "",
    seed: int = 0,
) -> MemoryTrace:
    """Teach a memory each window of experiences, and then ask what it recalls for `task`.

    Texts get embeddings that are close if they share words. Raises `AssertionError` if the memory
    raises an exception, or if a list of replies is too short or too long.
    """
    __tracebackhide__ = True
    script = _Script(replies)

    async def play() -> MemoryTrace:
        unusable: list[str] = []
        async with Keeper(memory, rules, str(seed)) as keeper:
            for number, window in enumerate(windows):
                lesson = await keeper.remember(window, number, script.channel, measure=False)
                script.require_no_error(lesson.error)
                unusable += lesson.unusable
            briefing = await keeper.recall(task, "case", script.channel)
        script.require_no_error(briefing.error)
        script.require_all_used()
        return MemoryTrace(briefing.guidance, script.prompts, [*unusable, *briefing.unusable])

    return _run(play)


def experience(task: str, steps: Steps, *, success: bool | None) -> Experience:
    """Return a case that was played in one trial, to give to `drive_memory`."""
    taken = _steps(steps)
    transcript = render_trial(task, FIRST_OBSERVATION, taken, thoughts=True)
    return Experience(task, success, "", (PastTrial(transcript, taken, success),))


def _run(play: Callable[[], Awaitable[T]]) -> T:
    """There is no run to resume, so the test gets the cause of a fault."""
    try:
        trace: T = call_now(play)
    except PluginFault as fault:
        raise fault.cause from None
    except Interrupted as fault:
        raise fault.__cause__ or fault from None
    return trace


def _steps(steps: Steps) -> tuple[Step, ...]:
    listed = list(steps)
    if not all(isinstance(step, Step | tuple) for step in listed):
        raise TypeError(f'a trial is a list of steps, such as [("look", "A door.")], not {steps!r}')
    return tuple(step if isinstance(step, Step) else Step(*step) for step in listed)


class _Script:
    """Stands in for the model: it notes each prompt, and hands out the replies."""

    def __init__(self, replies: Replies) -> None:
        if isinstance(replies, str):
            raise TypeError(
                f"replies is a list with one reply for each call, such as [{replies!r}]"
            )
        self.prompts: list[str] = []
        self.channel = Channel(self._send, calls_tools=True)
        self._replies = replies

    async def _send(self, request: Request, role: str) -> Reply:
        texts = [message.content for message in request.messages]
        if request.embed:
            return as_reply(Embeddings(tuple(map(counted_words, texts))), len(texts))
        self.prompts.append("\n".join(texts))
        if callable(self._replies):
            reply = self._replies(self.prompts[-1])
        elif len(self.prompts) <= len(self._replies):
            reply = self._replies[len(self.prompts) - 1]
        else:
            reply = ""  # `require_no_error` reports it, where the plugin cannot catch that.
        return for_plugins(Reply(reply) if isinstance(reply, str) else reply)

    def require_no_error(self, traceback: str | None) -> None:
        """A missing reply is reported first, since it may be what the plugin stumbled over."""
        if not callable(self._replies) and len(self.prompts) > len(self._replies):
            unanswered = self.prompts[len(self._replies)]
            raise AssertionError(
                f"there is no reply for model call {len(self._replies) + 1}, whose prompt is:\n"
                f"{unanswered}"
            )
        if traceback:
            raise AssertionError(f"the plugin raised an exception.\n{traceback}")

    def require_all_used(self) -> None:
        if not callable(self._replies) and len(self.prompts) < len(self._replies):
            raise AssertionError(
                f"the plugin used only {len(self.prompts)} of the {len(self._replies)} replies."
            )
