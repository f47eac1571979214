"""A Gymnasium environment, in another interpreter. `remote.py` is its other half."""

from __future__ import annotations

import io
from typing import Any

import gymnasium
from gymnasium import spaces


class Driver:
    _env: gymnasium.Env[Any, Any]

    def make(self, name: str, kwargs: dict[str, Any]) -> dict[str, Any]:
        self._env = gymnasium.make(name, **kwargs)
        space = self._env.action_space
        return {
            "render_modes": list(self._env.metadata.get("render_modes") or ()),
            "space": repr(space),
            "numbers": (space.n, space.start) if isinstance(space, spaces.Discrete) else None,
            "text": isinstance(space, spaces.Text),
        }

    def reset(self, seed: int, options: dict[str, Any] | None) -> Any:
        return self._env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self._env.step(action)
        return observation, float(reward), bool(terminated), bool(truncated), info

    def render(self) -> Any:
        render: Any = self._env.render()
        return render.getvalue() if isinstance(render, io.StringIO) else render

    def contains(self, action: Any) -> bool:
        return bool(self._env.action_space.contains(action))

    def close(self) -> None:
        self._env.close()
