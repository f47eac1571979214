"""What counts as success, which Gymnasium itself does not say."""

from collections.abc import Mapping
from typing import Any, Literal

import attrs

from vrl_core import ConfigError, Halt, suggest

_ROUNDING = 1e-6
"""With this margin, ten rewards of 0.1, or one in single precision, still reach a threshold."""


@attrs.frozen(kw_only=True)
class Success:
    """A trial succeeds once everything given here holds."""

    when: Literal["terminated", "ended", "any-step"] | None = None
    """At which steps the rule is tested. By default "terminated": a time limit is no success.
    "ended" includes the environment's own time limit."""
    min_reward: float | None = None
    """The least reward of that step."""
    min_return: float | None = None
    """The least sum of the trial's rewards."""
    info: dict[str, bool | int | float | str] = attrs.field(factory=dict)
    """Values that the step's `info` must have. A dot in a key reaches into a nested table."""
    info_optional: bool = False
    """Those keys may be absent when an episode terminates. Otherwise that stops the study."""

    def __attrs_post_init__(self) -> None:
        has_a_test = self.info or self.min_reward is not None or self.min_return is not None
        if not has_a_test and self.when != "terminated":
            raise ConfigError(
                "this rule would pass every trial. Give `min_reward`, `min_return` or `info`, or "
                'write `when = "terminated"` if only a solved episode terminates.'
            )

    def __str__(self) -> str:
        parts = [f"when = {self.when or 'terminated'}"]
        if self.min_reward is not None:
            parts.append(f"min_reward = {self.min_reward}")
        if self.min_return is not None:
            parts.append(f"min_return = {self.min_return}")
        if self.info:
            parts.append(f"info = {self.info}")
        if self.info_optional:
            parts.append("info_optional = True")
        return ", ".join(parts)

    def holds(
        self,
        reward: float,
        total: float,
        terminated: bool,
        truncated: bool,
        info: Mapping[str, Any],
    ) -> bool:
        if not (terminated or self.when == "any-step" or (truncated and self.when == "ended")):
            return False
        required = terminated and not self.info_optional
        found = {key: _look_up(info, key, required) for key in self.info}
        return (
            (self.min_reward is None or reward >= self.min_reward - _ROUNDING)
            and (self.min_return is None or total >= self.min_return - _ROUNDING)
            and found == self.info
        )


def _look_up(table: Any, key: str, required: bool) -> Any:
    """Return the value under a key such as "episode.won". If there is none and it is `required`,
    stop the study."""
    known = table if isinstance(table, Mapping) else {}
    if key in known:
        return known[key].tolist() if hasattr(known[key], "tolist") else known[key]
    first, _, rest = key.partition(".")
    if rest and first in known:
        return _look_up(known[first], rest, required)
    if required:
        raise Halt(
            f"success: an episode terminated with no {key!r} in its info. "
            f"{suggest(key, map(str, known))} If only a success has it, set `info_optional = true`."
        )
    return None
