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


class TextState(Protocol):
    """What the network has computed so far for one text."""

    tokens: list[int]


State = TypeVar("State", bound=TextState)


class Network(Protocol[State]):
    def has_room(self, states: Sequence[State]) -> bool:
        """Return whether another text may be opened beside these."""

    def open(self, prompt: Tokens, room: int) -> State:
        """Return a state that holds as much of `prompt` as is cached, but never its last token.

        It will be fed at most `room` tokens beyond the prompt.
        """

    def run(self, feeds: Sequence[tuple[State, Feed]]) -> Sequence[Tensor]: ...
