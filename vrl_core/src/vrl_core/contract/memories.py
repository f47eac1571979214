"""The contract of a memory that lasts from task to task."""

import dataclasses
import random
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar

import attrs

from vrl_core.contract.calls import Endpoint
from vrl_core.contract.records import Step
from vrl_core.contract.specs import MeteredModel, Plugin
from vrl_core.contract.vectors import Vector


@attrs.frozen
class PastTrial:
    """One trial of an experience: what the Actor saw and said."""

    transcript: str
    """The trial as text, with the Actor's thoughts and without its guidance."""
    steps: tuple[Step, ...]
    success: bool | None


@attrs.frozen
class Experience:
    """One case, as a memory learns from it."""

    task: str
    success: bool | None
    """It comes from the environment or the judge, as `feedback` says, and is otherwise None."""
    recalled: str
    """What the memory recalled for this case."""
    trials: tuple[PastTrial, ...]
    """They come oldest first, and there is at least one."""
    judgement: str = ""
    """The judge's reasons, under `feedback = "judge"`."""


@attrs.frozen
class MemoryContext:
    """What a memory has to work with, during one call of `recall` or `remember`."""

    rules: str
    """The environment's public rules, with the limits on a trial."""
    model: MeteredModel
    rng: random.Random
    unusable: Callable[[str], None]
    """Call it with a reason when a writer's reply could not be used. Reports count these."""
    embed: Callable[[Sequence[str]], Awaitable[list[Vector]]]
    """Returns a vector for each text. It is journalled and capped like any call."""

    @property
    def endpoint(self) -> Endpoint:
        """The model's and the embedder's address for a library, valid until this call returns."""
        return self.model.endpoint


class CrossTaskMemory(Plugin):
    """A memory across tasks. Each stream gets a fresh object, so state is just fields."""

    title: ClassVar[str | None] = None
    """Reports show this name, if it is set, instead of the plugin's name."""
    calls_per_case: ClassVar[int | None] = None
    """It calls `ctx.model` at most this often per case, on average. `vrl plan` uses this."""
    embeds: ClassVar[bool] = False
    """It calls `ctx.embed`, so the embedder is checked before anything is spent."""

    async def remember(self, experiences: Sequence[Experience], ctx: MemoryContext) -> None:
        """Learn from one window's cases, which come in the stream's order."""

    async def recall(self, task: str, ctx: MemoryContext) -> str | None:
        """Return the text that guides every trial of a case. It must not change the memory."""
        return None

    def size(self) -> int:
        """Return how many characters it holds. By default, the text in its fields is counted."""
        options = {field.name for field in _fields(self) if field.init}
        return _characters([value for name, value in state_of(self).items() if name not in options])

    async def close(self) -> None:
        """Release resources, such as a temporary folder, once the stream is over."""


def state_of(memory: object) -> dict[str, object]:
    """Return an object's attributes, whether or not it is an attrs class with slots."""
    fields = {field.name: getattr(memory, field.name, None) for field in _fields(memory)}
    return {**getattr(memory, "__dict__", {}), **fields}


def _fields(value: object) -> "Sequence[attrs.Attribute[Any]]":
    cls: type[Any] = type(value)
    return attrs.fields(cls) if attrs.has(cls) else ()


def _characters(unread: list[object]) -> int:
    """Count the text in containers and records. Other objects are not looked into."""
    total, seen = 0, set[int]()
    while unread:
        value = unread.pop()
        if isinstance(value, str):
            total += len(value)
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Mapping):
                unread += [*value.keys(), *value.values()]
            elif isinstance(value, list | tuple | set | deque):
                is_embedding = isinstance(next(iter(value), None), float)
                if not is_embedding:
                    unread += value
            elif attrs.has(type(value)) or dataclasses.is_dataclass(value):
                unread += state_of(value).values()
    return total
