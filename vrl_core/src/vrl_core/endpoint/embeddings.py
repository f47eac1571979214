"""The server's side of OpenAI's embeddings API."""

import base64
import struct
from collections.abc import Sequence

from vrl_core.contract.calls import Embeddings
from vrl_core.endpoint.parsing import Json
from vrl_core.endpoint.service import MODEL_NAME, Refusal, Unsupported


def read(body: Json) -> list[str]:
    """Return the texts that a request asks to have embedded."""
    texts = [body["input"]] if isinstance(body["input"], str) else list(body["input"])
    if not texts:
        raise Refusal("`input` is empty.")
    if not all(isinstance(text, str) for text in texts):
        raise Unsupported(
            "embeddings are made of text, not of tokens. In LangChain, set "
            "check_embedding_ctx_length=False."
        )
    return texts


def write(body: Json, embeddings: Embeddings) -> Json:
    """Turn the vectors into the JSON of the response to the request `body`."""
    size = len(embeddings.vectors[0])
    if body.get("dimensions") not in (None, size):
        raise Unsupported(
            f"it asks for embeddings of {body['dimensions']!r:.20} dimensions, and the study's "
            f"have {size}. Ask for {size}."
        )
    packed = body.get("encoding_format") == "base64"
    data = [
        {"object": "embedding", "index": index, "embedding": _packed(vector) if packed else vector}
        for index, vector in enumerate(embeddings.vectors)
    ]
    usage = None
    if embeddings.usage:
        tokens = embeddings.usage.input_tokens
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "model": MODEL_NAME, "data": data, "usage": usage}


def _packed(vector: Sequence[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
