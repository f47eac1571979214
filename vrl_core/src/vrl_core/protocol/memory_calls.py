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
    "memory_call", default=None
)


class MemoryModel:
    """A memory's `ctx.model`, which also serves `ctx.embed` and `ctx.unusable`."""

    def __init__(self, made_for: MemoryCall) -> None:
        self._made_for = made_for
        self.picks_choices = made_for.model.picks_choices
        self.calls_tools = made_for.model.calls_tools
        self.history_chars = made_for.model.history_chars

    @property
    def endpoint(self) -> Endpoint:
        return self._current_call().model.endpoint

    def complete(self, prompt: str | Sequence[Message], **options: Any) -> Awaitable[Reply]:
        return self._current_call().model.complete(prompt, **options)

    def embed(self, texts: Sequence[str]) -> Awaitable[list[Vector]]:
        return self._current_call().model.embed(texts)

    def unusable(self, reason: str) -> None:
        self._current_call().unusable.append(str(reason))

    def _current_call(self) -> MemoryCall:
        """Return the call of `recall` or `remember` that is running.

        A thread that the memory starts has no context variable, so it has to use that call's own
        `ctx`.
        """
        for call in (CURRENT_CALL.get(), self._made_for):
            if call and not call.guard.has_ended:
                return call
        raise RuntimeError("this `ctx` was for an earlier call. Use the present call's `ctx` here.")
