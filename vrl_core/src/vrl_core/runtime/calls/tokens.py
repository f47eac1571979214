"""Token counts that we have to work out ourselves. None of them ever changes a prompt."""

import functools
import hashlib
import math
import os
import struct
import tempfile
from collections.abc import Callable
from pathlib import Path

import attrs

from vrl_core.contract.calls import Reply, Request, Usage
from vrl_core.contract.codec import encode

CHARS_PER_TOKEN = 4
"""The usual figure for English text."""

_VOCABULARY_FILE = "fb374d419588a4632f3f557e76b4b70aebbca790"
_VOCABULARY_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"


def most_input(request: Request) -> int:
    """Return an upper bound on a request's input tokens.

    A token holds at least one byte, and chat templates add a little.
    """
    total = 128 + sum(len(choice.encode()) + 16 for choice in request.choices or ())
    if request.tools or request.output_format:  # Providers add instructions of their own for these.
        total += 1024 + 2 * len(encode(attrs.evolve(request, messages=())))
    for message in request.messages:
        total += 16 + len(message.content.encode())
        if message.tool_calls or message.tool_call_id or message.continuation:
            total += 2 * len(encode(attrs.evolve(message, content="", image=None)))
        if message.image:
            total += _most_for_image(message.image)
    return total


def _most_for_image(png: bytes) -> int:
    """Return a picture's tokens at the highest known rate, which counts tiles of 512 pixels."""
    width, height = struct.unpack(">II", png[16:24].ljust(8))
    tiles = math.ceil(width / 512) * math.ceil(height / 512)
    return 3000 + 6000 * min(8, tiles)


def estimate(request: Request, reply: Reply) -> Usage:
    """Estimate the usage of a reply that came without any."""
    count = _counter()
    prompt = sum(count(message.content) + 4 for message in request.messages)
    thinking = count(reply.reasoning)
    said = count(reply.text) + sum(count(each.name + each.arguments) for each in reply.tool_calls)
    return Usage(prompt, said + thinking, reasoning_tokens=thinking)


@functools.cache
def _counter() -> Callable[[str], int]:
    """Return a function that counts tokens: tiktoken's if its vocabulary is on disk, or a guess.

    tiktoken would otherwise download the vocabulary, with no timeout.
    """
    default = os.environ.get("DATA_GYM_CACHE_DIR", Path(tempfile.gettempdir(), "data-gym-cache"))
    copy = Path(os.environ.get("TIKTOKEN_CACHE_DIR", default), _VOCABULARY_FILE)
    if not copy.is_file() or hashlib.sha256(copy.read_bytes()).hexdigest() != _VOCABULARY_SHA256:
        return lambda text: math.ceil(len(text.encode()) / CHARS_PER_TOKEN)
    import tiktoken

    encoding = tiktoken.get_encoding("o200k_base")
    return lambda text: len(encoding.encode_ordinary(text))
