"""Loads a model's weights and tokenizer, and builds the engine that runs them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import torch
import transformers

from vrl_core import ConfigError
from vrl_plugins_models.local.chat import Chat
from vrl_plugins_models.local.encoder import Encoder
from vrl_plugins_models.local.engine import Engine
from vrl_plugins_models.local.packed import Packed, packs
from vrl_plugins_models.local.plain import Plain
from vrl_plugins_models.local.sampling import Sampler
from vrl_plugins_models.local.weights import Weights

if TYPE_CHECKING:
    from vrl_plugins_models.local.backend import Local

UNSTATED_CONTEXT = 8192


def load_encoder(options: "Local", weights: Weights) -> Encoder:
    return Encoder(weights, _set_up_torch(options))


def _set_up_torch(options: "Local") -> torch.device:
    device = _device(options.device)
    # torch counts the machine's cores, which may be many more than a container's quota.
    torch.set_num_threads(options.threads or min(torch.get_num_threads(), joblib.cpu_count()))
    # On recent GPUs torch prefers cuDNN's attention, which plans anew for each length of text, and
    # is reported to corrupt generation. Without it, torch takes its own kernels.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def load(options: "Local") -> Engine:
    device = _set_up_torch(options)
    folder = options.weights.fetch()
    try:
        model, chat = _read(folder, _dtype(options.dtype, device))
        model.to(device)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ConfigError(
            f"{options.weights} could not be loaded ({cause}). Choose a text-generation model "
            "that fits in memory and that transformers runs without the model's own code."
        ) from None
    stated = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    context = min(filter(None, [stated, options.context]), default=UNSTATED_CONTEXT)
    sampler = Sampler(options.temperature, options.min_p, chat.stops)
    if not packs(model.config):  # a recurrent layer may need the whole prompt in one pass
        return Engine(Plain(model), chat, sampler, context, batch=1, chunk=context)
    network = Packed(model, int(options.memory_gb * 2**30))
    chunk = 256 if device.type == "cpu" else 2048
    return Engine(network, chat, sampler, context, options.batch, chunk)


def _read(folder: Path, dtype: torch.dtype) -> tuple[Any, Chat]:
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **safely
    )
    model, report = loaded
    if report["missing_keys"]:  # transformers would fill them at random
        raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
    if not tokenizer.encode("a", add_special_tokens=False):
        raise ValueError("it has no tokenizer files")
    ends = model.generation_config.eos_token_id
    stops = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
    return model, Chat(tokenizer, stops)


def _device(wanted: str) -> torch.device:
    present = []
    if torch.cuda.is_available():
        present += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        present.append("mps")
    present.append("cpu")
    if wanted not in ("auto", *present):
        raise ConfigError(
            f"device: torch {torch.__version__} finds no {wanted!r}. "
            f"Choose from: {', '.join(present)}; or install a build of torch for your GPU."
        )
    return torch.device(present[0] if wanted == "auto" else wanted)


def _dtype(wanted: str, device: torch.device) -> torch.dtype:
    if wanted == "auto":
        has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
        return torch.bfloat16 if has_bfloat16 else torch.float32
    return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}[wanted]
