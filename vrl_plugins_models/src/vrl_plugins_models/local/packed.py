"""Runs many texts in one pass, end to end in a single row, with no padding.

The weights are read once for all of them. Only attention is done text by text, through the
attention interface of transformers.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import torch
from torch import Tensor
from transformers import AttentionInterface, PreTrainedConfig, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from vrl_plugins_models.local.network import Extend, Feed, Tokens
from vrl_plugins_models.local.prefixes import BLOCK, Prefixes

ARCHITECTURES = frozenset(
    {
        "gemma3_text",
        "gpt2",
        "granite",
        "llama",
        "mistral",
        "olmo2",
        "phi3",
        "qwen2",
        "qwen3",
        "smollm3",
    }
)
"""These can be packed, since only plain or sliding attention mixes their tokens."""


def packs(config: PreTrainedConfig) -> bool:
    """Return whether `Packed` can run a model. Any other is run by `Plain`."""
    rope = str(getattr(config, "rope_parameters", ""))
    depends_on_batch = "dynamic" in rope or "longrope" in rope  # scaled by the longest text
    return config.model_type in ARCHITECTURES and not depends_on_batch


@attrs.define
class KeysAndValues:
    tokens: list[int]
    tensor: Tensor
    """Its dimensions are layer, key or value, batch (always 1), head, token and feature."""


class Segment:
    """One text's part of a pass: its new tokens, their positions, and which tokens each sees."""

    def __init__(self, state: KeysAndValues, feed: Feed) -> None:
        self.tensor, self.start = state.tensor, len(state.tokens)
        if isinstance(feed, Extend):
            self.tokens, self.rows = feed.tokens, 1
            depths = torch.arange(len(self.tokens))
            sees = depths <= depths[:, None]
        else:
            self.tokens, self.rows = tuple(path[-1] for path in feed.paths), len(feed.paths)
            depths = torch.tensor([len(path) - 1 for path in feed.paths])
            sees = torch.eye(self.rows, dtype=torch.bool)
            row_of = {path: row for row, path in enumerate(feed.paths)}
            for path, row in row_of.items():
                if len(path) > 1:
                    sees[row] |= sees[row_of[path[:-1]]]
        self.positions = self.start + depths
        self._sees = torch.nn.functional.pad(sees, (self.start, 0), value=True)
        self._masks: dict[int | None, Tensor | None] = {}

    def mask(self, window: int | None) -> Tensor | None:
        if window not in self._masks:
            sees = self._sees
            if window:
                every = torch.cat([torch.arange(self.start), self.positions])
                sees = sees & (self.positions[:, None] - every < window)
            self._masks[window] = None if sees.all() else sees[None, None].to(self.tensor.device)
        return self._masks[window]


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    segments: Sequence[Segment],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    sizes, outputs = [len(segment.tokens) for segment in segments], []
    parts = (torch.split(tensor, sizes, dim=2) for tensor in (query, key, value))
    for segment, queries, new_keys, new_values in zip(segments, *parts, strict=True):
        end = segment.start + len(segment.tokens)
        keys, values = segment.tensor[module.layer_idx, ..., :end, :]
        keys[:, :, segment.start :] = new_keys
        values[:, :, segment.start :] = new_values
        mask = segment.mask(sliding_window)
        outputs.append(sdpa_attention_forward(module, queries, keys, values, mask, 0, scaling)[0])
    return torch.cat(outputs, dim=1), None


AttentionInterface.register("vrl_packed", _attend)


class Packed:
    def __init__(self, model: PreTrainedModel, memory_bytes: int) -> None:
        model.set_attn_implementation("vrl_packed")
        self.model = model
        self.prefixes = Prefixes(memory_bytes)

    def has_room(self, states: Sequence[KeysAndValues]) -> bool:
        return sum(state.tensor.nbytes for state in states) < self.prefixes.limit

    def open(self, prompt: Tokens, room: int) -> KeysAndValues:
        config = self.model.config
        heads = config.num_attention_heads
        features = getattr(config, "head_dim", None) or config.hidden_size // heads
        heads = getattr(config, "num_key_value_heads", None) or heads
        shape = (config.num_hidden_layers, 2, 1, heads, len(prompt) + room, features)
        tensor = torch.empty(shape, dtype=self.model.dtype, device=self.model.device)
        cached = self.prefixes.recall(prompt[:-1], tensor)
        return KeysAndValues(list(prompt[:cached]), tensor)

    def run(self, feeds: Sequence[tuple[KeysAndValues, Feed]]) -> Sequence[Tensor]:
        device = self.model.device
        segments = [Segment(state, feed) for state, feed in feeds]
        tokens: list[int] = []
        rows: list[int] = []  # These are the places whose logits are wanted.
        for segment in segments:
            tokens += segment.tokens
            rows += range(len(tokens) - segment.rows, len(tokens))
        logits: Tensor = self.model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.cat([each.positions for each in segments])[None].to(device),
            logits_to_keep=torch.tensor(rows, device=device),
            use_cache=False,
            segments=segments,
        ).logits[0]
        for state, feed in feeds:
            if isinstance(feed, Extend):
                state.tokens += feed.tokens
                if len(state.tokens) % BLOCK < len(feed.tokens):  # a block has been filled
                    self.prefixes.keep(state.tokens, state.tensor)
        return torch.split(logits, [segment.rows for segment in segments])
