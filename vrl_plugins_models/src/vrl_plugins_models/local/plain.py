"""Runs any other architecture as transformers does: one text at a time, each from its start."""

import copy
from collections.abc import Sequence

import attrs
import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel

from vrl_plugins_models.local.network import Extend, Feed, Tokens


@attrs.define
class Cached:
    tokens: list[int] = attrs.field(factory=list)
    cache: Cache | None = None


@attrs.frozen
class Plain:
    model: PreTrainedModel

    def has_room(self, states: Sequence[Cached]) -> bool:
        return not states

    def open(self, prompt: Tokens, room: int) -> Cached:
        return Cached()

    def run(self, feeds: Sequence[tuple[Cached, Feed]]) -> Sequence[Tensor]:
        return [
            self._extend(state, feed.tokens)
            if isinstance(feed, Extend)
            else self._explore(state, feed.paths)
            for state, feed in feeds
        ]

    def _extend(self, state: Cached, tokens: Tokens) -> Tensor:
        ids = torch.tensor([tokens], device=self.model.device)
        output = self.model(input_ids=ids, cache=state.cache, use_cache=True, logits_to_keep=1)
        state.tokens += tokens
        state.cache = output.cache
        logits: Tensor = output.logits[0, -1:]
        return logits

    def _explore(self, state: Cached, paths: Sequence[Tokens]) -> Tensor:
        rows = []
        at: Tokens = ()
        for path in paths:
            if not at or path[:-1] != at:
                branch, at = copy.deepcopy(state), ()
            rows.append([self._extend(branch, (token,)) for token in path[len(at) :]][-1])
            at = path
        return torch.cat(rows)
