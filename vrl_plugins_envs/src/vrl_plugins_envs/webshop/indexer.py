"""Builds the inverted index: for each term, which documents have it, and how often."""

from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vrl_plugins_envs.webshop.analyzer import piece_terms
from vrl_plugins_envs.webshop.storage import Array, save_array, write_json_list

K1, B = np.float32(0.9), np.float32(0.4)
BATCH = 2**14
"""Documents whose terms are sorted together."""
_REMEMBERED_PIECES = 1_500_000


class _Numbering(dict[str, bytes]):
    """A cache from a space-separated piece of text to the numbers of its terms, packed as bytes."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __missing__(self, piece: str) -> bytes:
        if len(self) >= _REMEMBERED_PIECES:
            self.clear()
        numbers = [self.numbers.setdefault(term, len(self.numbers)) for term in piece_terms(piece)]
        packed = self[piece] = array("i", numbers).tobytes()
        return packed


class _Batch(NamedTuple):
    """The postings of `BATCH` documents, sorted by term."""

    terms: Array
    document_counts: Array
    """For each term, how many of the batch's documents have it."""
    documents: Array
    """Those documents, term after term, numbered within the batch."""
    frequencies: Array
    """How often each of them has its term."""


class Indexer:
    """Takes documents one by one, and writes what a `Searcher` reads."""

    def __init__(self) -> None:
        self._numbering = _Numbering()
        self._names: list[str] = []
        self._lengths = array("i")
        self._waiting: list[bytes] = []
        self._batches: list[_Batch] = []

    def add(self, name: str, text: str) -> None:
        """Add a document. Of two with equal scores, the one whose name sorts first ranks higher."""
        packed = b"".join(map(self._numbering.__getitem__, text.lower().split(" ")))
        self._names.append(name)
        self._lengths.append(len(packed) // 4)
        self._waiting.append(packed)
        if len(self._waiting) == BATCH:
            self._sort_batch()

    def _sort_batch(self) -> None:
        """Turn the waiting documents into a `_Batch`."""
        lengths = self._lengths[len(self._batches) * BATCH :]
        # Each pair of a term and a document becomes one number, so that one sort orders both.
        pairs = np.frombuffer(b"".join(self._waiting), np.int32) * np.int64(BATCH)
        pairs += np.repeat(np.arange(len(lengths)), lengths)
        pairs, counts = np.unique(pairs, return_counts=True)
        numbers, sizes = np.unique(pairs // BATCH, return_counts=True)
        self._batches.append(
            _Batch(_compact(numbers), _compact(sizes), _compact(pairs % BATCH), _compact(counts))
        )
        self._waiting.clear()

    def save(self, folder: Path) -> None:
        self._sort_batch()
        self._numbering.clear()
        found_in = np.zeros(len(self._numbering.numbers), np.int64)
        for batch in self._batches:
            found_in[batch.terms] += batch.document_counts
        starts = np.cumsum(found_in) - found_in
        self._save_vocabulary(folder, np.column_stack([starts, starts + found_in]))
        self._save_postings(folder, starts, int(found_in.sum()))
        save_array(folder / "ranks", np.argsort(np.argsort(self._names)).astype(np.int32))

    def _save_vocabulary(self, folder: Path, spans: Array) -> None:
        vocabulary = sorted(self._numbering.numbers)
        with write_json_list(folder / "vocabulary") as add:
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
        for number, batch in enumerate(self._batches):
            counts = batch.document_counts
            firsts = np.cumsum(counts, dtype=np.int64) - counts
            places = np.repeat(free[batch.terms] - firsts, counts) + np.arange(len(batch.documents))
            members = batch.documents + np.int64(number * BATCH)
            documents[places] = members
            divisors[places] = 1 + batch.frequencies.astype(np.float32) * inverse_norms[members]
            free[batch.terms] += counts
        save_array(folder / "documents", documents)
        save_array(folder / "divisors", divisors)
        save_array(folder / "with_terms", [with_terms])


def _compact(values: Array) -> Array:
    """Return the values in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def _quantised(lengths: Array) -> Array:
    """Round lengths as Lucene does to fit one byte: what exceeds 24 keeps four significant bits."""
    excess = np.maximum(lengths - 24, 0)
    dropped = np.maximum(np.frexp(excess)[1] - 4, 0)
    rounded: Array = lengths - excess + (excess >> dropped << dropped)
    return rounded.astype(np.float32)
