"""An environment's episodes as the protocol needs them.

They are async, they have a deadline, and whatever goes wrong in them is an `EnvironmentFault`.
"""

import asyncio
import contextlib
import functools
import inspect
import math
import operator
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any

from vrl_core.contract.codec import well_formed
from vrl_core.contract.errors import Halt, Outage
from vrl_core.contract.records import Case, StepResult
from vrl_core.contract.services import Ask, MeteredEpisode, Prepare, ServiceJournal
from vrl_core.contract.specs import Environment
from vrl_core.protocol.deadlines import Countdown, deadline
from vrl_core.protocol.faults import EnvironmentFault, plugins_error
from vrl_core.protocol.threads import PluginThread, awaitable_or_blocking, call


class GuardedEpisode(MeteredEpisode):
    """Wraps a plugin's episode, so that each call has a deadline and a checked result."""

    def __init__(self, thread: PluginThread, seconds: float) -> None:
        self._thread, self._seconds = thread, seconds
        self._episode: Any = None
        self.countdown: Countdown
        """The deadline of the latest call."""

    async def call(self, method: Callable[..., Any], *args: Any) -> Any:
        try:
            async with deadline(self._seconds) as self.countdown:
                return await self._thread.call(method, *args)
        except TimeoutError:
            raise EnvironmentFault(Outage(f"no answer within {self._seconds:g} s")) from None
        except BaseException as raised:
            raise EnvironmentFault(plugins_error(raised)) from None

    async def adopt(self, episode: Any) -> None:
        self._episode = episode
        self.task, self.observation = well_formed(episode.task), well_formed(episode.observation)
        self.start_fingerprint = well_formed(getattr(episode, "start_fingerprint", ""))

    async def step(self, action: str) -> StepResult:
        if isinstance(self._episode, MeteredEpisode):
            self._episode.steps_left = self.steps_left
            self._episode.journal = _JournalInStep(self, self._seconds)
        result = await self.call(self._episode.step, action)
        try:
            result = _in_builtin_types(result)
        except (AttributeError, TypeError, ValueError):
            wrong = f"step() has to return a vrl_core.StepResult of text and numbers: {result!r}"
            raise EnvironmentFault(Halt(wrong)) from None
        if not 1 <= result.cost <= (self.steps_left or math.inf):
            wrong = f"a step's cost has to be from 1 to {self.steps_left}, not {result.cost}."
            raise EnvironmentFault(Halt(wrong))
        return result

    async def actions(self) -> Sequence[str] | Mapping[str, str] | None:
        return await self._optional("actions")  # type: ignore[no-any-return]

    async def picture(self) -> bytes | None:
        return await self._optional("picture")  # type: ignore[no-any-return]

    async def _optional(self, name: str) -> Any:
        member = getattr(self._episode, name, None)
        return await self.call(member) if callable(member) else member


class _JournalInStep(ServiceJournal):
    """The episode's journal as its plugin gets it, to be awaited or, in a plain `def`, to block.

    The time that a service takes does not count against the step's deadline.
    """

    def __init__(self, episode: GuardedEpisode, seconds: float) -> None:
        self._episode, self._seconds = episode, seconds
        self._loop = asyncio.get_running_loop()

    def call(
        self, service: str, request: str, ask: Ask, prepare: Prepare | None = None
    ) -> Awaitable[str]:
        async def prepare_in_time() -> None:
            if prepare:
                async with deadline(self._seconds):
                    await call(prepare)

        async def reply() -> str:
            attempt = functools.partial(call, ask)
            with self._episode.countdown.paused():
                return await self._episode.journal.call(service, request, attempt, prepare_in_time)

        return awaitable_or_blocking(self._loop, reply())


def _in_builtin_types(result: StepResult) -> StepResult:
    """Return the result in Python's own types, where an environment may have given numpy's.

    A score that is not a finite number is undefined, and is left out.
    """
    if not math.isfinite(result.reward):
        raise ValueError
    return StepResult(
        observation=well_formed(result.observation),
        done=bool(result.done),
        success=bool(result.success),
        reward=float(result.reward),
        valid=bool(result.valid),
        scores={str(name): float(v) for name, v in result.scores.items() if math.isfinite(v)},
        brief=result.brief and well_formed(result.brief),
        cost=operator.index(result.cost),
        counts={str(name): operator.index(count) for name, count in result.counts.items()},
    )


@contextlib.asynccontextmanager
async def open_episode(
    environment: Environment,
    case: Case,
    trial: int,
    seconds: float,
    thread: PluginThread | None = None,
) -> AsyncIterator[MeteredEpisode]:
    """Open an episode. Whatever goes wrong in it is raised as an `EnvironmentFault`.

    Its plain `def` methods all run on one thread, which is `thread` if that is given.
    """
    with contextlib.nullcontext(thread) if thread else PluginThread() as thread:
        episode = GuardedEpisode(thread, seconds)
        manager: Any
        if inspect.isasyncgenfunction(inspect.unwrap(environment.open)):
            manager = environment.open(case, trial)  # This runs none of its body.
        else:
            manager = await episode.call(environment.open, case, trial)
        enter, leave = _enter_and_exit(manager)
        entered = False
        raised: tuple[Any, ...] = (None, None, None)
        try:
            opened = await episode.call(enter)
            entered = True
            await episode.call(episode.adopt, opened)
            yield episode
        except BaseException:
            raised = sys.exc_info()
            raise
        finally:
            if thread.unfinished and not inspect.iscoroutinefunction(leave):
                thread.submit(leave, *raised)  # It is closed as soon as the late call returns.
            elif entered:
                with contextlib.suppress(EnvironmentFault):  # A poor clean-up changes no result.
                    await episode.call(leave, *raised)


def _enter_and_exit(manager: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return the two methods of a context manager, whether it is async or not."""
    if hasattr(manager, "__aenter__"):
        return manager.__aenter__, manager.__aexit__
    if hasattr(manager, "__enter__"):
        return manager.__enter__, manager.__exit__
    wrong = "open() has to be a context manager: add @contextlib.asynccontextmanager."
    raise EnvironmentFault(Halt(wrong))
