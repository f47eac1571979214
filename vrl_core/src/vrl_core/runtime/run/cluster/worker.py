"""A Ray worker, which holds one environment and its open episodes."""

import contextlib
import os
from collections.abc import Mapping
from typing import Any

import attrs

from vrl_core.contract.archive import MemoryArchive
from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.records import Case
from vrl_core.contract.specs import Environment, Episode
from vrl_core.protocol.deadlines import NO_DEADLINE
from vrl_core.protocol.faults import EnvironmentFault
from vrl_core.protocol.threads import call, call_now
from vrl_core.runtime.plugins.code import CodeDigests
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.episodes import open_episode
from vrl_core.runtime.plugins.registry import find
from vrl_core.runtime.study.cases import chosen_cases
from vrl_core.runtime.study.keys import EnvironmentKeys
from vrl_core.runtime.study.study import EnvironmentConfig


@attrs.frozen
class Raised:
    """An exception as a value, so that it arrives as itself and not as Ray's wrapper."""

    kind: type[Exception]
    message: str


def must_match(config: EnvironmentConfig, environment: Environment) -> dict[str, str]:
    """Return the facts that have to be equal on the driver and on every node."""
    plugin = config.environment.plugin
    code = CodeDigests().of(config.environment) if plugin.package or plugin.file else ""
    return {"plugin code": code, "rules": environment.rules, **call_now(environment.provenance)}


class Worker:
    def __init__(self, variables: Mapping[str, str]) -> None:
        os.environ.update(variables)
        self._episodes: dict[int, tuple[Episode, contextlib.AsyncExitStack]] = {}

    async def do(self, method: str, *arguments: Any) -> Any:
        """Call the method of this name with `_` before it, and return any exception as a value."""
        try:
            return await getattr(self, f"_{method}")(*arguments)
        except (EnvironmentFault, Exception) as error:
            fault = error if isinstance(error, EnvironmentFault) else EnvironmentFault(error)
            kinds = [kind for kind in (ConfigError, Halt, Outage) if isinstance(fault.cause, kind)]
            return Raised(kinds[0] if kinds else RuntimeError, str(fault))

    async def _start(
        self, plugin: str | type[Any], arguments: Mapping[str, Any], keys: EnvironmentKeys
    ) -> dict[str, str]:
        config = EnvironmentConfig("", Configured(find("environment", plugin), arguments), keys)
        self._environment = config.environment.ready()
        chosen_cases(self._environment, keys)
        await call(self._environment.start, MemoryArchive())
        return must_match(config, self._environment)

    async def _open(self, number: int, case: Case, trial: int) -> tuple[str, str, str]:
        stack = contextlib.AsyncExitStack()
        # The driver keeps the deadline.
        opening = open_episode(self._environment, case, trial, NO_DEADLINE)
        episode = await stack.enter_async_context(opening)
        self._episodes[number] = episode, stack
        return episode.task, episode.observation, episode.start_fingerprint

    async def _use(self, number: int, method: str, *arguments: Any) -> Any:
        return await getattr(self._episodes[number][0], method)(*arguments)

    async def _leave(self, number: int) -> None:
        await self._episodes.pop(number)[1].aclose()

    async def _close(self) -> None:
        await call(self._environment.close)
