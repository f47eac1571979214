"""Noticing that a server dropped part of a prompt without saying so."""

import re
from collections.abc import Sequence

import attrs

from vrl_core import Message, Usage

_WORD = re.compile(r"[^\W_]\S{0,23}")
_LONGEST_MEAN_TOKEN = 5  # servers that estimate divide the characters by about four
_SMALLEST_CONTEXT = 64
_DISTINCT_COUNTS = 3


def fewest_tokens(texts: Sequence[str]) -> int:
    """A count that no tokenizer falls below: their tokens do not reach from word to word."""
    words = sum(len(_WORD.findall(text)) for text in texts)
    return min(words * 9 // 10, sum(map(len, texts)) // _LONGEST_MEAN_TOKEN)


@attrs.define
class CutDetector:
    """Tells a count that is too low from a placeholder, which some proxies always report.

    A low count is believed once the server's counts have varied, or if it is a context size.
    """

    _counts: set[int] = attrs.field(factory=set, init=False)

    def was_cut(self, messages: Sequence[Message], usage: Usage) -> bool:
        count = usage.input_tokens
        if len(self._counts) < _DISTINCT_COUNTS:
            self._counts.add(count)
        read = count + usage.cached_tokens  # some proxies leave cached tokens out of the count
        texts = [message.content for message in messages]
        if count < _SMALLEST_CONTEXT or read * _LONGEST_MEAN_TOKEN >= sum(map(len, texts)):
            return False
        fills_a_context = (count + 8) % 512 <= 16
        believed = fills_a_context or len(self._counts) == _DISTINCT_COUNTS
        return believed and read < fewest_tokens(texts)
