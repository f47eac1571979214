"""Exact match and F1, as HotPotQA's official evaluation defines them."""

import re
import string
from collections import Counter

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_ALL_OR_NOTHING = {"yes", "no", "noanswer"}


def normalise(answer: str) -> str:
    return " ".join(_ARTICLE.sub(" ", answer.lower().translate(_PUNCTUATION)).split())


def exact_match(answer: str, wordings: tuple[str, ...]) -> bool:
    """Return whether the answer matches any of the right answer's wordings."""
    return normalise(answer) in map(normalise, wordings)


def f1(answer: str, wordings: tuple[str, ...]) -> float:
    """Return the best F1 over the right answer's wordings."""
    return max(_f1(answer, gold) for gold in wordings)


def _f1(answer: str, gold: str) -> float:
    answer, gold = normalise(answer), normalise(gold)
    if answer != gold and {answer, gold} & _ALL_OR_NOTHING:
        return 0.0
    given, wanted = Counter(answer.split()), Counter(gold.split())
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0
