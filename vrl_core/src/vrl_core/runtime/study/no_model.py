"""A placeholder for the model, in a study in which no condition calls one."""

from typing import ClassVar

import attrs

from vrl_core.contract.calls import Reply, Request
from vrl_core.contract.errors import Halt
from vrl_core.contract.specs import Model


@attrs.define
class NoModel(Model):
    free: ClassVar[bool] = True
    sees_images: ClassVar[bool] = True

    async def generate(self, request: Request) -> Reply:
        raise Halt(
            "it was called, though every Actor has `calls_model = False` and every update "
            "`calls_per_trial = 0`. Correct the plugin that calls it."
        )
