"""Retrieval by the cosine of two tasks' embeddings. Of equally near entries, the newer wins."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

import attrs

from vrl_core import MemoryContext

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")


@attrs.define
class TaskIndex(Generic[T]):
    entries: list[T] = attrs.Factory(list)
    _vectors: "NDArray[np.float64] | None" = None
    """A row for each entry, and room for more."""
    _lengths: list[float] = attrs.Factory(list)
    """The Euclidean length of each vector."""

    async def add(self, tasks: Sequence[str], entries: Sequence[T], ctx: MemoryContext) -> None:
        """File each entry under its task, with one call for all of them."""
        import numpy as np

        if not tasks:
            return
        new = np.array(await ctx.embed(tasks))
        start, end = len(self.entries), len(self.entries) + len(new)
        if self._vectors is None or end > len(self._vectors):
            larger = np.zeros((2 * end, new.shape[1]))
            if self._vectors is not None:
                larger[:start] = self._vectors[:start]
            self._vectors = larger
        self._vectors[start:end] = new
        self._lengths += [length or 1.0 for length in np.sqrt((new * new).sum(axis=1)).tolist()]
        self.entries += entries

    async def nearest(self, task: str, count: int, ctx: MemoryContext) -> list[T]:
        """Return the entries whose tasks are most like this one, the nearest last."""
        import numpy as np

        if self._vectors is None or not count:
            return []
        (query,) = await ctx.embed([task])
        # The vectors are kept as they came, for which these products have no rounding error.
        scores = np.einsum("ij,j->i", self._vectors[: len(self.entries)], query) / self._lengths
        return [self.entries[row] for row in np.argsort(scores, kind="stable")[-count:].tolist()]
