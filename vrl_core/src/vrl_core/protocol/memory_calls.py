"""Books a memory's calls under the `recall` or `remember` that makes them.

A memory may keep `ctx.model`, `ctx.embed` or `ctx.unusable` in a field, and use it in a later call.
The cases of a window recall side by side, so the present call is told by a context variable.
"""

import contextvars
from collections.abc import Awaitable, Sequence
from typing import Any

import attrs

from vrl_core.contract.calls import Endpoint, Message, Reply
from vrl_core.contract.vectors import Vector
from vrl_core.protocol.guard import Guard
from vrl_core.protocol.model import ModelHandle


@attrs.frozen
class MemoryCall:
    """One call of `recall` or `remember`."""

    guard: Guard
    model: ModelHandle
    unusable: list[str] = attrs.Factory(list)


CURRENT_CALL: contextvars.ContextVar[MemoryCall | None] = contextvars.ContextVar(
    "occasion", default=None
)


class MemoryModel:
    """A memory's `ctx.model`, which also serves `ctx.embed` and `ctx.unusable`."""

    def __init__(self, given_on: MemoryCall) -> None:
        self._given_on = given_on
        self.picks_choices = given_on.model.picks_choices
        self.calls_tools = given_on.model.calls_tools
        self.history_chars = given_on.model.history_chars

    @property
    def endpoint(self) -> Endpoint:
        return self._occasion().model.endpoint

    def complete(self, prompt: str | Sequence[Message], **options: Any) -> Awaitable[Reply]:
        return self._occasion().model.complete(prompt, **options)

    def embed(self, texts: Sequence[str]) -> Awaitable[list[Vector]]:
        return self._occasion().model.embed(texts)

    def unusable(self, reason: str) -> None:
        self._occasion().unusable.append(str(reason))

    def _occasion(self) -> MemoryCall:
        """A thread that the memory starts has no context, so it needs the present call's `ctx`."""
        for occasion in (CURRENT_CALL.get(), self._given_on):
            if occasion and not occasion.guard.has_ended:
                return occasion
        raise RuntimeError("this `ctx` was for an earlier call. Use the present call's `ctx` here.")
