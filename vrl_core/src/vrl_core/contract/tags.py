"""Finds the tags in a model's text, in whichever brackets its chat template writes them."""

import bisect
import re
from collections.abc import Iterable

import attrs

_TAG = re.compile(
    r"""
      <[|｜][^\s<>|｜]{1,40}[|｜]?>  |  <\w{1,40}\|>  |  \[\|\w{1,40}\|\]    # <|end|>, <turn|>
    | </?[^\W\d][\w:.▁-]{0,40}(?:[ ][\w-]{1,40}=[^<>\n]{1,200})?>            # <think>, </s>
    | ◁/?\w{1,40}▷
    | (?<!\w)\[[^\W\d]\w{1,40}\]  |  \[/\w{1,40}\]                           # [THINK], [/INST]
    """,
    re.VERBOSE,
)
_SQUARE_TAG = re.compile(r"\[(?:[/|]|(?<!\w\[))")
_STRING = re.compile(r"""(?<![\w"'`\\])[rbf]{0,2}(["'`])(?:\\.|(?!\1)[^\\\n])+\1(?!\w)""")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)|(?<=[:*] )```\w*\r?$", re.MULTILINE)
_SENTENCE_GOES_ON = re.compile(r" [a-z]+ (?!to )|[,.] ")
_OPENING_WORDS = {"begin", "start", "open", "prefix"}
_CLOSING_WORDS = {"end", "close", "suffix"}


@attrs.frozen
class Tag:
    text: str
    start: int
    end: int
    name: str
    """The same for both tags of a pair: "box" for `<|begin_of_box|>` and `<|end_of_box|>`."""
    closes: bool
    in_string: bool
    """It stands between quotes or backticks, so it is being talked about."""
    in_fence: bool
    starts_line: bool
    ends_line: bool

    @property
    def is_quoted(self) -> bool:
        return self.in_string or self.in_fence

    @property
    def has_bars(self) -> bool:
        """Whether it is spelt like `<|this|>`, as only a tokenizer's own tokens are."""
        return "|" in self.text or "｜" in self.text


def may_hold_tags(text: str) -> bool:
    """Rule tags out quickly, since most replies hold none."""
    return "<" in text or "◁" in text or ("[" in text and _SQUARE_TAG.search(text) is not None)


def find_tags(text: str) -> list[Tag]:
    if not may_hold_tags(text):
        return []
    string_edges = [edge for string in _STRING.finditer(text) for edge in string.span()]
    fence_edges = [fence.start() for fence in _FENCE.finditer(text)]
    if len(fence_edges) % 2:
        fence_edges.pop()
    tags = []
    for match in _TAG.finditer(text):
        start, end = match.span()
        words = re.findall(r"[^\W_]+", match[0].partition(" ")[0].lower())
        name = [word for word in words if word not in {"of", *_OPENING_WORDS, *_CLOSING_WORDS}]
        has_mark = re.match(r"..?/|<\w+\|>", match[0]) is not None
        tags.append(
            Tag(
                match[0],
                start,
                end,
                name="_".join(name),
                closes=has_mark or not _CLOSING_WORDS.isdisjoint(words),
                in_string=bisect.bisect(string_edges, start) % 2 == 1,
                in_fence=bisect.bisect(fence_edges, start) % 2 == 1,
                starts_line=not text[max(0, start - 40) : start].rpartition("\n")[2].strip(),
                ends_line=not text[end : end + 40].partition("\n")[0].strip(),
            )
        )
    return tags


def closers(tags: Iterable[Tag]) -> dict[Tag, Tag]:
    """Map each opening tag to the next closing tag of its name, where there is one."""
    pairs: dict[Tag, Tag] = {}
    following: dict[str, Tag] = {}
    for tag in reversed(list(tags)):
        if not tag.closes:
            if tag.name in following:
                pairs[tag] = following[tag.name]
        elif not tag.in_string or tag.name not in following:
            following[tag.name] = tag
    return pairs


def is_in_sentence(tag: Tag, text: str) -> bool:
    """Return whether a sentence goes on after a tag, as in "<input> is the field"."""
    return _SENTENCE_GOES_ON.match(text, tag.end) is not None
