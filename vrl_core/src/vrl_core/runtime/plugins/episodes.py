"""An environment's episodes as the protocol needs them: async, under a deadline, and with every
fault turned into an outage."""

import asyncio
import contextlib
import inspect
import math
import sys
import traceback
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any

from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.records import Case, StepResult
from vrl_core.contract.specs import Environment, Episode
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.metered import well_formed
from vrl_core.protocol.threads import PluginThread


class EnvironmentFault(Interrupted):
    def __init__(self, cause: Exception) -> None:
        known = isinstance(cause, Outage | Halt | ConfigError)
        super().__init__(str(cause) if known else "".join(traceback.format_exception(cause)))
        self.cause = cause


class GuardedEpisode(Episode):
    def __init__(self, lane: PluginThread, seconds: float) -> None:
        self._lane, self._seconds = lane, seconds
        self._episode: Any = None

    async def call(self, method: Callable[..., Any], *args: Any) -> Any:
        try:
            async with asyncio.timeout(self._seconds):
                return await self._lane.call(method, *args)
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
    """With Python's own types where an environment gave numpy's."""
    if not math.isfinite(result.reward):
        raise ValueError
    return StepResult(
        well_formed(result.observation),
        done=bool(result.done),
        success=bool(result.success),
        reward=float(result.reward),
        valid=bool(result.valid),
        scores={str(name): float(value) for name, value in result.scores.items()},
        brief=result.brief and well_formed(result.brief),
    )


@contextlib.asynccontextmanager
async def open_episode(
    environment: Environment, case: Case, trial: int, seconds: float
) -> AsyncIterator[Episode]:
    """Raises `EnvironmentFault`. A plain-`def` episode lives on one thread from start to end."""
    with PluginThread() as lane:
        episode = GuardedEpisode(lane, seconds)
        if inspect.isasyncgenfunction(inspect.unwrap(environment.open)):
            manager: Any = environment.open(
                case, trial
            )  # runs none of its body, so needs no thread
        else:
            manager = await episode.call(environment.open, case, trial)
        kind = "a" if hasattr(manager, "__aenter__") else ""
        if not hasattr(manager, f"__{kind}enter__"):
            wrong = "open() has to be a context manager: add @contextlib.asynccontextmanager."
            raise EnvironmentFault(Halt(wrong))
        opened = await episode.call(getattr(manager, f"__{kind}enter__"))
        raised: tuple[Any, ...] = (None, None, None)
        try:
            await episode.call(episode.adopt, opened)
            yield episode
        except BaseException:
            raised = sys.exc_info()
            raise
        finally:
            with contextlib.suppress(EnvironmentFault):  # a poor clean-up changes no result
                await episode.call(getattr(manager, f"__{kind}exit__"), *raised)
