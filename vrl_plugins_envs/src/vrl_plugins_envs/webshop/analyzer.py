"""Text to search terms, as Lucene 8's English analyzer does it.

Each character is first replaced by a letter that names its class, so that the grammar of a token
is a small pattern which compiles at once. The classes were found by probing Lucene.
"""

import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path

from vrl_plugins_envs.webshop.porter import stem

LONGEST_TOKEN = 255
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be but by for if in into is it no not of on or such that the their "
        "then there these they this to was will with",
    )
)
_CLASSES = {
    "letter": "a", "digit": "n", "katakana": "k", "mid_letter": ":", "mid_digit": ",",
    "mid_both": ".", "connector": "_", "extend": "x", "single": "s", "southeast_asian": "t",
    "southeast_asian_extend": "u", "emoji": "e", "emoji_with_skin": "b", "regional_indicator": "r",
}  # fmt: skip
_SPECIAL = (
    (0x22, 0x22, '"'),
    (0x27, 0x27, "'"),
    (0x23, 0x23, "#"),
    (0x2A, 0x2A, "#"),
    (0x30, 0x39, "0"),
    (0x5D0, 0x5F2, "h"),  # Hebrew letters
    (0x200D, 0x200D, "j"),  # zero-width joiner
    (0x20E3, 0x20E3, "c"),  # keycap
    (0xFE0E, 0xFE0E, "p"),  # show as text
    (0xFE0F, 0xFE0F, "q"),  # show as emoji
    (0x1F3FB, 0x1F3FF, "m"),  # skin tones
)
_TAIL = "[xujcpq]*"
_LETTER, _DIGIT, _CONNECTOR = f"[ah]{_TAIL}", f"[n0]{_TAIL}", f"(?:_{_TAIL})"
_RUN = (
    f"(?:(?:k{_TAIL})+"
    f"""|(?:h{_TAIL}(?:'{_TAIL}|"{_TAIL}h{_TAIL})"""
    f"|{_LETTER}(?:[:.']{_TAIL}(?=[ah]))?"
    f"|{_DIGIT}(?:[,.']{_TAIL}(?=[n0]))?)+)"
)
_EMOJI = "(?:(?:b[xujc]*)?m[xujc]*|[eb][xujc]*q?)"
_TOKEN = re.compile(
    f"{_CONNECTOR}*{_RUN}(?:{_CONNECTOR}+{_RUN}?)*"
    f"|s{_TAIL}|(?:[tu]{_TAIL})+|(?:r{_TAIL}){{2}}|#[xujc]*q?c[xujc]*"
    f"|(?:j+(?=[eb]))?{_EMOJI}(?:(?:j+|(?<=j)){_EMOJI})*"
)
_START = re.compile("[ahn0k_stur#jebm]")


def terms(text: str) -> list[str]:
    return [term for piece in text.lower().split(" ") for term in _cached_piece_terms(piece)]


def piece_terms(piece: str) -> list[str]:
    """Return the terms of a piece of lower-case text. No term spans a space, so split there
    first."""
    if piece.isascii() and piece.isalnum() and len(piece) <= LONGEST_TOKEN:
        words = [piece]
    else:
        words = [_without_possessive(token) for token in _tokens(piece)]
    return [stem(word) for word in words if word not in STOP_WORDS]


_cached_piece_terms = functools.lru_cache(20_000)(piece_terms)


def _without_possessive(token: str) -> str:
    return token[:-2] if token.endswith(("'s", "’s", "＇s")) else token


def _tokens(text: str) -> Iterator[str]:
    classes, position = text.translate(_class_table()), 0
    while first := _START.search(classes, position):
        start = first.start()
        if token := _TOKEN.match(classes, start, start + LONGEST_TOKEN):
            position = token.end()
            yield text[start:position]
        else:
            position = start + 1


@functools.cache
def _class_table() -> str:
    """Return a table for `str.translate` that gives each character the letter of its class."""
    table = bytearray(b" " * 0x110000)
    named = json.loads(Path(__file__).with_name("lucene_classes.json").read_bytes())
    ranges = [(first, last, _CLASSES[name]) for name in named for first, last in named[name]]
    for first, last, letter in (*ranges, *_SPECIAL):
        table[first : last + 1] = letter.encode() * (last + 1 - first)
    return table.decode()
