"""Small environments, models and replies that several files of tests use."""

import asyncio
import contextlib

from tests.studies import prompt
from vrl_core import (
    Model,
    Reply,
    Usage,
)
from vrl_core.testing import Doors

LOOK = "Action: look"


def tampered_doors(step=None, opened=None):
    """`doors`, with a say in each step or reset."""

    class Tampered(Doors):
        @contextlib.asynccontextmanager
        async def open(self, case, trial):
            async with super().open(case, trial) as room:

                class Episode:
                    task = room.task
                    observation = opened(room) if opened else room.observation

                    async def step(self, action):
                        return await (step(room, action) if step else room.step(action))

                yield Episode()

    return Tampered


def is_hard(task):
    return int(task.rstrip(".").split()[-1]) % 2


def never_solved(request):
    return LOOK


def slow_when_asked(seconds, paid):
    class Slow(Model):
        free = True

        async def generate(self, request):
            paid.append(request.seed)
            await asyncio.sleep(seconds if "slowly" in prompt(request) else 0)
            return Reply(LOOK, Usage(1, 1))

    return Slow
