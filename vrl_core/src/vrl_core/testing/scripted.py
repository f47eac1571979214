import asyncio
import random
from collections.abc import Callable, Sequence
from typing import ClassVar

import attrs

from vrl_core import NEUTRAL, Embeddings, Model, Reply, Request, Usage
from vrl_core.runtime.play.made_up_replies import counted_words


@attrs.define
class ScriptedModel(Model):
    """A stand-in for tests and dry runs. Its scores are never findings."""

    caveat: ClassVar[str] = "The model is scripted, so these scores are not findings."
    free: ClassVar[bool] = True
    sees_images: ClassVar[bool] = True
    calls_tools: ClassVar[bool] = True

    replies: list[str] = attrs.Factory(lambda: [f"Action: open {door}" for door in range(1, 5)])
    """Each call gets one of these, drawn by its seed. By default they guess at `doors`."""
    answer: Callable[[Request], str | Reply] | None = None
    """From Python: a function that answers instead."""
    seconds: float = attrs.field(default=0.0, metadata=NEUTRAL)
    """How long a call takes."""

    async def generate(self, request: Request) -> Reply:
        await asyncio.sleep(self.seconds)
        draw = random.Random(request.seed).choice
        reply = self.answer(request) if self.answer else draw(self.replies)
        if isinstance(reply, Reply):
            return reply
        prompt = sum(len(message.content) for message in request.messages)
        return Reply(reply, Usage(prompt // 4, min(request.max_tokens, len(reply) // 4)))

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        await asyncio.sleep(self.seconds)
        return Embeddings(tuple(map(counted_words, texts)), Usage(sum(map(len, texts)) // 4, 0))
