"""An environment's episodes as the protocol needs them.

They are async, they have a deadline, and whatever goes wrong in them is an `EnvironmentFault`.
"""

import contextlib
import inspect
import math
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any

import attrs

from vrl_core.contract.codec import well_formed
from vrl_core.contract.errors import Halt, Outage
from vrl_core.contract.records import Case, StepResult
from vrl_core.contract.specs import Environment, Episode
from vrl_core.protocol.deadlines import deadline
from vrl_core.protocol.faults import EnvironmentFault
from vrl_core.protocol.threads import PluginThread


class GuardedEpisode(Episode):
    def __init__(self, thread: PluginThread, seconds: float) -> None:
        self._thread, self._seconds = thread, seconds
        self._episode: Any = None

    async def call(self, method: Callable[..., Any], *args: Any) -> Any:
        try:
            async with deadline(self._seconds):
                return await self._thread.call(method, *args)
        except TimeoutError:
            raise EnvironmentFault(Outage(f"no answer within {self._seconds:g} s")) from None
        except Exception as error:
            raise EnvironmentFault(error) from None

    async def adopt(self, episode: Any) -> None:
        self._episode = episode
        self.task, self.observation = well_formed(episode.task), well_formed(episode.observation)

    async def step(self, action: str) -> StepResult:
        result = await self.call(self._episode.step, action)
        try:
            return _plain(result)
        except (AttributeError, TypeError, ValueError):
            wrong = f"step() has to return a vrl_core.StepResult of text and numbers: {result!r}"
            raise EnvironmentFault(Halt(wrong)) from None

    async def actions(self) -> Sequence[str] | Mapping[str, str] | None:
        return await self._optional("actions")  # type: ignore[no-any-return]

    async def picture(self) -> bytes | None:
        return await self._optional("picture")  # type: ignore[no-any-return]

    async def _optional(self, name: str) -> Any:
        member = getattr(self._episode, name, None)
        return await self.call(member) if callable(member) else member


def _plain(result: StepResult) -> StepResult:
    """Return the result in Python's own types, where an environment may have given numpy's.

    A score that is not a finite number is undefined, and is left out.
    """
    if not math.isfinite(result.reward):
        raise ValueError
    return attrs.evolve(
        result,
        observation=well_formed(result.observation),
        done=bool(result.done),
        success=bool(result.success),
        reward=float(result.reward),
        valid=bool(result.valid),
        scores={str(name): float(v) for name, v in result.scores.items() if math.isfinite(v)},
        brief=result.brief and well_formed(result.brief),
    )


@contextlib.asynccontextmanager
async def open_episode(
    environment: Environment,
    case: Case,
    trial: int,
    seconds: float,
    thread: PluginThread | None = None,
) -> AsyncIterator[Episode]:
    """Raises `EnvironmentFault`. A plain-`def` episode lives on one thread from start to end."""
    with contextlib.nullcontext(thread) if thread else PluginThread() as thread:
        episode = GuardedEpisode(thread, seconds)
        manager: Any
        if inspect.isasyncgenfunction(inspect.unwrap(environment.open)):
            manager = environment.open(case, trial)  # This runs none of its body.
        else:
            manager = await episode.call(environment.open, case, trial)
        if hasattr(manager, "__aenter__"):
            enter, leave = manager.__aenter__, manager.__aexit__
        elif hasattr(manager, "__enter__"):
            enter, leave = manager.__enter__, manager.__exit__
        else:
            wrong = "open() has to be a context manager: add @contextlib.asynccontextmanager."
            raise EnvironmentFault(Halt(wrong))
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
