"""One trial. Its methods are plain `def`s, so a slow simulator has a thread to itself."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium

from vrl_core import Episode, StepResult
from vrl_plugins_envs.gymnasium import pictures
from vrl_plugins_envs.gymnasium.actions import choices_of
from vrl_plugins_envs.gymnasium.observations import as_text, without_colour_codes
from vrl_plugins_envs.images import png
from vrl_plugins_envs.workers import DriverError, blame

if TYPE_CHECKING:
    from vrl_plugins_envs.gymnasium.environment import Gymnasium


class GymnasiumEpisode(Episode):
    """Plays an `env` that has just been reset. `first_value` and `info` are what that returned."""

    def __init__(
        self,
        options: "Gymnasium",
        env: gymnasium.Env[Any, Any],
        task: str | None,
        first_value: Any,
        info: Mapping[str, Any],
    ) -> None:
        self._options = options
        self._env = env
        self._info = info
        self._total_reward = 0.0
        self.choices = choices_of(env.action_space, options.actions)
        self.first_value = first_value
        self.task = task or str(info.get("task") or "")
        self.observation = self._show(first_value)

    def step(self, action: str) -> StepResult:  # type: ignore[override]
        sent = self.choices.find(action) if self.choices else action
        if sent is None:
            return self._reject("Write one of the listed actions, and nothing else.")
        try:
            value, reward, terminated, truncated, self._info = self._env.step(sent)
        except Exception as error:
            if not self._is_refusal(error, sent):
                raise
            return self._reject("The environment cannot take that text.")
        reward = float(reward)
        self._total_reward += reward
        success = self._options.success.holds(
            reward, self._total_reward, bool(terminated), bool(truncated), self._info
        )
        observation = self._show(value)
        if self._options.show_reward:
            observation += f"\nReward: {reward:g}"
        done = bool(terminated or truncated or success)
        return StepResult(observation, done=done, success=success, reward=self._total_reward)

    def actions(self) -> Sequence[str] | None:  # type: ignore[override]
        if self.choices:
            return self.choices.names
        listed = self._info.get("actions")
        return [str(each) for each in listed] if isinstance(listed, list | tuple) else None

    def picture(self) -> bytes | None:  # type: ignore[override]
        if not self._options.pictures:
            return None
        return png(self._env.render()) if self._options.python else pictures.draw(self._env)

    def _is_refusal(self, error: Exception, action: object) -> bool:
        """Return whether the action is to blame for an exception. Any other is an outage.

        Being outside the action space is not enough. Many environments take more than they declare:
        by default, a `Text` space holds no text with a space in it.
        """
        if isinstance(error, DriverError):
            is_about_input = error.is_about_input
        else:
            is_about_input = blame.is_about_input(error)
        return is_about_input and not self._env.action_space.contains(action)

    def _show(self, value: Any) -> str:
        parts = []
        if self._options.show != "render":
            parts.append(as_text(value))
        if self._options.show != "observation":
            parts.append(without_colour_codes(self._env.render()))
        return "\n".join(parts)

    def _reject(self, hint: str) -> StepResult:
        return StepResult(
            f"Invalid action; nothing changed. {hint}", reward=self._total_reward, valid=False
        )
