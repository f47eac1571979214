"""Runs any other architecture as transformers does: one text at a time, each from its start."""

import copy
from collections.abc import Sequence

import attrs
import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel

from vrl_plugins_models.local.network import Extend, Feed, Tokens


@attrs.define
class PlainState:
    tokens: list[int] = attrs.field(factory=list)
    cache: Cache | None = None


@attrs.frozen
class Plain:
    model: PreTrainedModel

    def has_room(self, states: Sequence[PlainState]) -> bool:
        return not states

    def open(self, prompt: Tokens, room: int) -> PlainState:
        return PlainState()

    def run(self, feeds: Sequence[tuple[PlainState, Feed]]) -> Sequence[Tensor]:
        answers = []
        for state, feed in feeds:
            if isinstance(feed, Extend):
                answers.append(self._extend(state, feed.tokens))
            else:
                answers.append(self._explore(state, feed.paths))
        return answers

    def _extend(self, state: PlainState, tokens: Tokens) -> Tensor:
        ids = torch.tensor([tokens], device=self.model.device)
        output = self.model(input_ids=ids, cache=state.cache, use_cache=True, logits_to_keep=1)
        state.tokens += tokens
        state.cache = output.cache
        logits: Tensor = output.logits[0, -1:]
        return logits

    def _explore(self, state: PlainState, paths: Sequence[Tokens]) -> Tensor:
        rows = []
        at: Tokens = ()  # This is the path that `branch` has read.
        for path in paths:
            if not at or path[:-1] != at:
                branch, at = copy.deepcopy(state), ()
            for token in path[len(at) :]:
                logits = self._extend(branch, (token,))
            rows.append(logits)
            at = path
        return torch.cat(rows)
