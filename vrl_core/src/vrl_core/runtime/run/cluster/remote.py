"""Opens episodes on Ray workers. One that dies or hangs is replaced, which is an outage."""

import asyncio
import contextlib
import functools
import itertools
from collections.abc import AsyncIterator, Mapping
from typing import Any

import attrs
import ray

from vrl_core.contract.errors import ConfigError, Outage
from vrl_core.contract.records import Case, StepResult
from vrl_core.contract.specs import Archive, Environment, Episode
from vrl_core.runtime.run.cluster.worker import Raised, Worker, must_match
from vrl_core.runtime.study.study import EnvironmentConfig

CLOSING_SECONDS = 10
START_SECONDS = 3600
"""A node may have an index to build."""


class Link:
    """The driver's handle on one worker."""

    def __init__(
        self, config: EnvironmentConfig, expected: Mapping[str, str], variables: Mapping[str, str]
    ) -> None:
        self.open, self.dead = 0, False
        # A small share of a CPU, so that replacements fit on the nodes that survive.
        options = {"num_cpus": 0.01, "scheduling_strategy": "SPREAD", "max_concurrency": 10_000}
        self._actor: Any = ray.remote(Worker).options(**options).remote(variables)
        self.started = asyncio.create_task(self._start(config, expected))

    async def _start(self, config: EnvironmentConfig, expected: Mapping[str, str]) -> None:
        plugin = config.environment.plugin
        name = plugin.address if plugin.package or plugin.file else plugin.cls
        try:
            theirs = await self.do("start", name, config.environment.arguments, config.keys)
        except ConfigError as error:
            raise ConfigError(f"on a Ray node: {error}") from None
        except Exception:
            self.kill()
            raise
        if differing := [
            key for key in expected if theirs.get(key, expected[key]) != expected[key]
        ]:
            raise ConfigError(
                f"a Ray node differs from this machine in {differing[0]}. Give every node the same "
                "packages, and the same data at the same path."
            )

    async def do(self, method: str, *arguments: Any) -> Any:
        try:
            result = await self._actor.do.remote(method, *arguments)
        except ray.exceptions.RayError as error:
            self.kill()
            raise Outage(f"a Ray worker was lost ({type(error).__name__})") from None
        except asyncio.CancelledError:  # past the deadline
            self.kill()
            raise
        if isinstance(result, Raised):
            raise result.kind(result.message)
        return result

    def kill(self) -> None:
        self.dead = True
        ray.kill(self._actor)


@attrs.frozen
class RemoteEpisode(Episode):
    link: Link
    number: int
    task: str
    observation: str
    start_fingerprint: str

    async def step(self, action: str) -> StepResult:
        return await self.link.do("use", self.number, "step", action)  # type: ignore[no-any-return]

    async def actions(self) -> Any:
        return await self.link.do("use", self.number, "actions")

    async def picture(self) -> Any:
        return await self.link.do("use", self.number, "picture")


class RemoteEnvironment(Environment):
    """Opens each episode on the least busy worker. Ask the local environment for all else."""

    def __init__(
        self,
        local: Environment,
        config: EnvironmentConfig,
        workers: int,
        variables: Mapping[str, str],
    ) -> None:
        self._workers = workers
        self._link = functools.partial(Link, config, must_match(config, local), variables)
        self._links: list[Link] = []
        self._numbers = itertools.count()
        if local.max_episodes:
            self.max_episodes = local.max_episodes * max(1, workers // 2)  # type: ignore[misc]

    async def start(self, archive: Archive) -> None:
        self._links = [self._link() for _ in range(self._workers)]
        starts = asyncio.gather(*(link.started for link in self._links), return_exceptions=True)
        try:
            results = await asyncio.wait_for(starts, START_SECONDS)
        except TimeoutError:
            raise Outage("the Ray workers did not start") from None
        if errors := [each for each in results if each and not isinstance(each, Outage)]:
            raise errors[0]

    @contextlib.asynccontextmanager
    async def open(self, case: Case, trial: int) -> AsyncIterator[Episode]:
        self._links = [self._link() if link.dead else link for link in self._links]
        link = min(self._links, key=lambda link: (not link.started.done(), link.open))
        number = next(self._numbers)
        link.open += 1
        try:
            await asyncio.shield(link.started)
            task, observation, fingerprint = await link.do("open", number, case, trial)
            episode = RemoteEpisode(link, number, task, observation, fingerprint)
            try:
                yield episode
            finally:
                with contextlib.suppress(Outage):
                    await link.do("leave", number)
        finally:
            link.open -= 1

    async def close(self) -> None:
        closing = [link.do("close") for link in self._links if link.started.done()]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*closing, return_exceptions=True), CLOSING_SECONDS
            )
        for link in self._links:
            link.started.cancel()
            link.kill()
