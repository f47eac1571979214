"""Puts an environment that runs in a worker behind Gymnasium's own interface.

The same `GymnasiumEpisode` plays it as plays one in this process, so the results cannot differ.
"""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium import spaces

from vrl_core import Episode, StepResult
from vrl_plugins_envs.gymnasium.episode import GymnasiumEpisode
from vrl_plugins_envs.workers import DriverError, Worker

DRIVER = Path(__file__).with_name("driver.py")


class RemoteEnv(gymnasium.Env[Any, Any]):
    def __init__(self, worker: Worker, name: str, kwargs: Mapping[str, Any]) -> None:
        self._worker = worker
        made = worker.call("make", name, kwargs)
        self.metadata = {"render_modes": made["render_modes"]}
        if made["numbers"]:
            count, first = made["numbers"]
            self.action_space = spaces.Discrete(count, start=first)
        else:
            kind = RemoteText if made["text"] else RemoteSpace
            self.action_space = kind(worker, made["space"])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return self._worker.call("reset", seed, options)

    def step(self, action: Any) -> Any:
        return self._worker.call("step", action)

    def render(self) -> Any:
        return self._worker.call("render")

    def close(self) -> None:
        if self._worker.reusable:
            with contextlib.suppress(DriverError):  # the pool then replaces the worker
                self._worker.call("close")


class RemoteSpace(spaces.Space[Any]):
    """An action space that asks the worker what it contains."""

    def __init__(self, worker: Worker, description: str) -> None:
        self._worker, self._description = worker, description

    def contains(self, x: Any) -> bool:
        return bool(self._worker.call("contains", x))

    def __repr__(self) -> str:
        return self._description


class RemoteText(RemoteSpace, spaces.Text):
    """A remote action space that is a `Text` space in the worker."""


class RemoteEpisode(Episode):
    """Makes an episode's calls cancellable, so that a deadline kills a worker that hangs."""

    def __init__(self, worker: Worker, episode: GymnasiumEpisode) -> None:
        self._worker, self._episode = worker, episode
        self.task, self.observation = episode.task, episode.observation

    async def step(self, action: str) -> StepResult:
        return await self._worker.run(self._episode.step, action)

    async def actions(self) -> Sequence[str] | None:
        return self._episode.actions()

    async def picture(self) -> bytes | None:
        return await self._worker.run(self._episode.picture)
