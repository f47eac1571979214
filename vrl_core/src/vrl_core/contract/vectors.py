"""Embeddings as they are stored: two bytes a number.

A plugin always gets the stored numbers, so it ranks alike in a first run and in a resume. For
vectors of unit length their dot products are exact in double precision, on any machine.
"""

import math
import struct
from collections.abc import Sequence

from vrl_core.contract.calls import Embeddings, Reply

Vector = tuple[float, ...]


def as_reply(embeddings: object, texts: int) -> Reply:
    """Check what `Model.embed` returned for `texts` texts, and pack it into a `Reply`."""
    if not isinstance(embeddings, Embeddings):
        raise TypeError(f"embed() has to return a vrl_core.Embeddings, not {embeddings!r:.80}")
    vectors = embeddings.vectors
    is_sound = all(len(vector) and math.isfinite(sum(vector)) for vector in vectors)
    if len(vectors) != texts or len(set(map(len, vectors))) != 1 or not is_sound:
        raise ValueError("embed() has to return one finite vector for each text, of one length")
    packed = tuple(struct.pack(f"<{len(vector)}e", *vector) for vector in vectors)
    return Reply("", embeddings.usage, served=embeddings.served, vectors=packed)


def unpacked(vectors: Sequence[bytes]) -> list[Vector]:
    return [struct.unpack(f"<{len(packed) // 2}e", packed) for packed in vectors]
