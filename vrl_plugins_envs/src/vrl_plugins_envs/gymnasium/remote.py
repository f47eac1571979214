"""An environment in a worker, behind Gymnasium's own interface.

The same `Rollout` plays it as plays one in this process, so the two cannot give different results.
"""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium import spaces

from vrl_core import Episode, StepResult
from vrl_plugins_envs.gymnasium.episode import Rollout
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
    """A space of which only the worker knows the members."""

    def __init__(self, worker: Worker, description: str) -> None:
        self._worker, self._description = worker, description

    def contains(self, x: Any) -> bool:
        return bool(self._worker.call("contains", x))

    def __repr__(self) -> str:
        return self._description


class RemoteText(RemoteSpace, spaces.Text):
    """One that is a `Text` space there."""


class RemoteRollout(Episode):
    """A rollout whose calls can be given up, which is how a worker that hangs gets killed."""

    def __init__(self, worker: Worker, rollout: Rollout) -> None:
        self._worker, self._rollout = worker, rollout
        self.task, self.observation = rollout.task, rollout.observation

    async def step(self, action: str) -> StepResult:
        return await self._worker.run(self._rollout.step, action)

    async def actions(self) -> Sequence[str] | None:
        return self._rollout.actions()

    async def picture(self) -> bytes | None:
        return await self._worker.run(self._rollout.picture)
