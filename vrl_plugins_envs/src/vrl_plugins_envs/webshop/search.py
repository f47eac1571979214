"""BM25 with Lucene's arithmetic: its rounded lengths, its float32 steps and its order of ties."""

import bisect
import functools
import math
from collections import Counter
from itertools import accumulate
from pathlib import Path

import attrs
import numpy as np

from vrl_plugins_envs.webshop.analyzer import terms
from vrl_plugins_envs.webshop.storage import Array, JsonList, load_array

HITS = 50
PRUNE_FROM = 50_000
"""With fewer matches of its terms than this, a query is quickest if all of them are scored."""
_ROUNDING = 1e-6
"""Scores this close may become a tie in float32."""

# These three change only the speed of pruning.
_RARE = 0.02
"""A term in less than this share of the documents is scored first, to find likely hits."""
_LEADERS = 200
"""How many likely hits are scored in full, to find a floor that the best 50 must reach."""
_LOOKED_UP = 0.5
"""The terms that are only looked up may together weigh this share of the floor."""


@attrs.frozen
class _Term:
    """A term of a query. It adds `weight - weight / divisor` to the score of each of its
    documents."""

    weight: np.float32
    documents: Array
    divisors: Array

    def add_to_all(self, scores: Array) -> None:
        gains = self.weight - self.weight / self.divisors
        np.add.at(scores, self.documents, gains.astype(np.float64))

    def gains_in(self, documents: Array) -> Array:
        places = self.documents.searchsorted(documents)
        gains = self.weight - self.weight / self.divisors.take(places, mode="clip")
        return np.where(self.documents.take(places, mode="clip") == documents, gains, 0)


class Searcher:
    def __init__(self, folder: Path) -> None:
        self._vocabulary = JsonList(folder / "vocabulary")
        self._spans = load_array(folder / "spans")
        self._documents = load_array(folder / "documents")
        self._divisors = load_array(folder / "divisors")
        self._ranks = load_array(folder / "ranks")
        self._with_terms = int(load_array(folder / "with_terms")[0])
        self._term = functools.lru_cache(20_000)(self._look_up)

    def search(self, query: str) -> list[int]:
        """Return the numbers of the best documents, best first."""
        looked_up = [self._term(term, count) for term, count in Counter(terms(query)).items()]
        known = [term for term in looked_up if term]
        if sum(len(term.documents) for term in known) >= PRUNE_FROM:
            documents, exact = _score_with_pruning(known, len(self._ranks))
        else:
            documents, exact = _score_all(known, len(self._ranks))
        scores = exact.astype(np.float32)
        kept = scores >= _last_place(scores)
        documents, scores = documents[kept], scores[kept]
        best: list[int] = documents[np.lexsort((self._ranks[documents], -scores))[:HITS]].tolist()
        return best

    def _look_up(self, term: str, count: int) -> _Term | None:
        place = bisect.bisect_left(self._vocabulary, term)
        if place == len(self._vocabulary) or self._vocabulary[place] != term:
            return None
        start, stop = self._spans[place].tolist()
        idf = math.log(1 + (self._with_terms - (stop - start) + 0.5) / (stop - start + 0.5))
        weight = np.float32(count) * np.float32(idf)
        return _Term(weight, self._documents[start:stop], self._divisors[start:stop])


def _score_all(query: list[_Term], size: int) -> tuple[Array, Array]:
    """Return every document that has one of the terms, and their scores."""
    scores = np.zeros(size)
    for term in query:
        term.add_to_all(scores)
    documents = np.flatnonzero(scores > 0)
    return documents, scores[documents]


def _score_with_pruning(query: list[_Term], size: int) -> tuple[Array, Array]:
    """Return some documents that include the best 50, and their scores. This is MaxScore.

    No term adds more than its weight. Once the weights of the terms that are left fall short of a
    score that 50 documents are known to reach, those common terms need only be looked up in the few
    documents that can still reach it.
    """
    waiting = sorted(query, key=lambda term: term.weight)
    ceilings = list(accumulate((float(term.weight) for term in waiting), initial=0.0))
    scores, leaders = np.zeros(size), np.empty(0, np.int32)
    while waiting and (len(leaders) < HITS or len(waiting[-1].documents) < size * _RARE):
        term = waiting.pop()
        term.add_to_all(scores)
        leaders = np.union1d(_leading(leaders, scores), _leading(term.documents, scores))
    floor = _last_place(sum((term.gains_in(leaders) for term in waiting), scores[leaders]))
    floor *= 1 - _ROUNDING
    while ceilings[len(waiting)] > floor * _LOOKED_UP:
        waiting.pop().add_to_all(scores)
    documents = np.flatnonzero(scores > floor - ceilings[len(waiting)]).astype(np.int32)
    scores = scores[documents]
    while waiting:
        scores += waiting.pop().gains_in(documents)
        kept = scores > floor - ceilings[len(waiting)]
        documents, scores = documents[kept], scores[kept]
    return documents, scores


def _leading(documents: Array, scores: Array) -> Array:
    if len(documents) <= _LEADERS:
        return documents
    return documents[np.argpartition(scores[documents], -_LEADERS)[-_LEADERS:]]


def _last_place(scores: Array) -> float:
    """Return the lowest score among the best 50, or 0 if there are not that many."""
    return float(np.partition(scores, -HITS)[-HITS]) if len(scores) >= HITS else 0.0
