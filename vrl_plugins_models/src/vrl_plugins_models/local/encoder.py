"""Embeds texts with a sentence-transformers model, through transformers alone."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from vrl_core import ConfigError, Embeddings, Usage
from vrl_plugins_models.local.weights import Weights

_KNOWN_MODULES = {"Transformer", "Pooling", "Normalize"}
_POOLINGS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "mean_tokens": lambda states: states.mean(0),
    "cls_token": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}
UNSTATED_LENGTH = 512


class Encoder:
    def __init__(self, weights: Weights, device: torch.device) -> None:
        folder = weights.fetch()
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
        try:
            self._pool = _POOLINGS[_pooling(folder)]
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **safely)
            model = transformers.AutoModel.from_pretrained(folder, use_safetensors=True, **safely)
            self._model: Any = model.to(device)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise ConfigError(
                f"{weights} could not be loaded for embeddings ({cause}). Choose a "
                "sentence-transformers model that runs without its own code."
            ) from None
        settings = folder / "sentence_bert_config.json"
        stated = json.loads(settings.read_bytes()) if settings.is_file() else {}
        self._length = stated.get("max_seq_length") or UNSTATED_LENGTH

    def embed(self, texts: Sequence[str]) -> Embeddings:
        """Return vectors of unit length. A text that is too long is read from its start.

        Each text has a pass of its own, so its vector does not depend on what else is asked.
        """
        vectors, read = [], 0
        for text in texts:
            tokens = self._tokenizer(
                text, truncation=True, max_length=self._length, return_tensors="pt"
            )
            with torch.inference_mode():
                states = self._model(**tokens.to(self._model.device)).last_hidden_state[0]
                vector = torch.nn.functional.normalize(self._pool(states.float()), dim=0)
            vectors.append(tuple(vector.tolist()))
            read += len(states)
        return Embeddings(tuple(vectors), Usage(read, 0))


def _pooling(folder: Path) -> str:
    """Return how the model makes one vector of its tokens, and refuse any further layer."""
    modules = json.loads((folder / "modules.json").read_bytes())
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if unknown := paths.keys() - _KNOWN_MODULES:
        raise ValueError(f"it has a {min(unknown)} layer")
    settings = json.loads((folder / paths["Pooling"] / "config.json").read_bytes())
    prefix = "pooling_mode_"
    modes = [
        key.removeprefix(prefix) for key in settings if key.startswith(prefix) and settings[key]
    ]
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise ValueError("its pooling is not by the mean, the first token or the last")
    return str(modes[0])
