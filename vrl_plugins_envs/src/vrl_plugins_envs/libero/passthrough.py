"""The baseline for an agent that instructs a policy: the policy alone."""

from typing import ClassVar

import attrs

from vrl_core import Actor, ConfigError, Trial


@attrs.define
class Passthrough(Actor):
    """Gives the environment's policy the task's own words, until the end. It needs no model."""

    calls_model: ClassVar[bool] = False
    sees_pictures: ClassVar[bool] = False

    async def play(self, trial: Trial) -> None:
        await trial.step(trial.task)
        if not trial.done:  # Without a policy it would fail every trial, and flatter any rival.
            raise ConfigError(
                "`passthrough` needs an environment whose policy takes the task's words and plays "
                "to the end, as `libero`'s does. For a model with no thoughts, use `direct`."
            )
