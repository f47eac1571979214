"""The plugin and its options. Nothing here imports torch."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import attrs
from attrs.validators import ge, gt, le, matches_re, optional

from vrl_core import NEUTRAL, ConfigError, Embeddings, Halt, Model, Reply, Request
from vrl_plugins_models.local.weights import Weights
from vrl_plugins_models.local.worker import ONLY_EMBEDS, Worker

if TYPE_CHECKING:
    from vrl_plugins_models.local.encoder import Encoder
    from vrl_plugins_models.local.engine import Engine

DEFAULT = "HuggingFaceTB/SmolLM2-360M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@attrs.define
class Local(Model):
    """A Hugging Face model on this machine's CPU or GPU. It needs no key."""

    requires: ClassVar[tuple[str, ...]] = ("huggingface_hub", "joblib", "torch", "transformers")
    picks_choices: ClassVar[bool] = True
    free: ClassVar[bool] = True
    default_history_chars: ClassVar[int] = 2_000

    model: str = DEFAULT
    """Its name on the Hugging Face Hub. It is downloaded on first use. As an embedder, a
    sentence-transformers model; by default all-MiniLM-L6-v2."""
    revision: str | None = None
    """A branch, tag or commit of `model`."""
    folder: Path | None = None
    """A folder written by `save_pretrained`, to load instead of `model`."""
    max_tokens: int = attrs.field(default=1024, validator=ge(1))
    """Caps every written reply, whatever room the call asks for."""
    temperature: float = attrs.field(default=1.0, validator=ge(0))
    """For text and for choices. At 0 the likeliest always wins, so a retry changes nothing."""
    min_p: float = attrs.field(default=0.1, validator=[ge(0), le(1)])
    """Text never uses a token less likely than this fraction of the likeliest one."""
    context: int | None = attrs.field(default=None, validator=optional(ge(2)))
    """The most tokens in a prompt and its reply, if fewer than the model allows."""
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` is bfloat16 on a CUDA GPU that has it, and otherwise float32."""
    device: str = attrs.field(
        default="auto", validator=matches_re(r"auto|cpu|mps|cuda(:\d+)?"), metadata=NEUTRAL
    )
    """`cpu`, `cuda`, `cuda:1` or `mps`. `auto` takes a GPU if there is one."""
    threads: int | None = attrs.field(
        default=None, validator=optional([ge(1), le(1024)]), metadata=NEUTRAL
    )
    """CPU threads; by default one for each core that this process may use."""
    batch: int = attrs.field(default=32, validator=ge(1), metadata=NEUTRAL)
    """The most calls that are worked on at once."""
    memory_gb: float = attrs.field(default=1.0, validator=gt(0), metadata=NEUTRAL)
    """Room for the prefixes kept for reuse. The calls under way get as much again."""

    _worker: Worker | None = attrs.field(default=None, init=False, repr=False, eq=False)
    _encoder: "Encoder | None" = attrs.field(default=None, init=False, repr=False, eq=False)
    _encoding: ThreadPoolExecutor | None = attrs.field(
        default=None, init=False, repr=False, eq=False
    )

    def __attrs_post_init__(self) -> None:
        if self.folder and (self.model != DEFAULT or self.revision):
            raise ConfigError("folder: it takes the place of `model` and `revision`. Remove those.")

    @property
    def weights(self) -> Weights:
        return Weights(self.model, self.revision, self.folder)

    @property
    def greedy(self) -> bool:
        return self.temperature == 0

    def output_limit(self, request: Request) -> int:
        return request.max_tokens if request.choices else min(request.max_tokens, self.max_tokens)

    def check(self) -> None:
        self.weights.check()

    async def start(self) -> None:
        # torch's idle threads spin for milliseconds, which makes it several times slower on cores
        # that it shares with a browser. OpenMP reads this once, when torch is imported.
        if "OMP_WAIT_POLICY" not in os.environ:
            os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        if self.model == EMBEDDER:
            return  # Every study with a memory has this one, so it is loaded only if it is used.
        self._worker = Worker(self._load)
        await asyncio.wrap_future(self._worker.loaded)

    def _load(self) -> "Engine | None":
        from vrl_plugins_models.local.loading import load

        return None if self.weights.is_an_embedder() else load(self)

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        self._encoding = self._encoding or ThreadPoolExecutor(1, "local-embedder")
        return await asyncio.wrap_future(self._encoding.submit(self._embed, texts))

    def _embed(self, texts: Sequence[str]) -> Embeddings:
        if self._encoder is None:
            from vrl_plugins_models.local.loading import load_encoder

            named = self.folder or self.model != DEFAULT
            self._encoder = load_encoder(self, self.weights if named else Weights(EMBEDDER))
        return self._encoder.embed(texts)

    async def generate(self, request: Request) -> Reply:
        if self.model == EMBEDDER:
            raise Halt(ONLY_EMBEDS)
        if self._worker is None:
            raise RuntimeError("await start() before generate()")
        capped = attrs.evolve(request, max_tokens=self.output_limit(request))
        return await asyncio.wrap_future(self._worker.submit(capped))

    async def close(self) -> None:
        encoding, self._encoding, self._encoder = self._encoding, None, None
        if encoding:
            encoding.shutdown(wait=False, cancel_futures=True)
        worker, self._worker = self._worker, None
        if worker:
            await asyncio.to_thread(worker.stop)
