"""What the engine asks of a neural network, whichever way it is run."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import attrs
from torch import Tensor

Tokens = tuple[int, ...]


@attrs.frozen
class Extend:
    """Append these to the text. The answer is one row of logits, for the token after them."""

    tokens: Tokens


@attrs.frozen
class Explore:
    """Try each path after the text, which stays as it is. The answer is one row for each.

    Paths are sorted, and each prefix of a path is a path too.
    """

    paths: Sequence[Tokens]


Feed = Extend | Explore


class Memory(Protocol):
    """What the network remembers of one text."""

    tokens: list[int]


M = TypeVar("M", bound=Memory)


class Network(Protocol[M]):
    def has_room(self, memories: Sequence[M]) -> bool:
        """Whether another text may be opened beside these."""

    def open(self, prompt: Tokens, room: int) -> M:
        """A memory that holds what is known of `prompt`, short of its last token.

        It will be fed at most `room` tokens beyond the prompt.
        """

    def run(self, feeds: Sequence[tuple[M, Feed]]) -> Sequence[Tensor]: ...
