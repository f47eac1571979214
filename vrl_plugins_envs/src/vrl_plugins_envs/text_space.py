"""A Gymnasium space for any Unicode text, which also works in `AsyncVectorEnv`."""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector.utils import (
    create_shared_memory,
    read_from_shared_memory,
    write_to_shared_memory,
)

MAX_CHARS = 1_000_000
_SAMPLE_CHARS = 20
_ENCODING = ("utf-8", "surrogatepass")


class AnyText(Text):
    """A `Text` space that contains every character, where Gymnasium's has to list its own."""

    def __init__(self) -> None:
        super().__init__(MAX_CHARS, min_length=0)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        if probability is not None:
            return super().sample(probability=probability)
        return super().sample(mask or (_SAMPLE_CHARS, None))

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "AnyText()"


class _SharedTexts(Sequence[str]):
    """Shared memory with one text for each process of an `AsyncVectorEnv`.

    That class reads its shared memory once, expects a live view, and returns deep copies of the
    view. Gymnasium's `Text` gives it a snapshot instead, so all its observations would be empty.
    """

    def __init__(self, count: int, context: Any) -> None:
        self._lengths = context.RawArray("i", count)
        self._buffers = [context.RawArray("c", 4 * MAX_CHARS) for _ in range(count)]

    def write(self, index: int, text: str) -> None:
        data = text.encode(*_ENCODING)
        self._buffers[index].raw = data
        self._lengths[index] = len(data)

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return self._buffers[index][: self._lengths[index]].decode(*_ENCODING)

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@create_shared_memory.register(AnyText)
def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return _SharedTexts(n, ctx)


@read_from_shared_memory.register(AnyText)
def _read(space: AnyText, shared_memory: _SharedTexts, n: int = 1) -> Any:
    return shared_memory


@write_to_shared_memory.register(AnyText)
def _write(space: AnyText, index: int, value: str, shared_memory: _SharedTexts) -> None:
    shared_memory.write(index, value)
