"""The two ways to answer. Each is a generator that yields feeds and is sent their logits.

Every draw is a function of the request's seed, and of nothing else in the batch.
"""

import math
import random
from collections.abc import Collection, Generator, Sequence

import attrs
import torch
from torch import Tensor

from vrl_plugins_models.local.network import Explore, Extend, Feed, Tokens

FIRST_WIDTH, MOST_WIDTH = 16, 256
"""Tokens of choices to explore in a pass. The number doubles from the first to the most."""


@attrs.frozen
class Sampler:
    temperature: float
    min_p: float
    stops: Collection[int]

    def write(
        self, logits: Tensor, written: list[int], limit: int, seed: int
    ) -> Generator[Feed, Tensor, None]:
        """Append tokens to `written`, up to a stop token or the limit. `logits` predict the
        first."""
        while True:
            written.append(self._draw(logits[0], random.Random(f"{seed}/{len(written)}")))
            if written[-1] in self.stops or len(written) >= limit:
                return
            logits = yield Extend((written[-1],))

    def _draw(self, logits: Tensor, rng: random.Random) -> int:
        if self.temperature == 0:
            return int(logits.argmax())
        odds = ((logits - logits.max()).double() / self.temperature).exp()
        running = odds.masked_fill(odds < self.min_p, 0).cumsum(0)
        return int(torch.searchsorted(running, running[-1] * rng.random(), right=True))

    def choose(
        self, logits: Tensor, choices: Sequence[Tokens], seed: int
    ) -> Generator[Feed, Tensor, int]:
        """Return the index of a choice, drawn in proportion to the likelihood of all its tokens.

        The winner is the one whose log-likelihood plus Gumbel noise is highest. The first token
        alone gives an upper bound on that score, so choices that cannot win are never run.
        """
        rng, first = random.Random(str(seed)), logits[0].log_softmax(0)
        bounds = [
            likelihood - self.temperature * math.log(rng.expovariate(1) or math.ulp(0))
            for likelihood in first[[choice[0] for choice in choices]].tolist()
        ]
        rivals = sorted(range(len(choices)), key=bounds.__getitem__)
        best, winner, width = -math.inf, rivals[-1], FIRST_WIDTH
        while len(choices) > 1 and rivals and bounds[rivals[-1]] > best:
            group: list[int] = []
            paths: set[Tokens] = set()
            while rivals and bounds[rivals[-1]] > best and len(paths) < width:
                group.append(rivals.pop())
                paths.update(_prefixes(choices[group[-1]]))
            row_of = {path: row for row, path in enumerate(sorted(paths))}
            after = logits  # Choices of one token have no paths, and take nothing from this.
            if paths:
                explored = yield Explore(list(row_of))
                after = explored.log_softmax(1)
            for index in group:
                rows = [row_of[path] for path in _prefixes(choices[index])]
                score = bounds[index] + float(after[rows, list(choices[index][1:])].sum())
                best, winner = max((best, winner), (score, index))
            width = min(2 * width, MOST_WIDTH)
        return winner


def _prefixes(tokens: Tokens) -> list[Tokens]:
    return [tokens[:length] for length in range(1, len(tokens))]
