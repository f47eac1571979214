"""What a search finds, and how a question's own paragraphs are searched."""

import functools
import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Protocol

import attrs

SIMILAR = 5
_ENTITY = re.compile(r"&#?\w+;")
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_QUALIFIER = re.compile(r" \([^()]*\)$")


@attrs.frozen
class Page:
    title: str
    sentences: tuple[str, ...]


@attrs.frozen
class Miss:
    """A search that found no page. It lists similar titles instead."""

    similar: tuple[str, ...]


class Corpus(Protocol):
    async def search(self, query: str) -> Page | Miss: ...


def tidy(text: str) -> str:
    """Return the text on one line, with HTML entities decoded. "R&D" and "&copy" stay."""
    return " ".join(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text).split())


def words(title: str) -> list[str]:
    """Return a title's words, without letter case, accents and punctuation."""
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", title.casefold())))


def title_matching(query: str, titles: Sequence[str]) -> str | None:
    """Return the title that `query` means, or None if it fits none or several.

    An exact match wins over one in another letter case, and that over one by `words`.
    """
    for normalise in (str, str.casefold, words):
        wanted = normalise(query)
        found = [title for title in titles if normalise(title) == wanted]
        if wanted and found:
            return found[0] if len(found) == 1 else None
    return None


class Paragraphs:
    """The paragraphs that come with one question. Their order affects nothing."""

    def __init__(self, context: Iterable[tuple[str, Sequence[str]]]) -> None:
        self._sentences: dict[str, list[str]] = {}
        for title, sentences in context:
            known = self._sentences.setdefault(tidy(title), [])
            known.extend([each for each in sentences if each not in known])
        self._titles = sorted(self._sentences)

    async def search(self, query: str) -> Page | Miss:
        if title := title_matching(query, self._titles) or self._without_qualifier(query):
            return Page(title, tuple(filter(None, map(tidy, self._sentences[title]))))
        return Miss(self._similar(query))

    def _without_qualifier(self, query: str) -> str | None:
        """Return the one title that is `query` and a part in brackets, as in "Tarn (film)"."""
        wanted = words(query)
        found = [title for title in self._titles if words(_QUALIFIER.sub("", title)) == wanted]
        return found[0] if wanted and len(found) == 1 else None

    def _similar(self, query: str) -> tuple[str, ...]:
        """Return the closest titles, by their spelling and by the query's rare words in their
        text."""
        score = {}
        spelling = _trigrams(query)
        for title in self._titles:
            other = _trigrams(title)
            score[title] = 2 * len(spelling & other) / len(spelling | other)
        terms = sorted(set(_WORD.findall(query.casefold())))
        for term in terms:
            holders = [title for title, text in self._texts.items() if term in text]
            for title in holders:
                score[title] += 1 / len(holders) / len(terms)
        return tuple(sorted(score, key=score.__getitem__, reverse=True)[:SIMILAR])

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        return {title: " ".join(each).casefold() for title, each in self._sentences.items()}


def _trigrams(title: str) -> set[str]:
    padded = f"  {' '.join(words(title))} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}
