"""The two kinds of file in an index: arrays, and lists of JSON values. Both are memory-mapped."""

import json
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def save_array(path: Path, values: ArrayLike) -> None:
    np.save(f"{path}.npy", values)


def load_array(path: Path) -> Array:
    return np.asarray(np.load(f"{path}.npy", mmap_mode="r"))


@contextmanager
def write_json_list(path: Path) -> Iterator[Callable[[object], None]]:
    """Write a `JsonList`. This yields a function that appends one value."""
    ends = array("q", [0])
    with path.with_suffix(".jsonl").open("wb") as file:

        def add(value: object) -> None:
            # Scraped text can hold half of a surrogate pair, which no model's API accepts.
            line = f"{_encode(value)}\n".encode(errors="replace")
            ends.append(ends[-1] + file.write(line))

        yield add
        file.write(b"\n")  # an empty file cannot be mapped
    save_array(path, ends)


class JsonList:
    """A list on disk: a JSON Lines file, with an array of the offsets at which its lines end."""

    def __init__(self, path: Path) -> None:
        self._ends = load_array(path).data
        self._lines = np.memmap(path.with_suffix(".jsonl"), mode="r").data

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, number: int) -> Any:
        return json.loads(str(self._lines[self._ends[number] : self._ends[number + 1]], "utf-8"))
