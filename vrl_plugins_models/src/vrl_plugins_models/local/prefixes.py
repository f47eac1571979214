"""A prefix cache: the keys and values of earlier texts, in blocks that texts can share."""

import hashlib
from array import array
from collections import OrderedDict
from collections.abc import Iterator, Sequence

from torch import Tensor

BLOCK = 8


class Prefixes:
    """Drops the least recently used blocks past `limit` bytes, the ends of texts first.

    Tensors have their tokens along the last dimension but one.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._blocks: OrderedDict[bytes, Tensor] = OrderedDict()

    def recall(self, tokens: Sequence[int], into: Tensor) -> int:
        """Copy the longest known prefix of `tokens`, and return its length."""
        known = 0
        for key, span in _blocks(tokens):
            if key not in self._blocks:
                break
            into[..., span, :] = self._blocks[key]
            known = span.stop
        return known

    def keep(self, tokens: Sequence[int], source: Tensor) -> None:
        fits = self.limit // source[..., :1, :].nbytes
        for key, span in reversed(list(_blocks(tokens[:fits]))):
            if key not in self._blocks:
                self._blocks[key] = source[..., span, :].clone()
                self.size += self._blocks[key].nbytes
            self._blocks.move_to_end(key)
        while self.size > self.limit:
            self.size -= self._blocks.popitem(last=False)[1].nbytes


def _blocks(tokens: Sequence[int]) -> Iterator[tuple[bytes, slice]]:
    """Yield the span of each whole block, with a digest of the text up to its end."""
    digest = hashlib.blake2b(digest_size=16)
    for start in range(0, len(tokens) - BLOCK + 1, BLOCK):
        span = slice(start, start + BLOCK)
        digest.update(array("q", tokens[span]))
        yield digest.digest(), span
