"""Any vrl benchmark as a Gymnasium environment, for use in anybody's loop."""

import operator
import pkgutil
import weakref
from typing import Any

import gymnasium
from gymnasium.error import ClosedEnvironmentError, ResetNeeded

from vrl_core import Case, ConfigError, build_environment, suggest
from vrl_plugins_envs.player import Player, View
from vrl_plugins_envs.text_space import AnyText

_RESET_OPTIONS = ("case", "trial")


class Adapter(gymnasium.Env[str, str]):
    """A benchmark whose observations and actions are text.

    `benchmark` names an `Environment` class as "module:Class", and further keyword arguments are
    its options, as in a study's config. `in_memory` promises that its steps never wait for a
    browser or the network, so that they can run on the caller's thread, which is faster.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        benchmark: str,
        *,
        in_memory: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if render_mode not in (None, "ansi"):
            raise ConfigError(f"render_mode: {render_mode!r} is not offered. Use 'ansi'.")
        self.render_mode = render_mode
        self.observation_space, self.action_space = AnyText(), AnyText()
        self.environment, self.cases, self.steps = build_environment(
            pkgutil.resolve_name(benchmark), options
        )
        self._player = Player(self.environment, in_memory=in_memory and self.environment.portable)
        self._close = weakref.finalize(self, self._player.close)
        self._selected: dict[str, Case] = {}
        self._episode_info: dict[str, Any] = {}
        """The keys of `info` that stay the same throughout an episode."""
        self._observation = ""
        self._steps_left = 0
        self._score = 0.0

    @property
    def rules(self) -> str:
        return self.environment.rules

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Begin a trial.

        `options` may give the "case" and the "trial". By default it is trial 1 of a case that is
        drawn from `cases`.
        """
        if not self._close.alive:
            raise ClosedEnvironmentError("This environment is closed. Make another.")
        super().reset(seed=seed)
        case, trial = self._choose(options or {})
        self._steps_left = 0  # If `begin` raises, no episode is in progress.
        view = self._player.begin(case, trial)
        self._episode_info = {"case": case.id, "trial": trial, "task": self._player.task}
        self._observation = view.result.observation
        self._steps_left = self.steps
        self._score = 0.0
        return self._observation, self._info(view)

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Take one action. The reward is the change in the episode's score."""
        if not self._steps_left:
            raise ResetNeeded("No episode is in progress. Call reset() before step().")
        if not isinstance(action, str):
            raise TypeError(f"An action is a str, not {action!r}. See env.unwrapped.rules.")
        view = self._player.act(action)
        result = view.result
        terminated = bool(result.done or result.success)
        self._steps_left = 0 if terminated else self._steps_left - 1
        reward = float(result.reward - self._score)
        self._observation, self._score = result.observation, result.reward
        truncated = not terminated and self._steps_left == 0
        return result.observation, reward, terminated, truncated, self._info(view)

    def render(self) -> Any:
        return self._observation if self.render_mode else None

    def close(self) -> None:
        self._steps_left = 0
        self._close()

    def _choose(self, options: dict[str, Any]) -> tuple[Case, int]:
        for key in options:
            if key not in _RESET_OPTIONS:
                hint = suggest(str(key), _RESET_OPTIONS)
                raise ConfigError(f"reset has no option {key!r}. {hint}")
        trial = options.get("trial", 1)
        if not hasattr(trial, "__index__") or trial < 1:
            raise ConfigError(f"trial: expected a whole number from 1 on, not {trial!r}.")
        case = options.get("case")
        if case is None:
            case = self.cases[int(self.np_random.integers(len(self.cases)))]
        elif not isinstance(case, Case):
            if (name := str(case)) not in self._selected:
                self._selected[name] = self.environment.select([name])[0]
            case = self._selected[name]
        return case, operator.index(trial)

    def _info(self, view: View) -> dict[str, Any]:
        result = view.result
        info = self._episode_info | {
            "actions": view.actions,
            "success": bool(result.success),
            "valid": result.valid,
            "scores": dict(result.scores),
        }
        if view.picture is not None:
            info["picture"] = view.picture
        return info
