"""One trial. Its methods are plain `def`s, so a slow simulator has a thread to itself."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium

from vrl_core import Episode, Outage, StepResult
from vrl_plugins_envs.gymnasium import pictures
from vrl_plugins_envs.gymnasium.actions import choices_of
from vrl_plugins_envs.gymnasium.observations import as_text, without_colour_codes
from vrl_plugins_envs.images import png

if TYPE_CHECKING:
    from vrl_plugins_envs.gymnasium.environment import Gymnasium


class Rollout(Episode):
    def __init__(
        self,
        options: "Gymnasium",
        env: gymnasium.Env[Any, Any],
        task: str | None,
        reset: tuple[Any, Mapping[str, Any]],
    ) -> None:
        self._options, self._env = options, env
        self.choices = choices_of(env.action_space, options.actions)
        self.first_value, self._info = reset
        self._total = 0.0
        self.task = task or str(self._info.get("task") or "")
        self.observation = self._show(self.first_value)

    def step(self, action: str) -> StepResult:  # type: ignore[override]
        sent = self.choices.find(action) if self.choices else action
        if sent is None:
            return self._reject("Write one of the listed actions, and nothing else.")
        try:
            value, reward, terminated, truncated, self._info = self._env.step(sent)
        except Outage:
            raise
        except Exception:
            # Many declare a narrower space than they take, so it is asked only after a failure.
            if self._env.action_space.contains(sent):
                raise
            return self._reject("The environment cannot take that text.")
        reward = float(reward)
        self._total += reward
        success = self._options.success.holds(
            reward, self._total, bool(terminated), bool(truncated), self._info
        )
        shown = self._show(value) + (f"\nReward: {reward:g}" if self._options.show_reward else "")
        done = bool(terminated or truncated or success)
        return StepResult(shown, done=done, success=success, reward=self._total)

    def actions(self) -> Sequence[str] | None:  # type: ignore[override]
        if self.choices:
            return self.choices.names
        listed = self._info.get("actions")
        return [str(each) for each in listed] if isinstance(listed, list | tuple) else None

    def picture(self) -> bytes | None:  # type: ignore[override]
        if not self._options.pictures:
            return None
        return png(self._env.render()) if self._options.python else pictures.draw(self._env)

    def _show(self, value: Any) -> str:
        parts = [] if self._options.show == "render" else [as_text(value)]
        if self._options.show != "observation":
            parts.append(without_colour_codes(self._env.render()))
        return "\n".join(parts)

    def _reject(self, cure: str) -> StepResult:
        return StepResult(
            f"Invalid action; nothing changed. {cure}", reward=self._total, valid=False
        )
