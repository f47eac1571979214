"""The one way in which a `Request`, a `Message` or a `Reply` becomes bytes, and back.

It works from the records' fields, so a new field needs no code here. A field at its default is
left out, so a new field also leaves the digests of stored requests as they were.
"""

import hashlib
import json
from typing import TypeVar

import cattrs.preconf.json

T = TypeVar("T")

_converter = cattrs.preconf.json.make_converter(omit_if_default=True, detailed_validation=False)


def encode(record: object) -> bytes:
    """Return the record as JSON in UTF-8. A lone surrogate becomes a question mark."""
    text = json.dumps(_converter.unstructure(record), separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="replace")


def decode(encoded: bytes | str, cls: type[T]) -> T:
    return _converter.structure(json.loads(encoded), cls)


def digest(content: str | bytes) -> bytes:
    """Return the first 16 bytes of the content's SHA-256."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).digest()[:16]


def well_formed(text: str) -> str:
    """Return `text` without lone surrogates, which pages and JSON can hold but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
