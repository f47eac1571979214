"""The messages between a run and its workers: one line of JSON each.

Pickles would not do, since the two sides differ in their Python, their numpy and their classes.
"""

from __future__ import annotations

import base64
import io
import json
import sys
from collections.abc import Mapping
from typing import IO, Any, Callable

MAX_DEPTH = 100


def send(pipe: IO[bytes], message: Any, as_text: Callable[[Any], str]) -> None:
    """Write one message. `as_text` is called on each object that has no encoding here."""
    pipe.write(json.dumps(_encode(message, as_text, ())).encode() + b"\n")
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Read one message. Raise `EOFError` if the as_text side has gone."""
    line = pipe.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return json.loads(line, object_hook=_decode)


def tensor_as_array(value: Any) -> Any:
    """Return a tensor of torch, JAX or the like as a numpy array, and any other value as it is."""
    numpy = sys.modules.get("numpy")
    if not numpy or isinstance(value, (numpy.ndarray, numpy.generic)):
        return value
    is_tensor = hasattr(type(value), "__array__") and hasattr(type(value), "tolist")
    return numpy.array(value.tolist()) if is_tensor else value


def _encode(value: Any, as_text: Callable[[Any], str], parents: tuple[int, ...]) -> Any:
    """Return a value as JSON data. A type that JSON lacks becomes an object with one key, its tag.

    `parents` holds the ids of the containers around the value, so that a cycle is noticed.
    """
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if id(value) in parents or len(parents) > MAX_DEPTH:
        return "..."

    def inner(each: Any) -> Any:
        return _encode(each, as_text, (*parents, id(value)))

    numpy = sys.modules.get("numpy")  # If nobody has imported it, the value is no array.
    value = tensor_as_array(value)
    if numpy and isinstance(value, numpy.ndarray) and not value.dtype.hasobject:
        file = io.BytesIO()
        numpy.save(file, value, allow_pickle=False)
        return {"array": inner(file.getvalue())}
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        return inner(value.tolist())
    if isinstance(value, Mapping):
        return {"mapping": [[inner(key), inner(each)] for key, each in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [inner(each) for each in value]}
    if isinstance(value, list):
        return [inner(each) for each in value]
    return as_text(value)


def _decode(tagged: dict[str, Any]) -> Any:
    [(tag, content)] = tagged.items()
    if tag == "array":
        import numpy

        return numpy.load(io.BytesIO(content), allow_pickle=False)
    if tag == "bytes":
        return base64.b64decode(content)
    if tag == "tuple":
        return tuple(content)
    return dict(content)
