"""Turns documents into the lists that a search reads: for each term, where it is and how often."""

from array import array
from pathlib import Path

import numpy as np

from vrl_plugins_envs.webshop.analyzer import piece_terms
from vrl_plugins_envs.webshop.storage import Array, save_array, shelve

K1, B = np.float32(0.9), np.float32(0.4)
BATCH = 2**14
"""Documents whose terms are sorted together."""
_REMEMBERED_PIECES = 1_500_000


class _Numbering(dict[str, bytes]):
    """The numbers of the terms in each space-separated piece of text, packed as bytes."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __missing__(self, piece: str) -> bytes:
        if len(self) >= _REMEMBERED_PIECES:
            self.clear()
        numbers = [self.numbers.setdefault(term, len(self.numbers)) for term in piece_terms(piece)]
        packed = self[piece] = array("i", numbers).tobytes()
        return packed


class Indexer:
    """Takes documents one by one, and writes what a `Searcher` reads."""

    def __init__(self) -> None:
        self._numbering = _Numbering()
        self._names: list[str] = []
        self._lengths = array("i")
        self._waiting: list[bytes] = []
        self._batches: list[tuple[Array, Array, Array, Array]] = []

    def add(self, name: str, text: str) -> None:
        """Of two documents with equal scores, the one whose name sorts first ranks higher."""
        packed = b"".join(map(self._numbering.__getitem__, text.lower().split(" ")))
        self._names.append(name)
        self._lengths.append(len(packed) // 4)
        self._waiting.append(packed)
        if len(self._waiting) == BATCH:
            self._sort_batch()

    def _sort_batch(self) -> None:
        """Keep its terms, how many documents each is in, those documents, and how often."""
        lengths = self._lengths[len(self._batches) * BATCH :]
        pairs = np.frombuffer(b"".join(self._waiting), np.int32) * np.int64(BATCH)
        pairs += np.repeat(np.arange(len(lengths)), lengths)
        pairs, counts = np.unique(pairs, return_counts=True)
        numbers, sizes = np.unique(pairs // BATCH, return_counts=True)
        self._batches.append(
            (_compact(numbers), _compact(sizes), _compact(pairs % BATCH), _compact(counts))
        )
        self._waiting.clear()

    def save(self, folder: Path) -> None:
        self._sort_batch()
        self._numbering.clear()
        found_in = np.zeros(len(self._numbering.numbers), np.int64)
        for numbers, sizes, _, _ in self._batches:
            found_in[numbers] += sizes
        starts = np.cumsum(found_in) - found_in
        self._save_vocabulary(folder, np.column_stack([starts, starts + found_in]))
        self._save_postings(folder, starts, int(found_in.sum()))
        save_array(folder / "ranks", np.argsort(np.argsort(self._names)).astype(np.int32))

    def _save_vocabulary(self, folder: Path, spans: Array) -> None:
        vocabulary = sorted(self._numbering.numbers)
        with shelve(folder / "vocabulary") as add:
            for term in vocabulary:
                add(term)
        save_array(folder / "spans", spans[[self._numbering.numbers[t] for t in vocabulary]])
        self._numbering.numbers.clear()

    def _save_postings(self, folder: Path, free: Array, total: int) -> None:
        """Merge the batches. `free` is the next free place of each term."""
        lengths = np.array(self._lengths)
        with_terms = int(np.count_nonzero(lengths))
        average = np.float32(lengths.sum() / with_terms if with_terms else 1)
        inverse_norms = 1 / (K1 * (1 - B + B * _quantised(lengths) / average))
        documents, divisors = np.empty(total, np.int32), np.empty(total, np.float32)
        for batch, (numbers, sizes, members, counts) in enumerate(self._batches):
            firsts = np.cumsum(sizes, dtype=np.int64) - sizes
            places = np.repeat(free[numbers] - firsts, sizes) + np.arange(len(members))
            documents[places] = members = members + np.int64(batch * BATCH)
            divisors[places] = 1 + counts.astype(np.float32) * inverse_norms[members]
            free[numbers] += sizes
        save_array(folder / "documents", documents)
        save_array(folder / "divisors", divisors)
        save_array(folder / "with_terms", [with_terms])


def _compact(values: Array) -> Array:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def _quantised(lengths: Array) -> Array:
    """Lucene keeps a length in one byte: above 24, only four significant bits."""
    excess = np.maximum(lengths - 24, 0)
    dropped = np.maximum(np.frexp(excess)[1] - 4, 0)
    rounded: Array = lengths - excess + (excess >> dropped << dropped)
    return rounded.astype(np.float32)
