"""Finds out what an environment's actions look like, by trying texts on its `read` method."""

import itertools
import re
from collections.abc import Callable, Iterator

import attrs

Read = Callable[[str], list[str]]
"""Picks the actions out of plain lines, by the environment's syntax."""

_PROSE = "Well, is this only a remark?"
_SEVERAL_LINES = "First, this line\n\n    and then, that one"
_WORD_END = re.compile(r"\w\b|[\])]")
_MAY_BEGIN_ACTION = re.compile(
    r"""(?<![\w.])(?=[\w.]{1,40}[\[(])               # a call
    | (?<=[^\x00-\x7f])(?=[A-Za-z_]{1,40}[\[(])      # a call in a script that has no spaces
    | (?<=`)(?=\w[^`]{0,200}`)                       # code
    | (?:^|(?<=\w[,;:][ ]))(?=\w+[ ]\w)              # a clause
    """,
    re.VERBOSE,
)
_MOST_WORDS = 40
_LONGEST_MENTION = 1000


@attrs.frozen
class Mention:
    """An action that is named inside a sentence."""

    before: str
    """The part of the sentence that comes before the action."""
    rest: str
    """The action, and what follows it."""


class Syntax:
    """Answers questions about one environment's actions. It knows no benchmark by name."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._known: dict[str, list[str]] = {}
        self.is_free_text = bool(read(_PROSE))
        """Any line is an action, so the syntax cannot tell one from prose."""
        self.is_verbatim = self.is_free_text and read(_SEVERAL_LINES) == [_SEVERAL_LINES]
        """An action is taken as it stands, over however many lines."""

    def read(self, text: str) -> list[str]:
        """Return the actions in a text. It keeps the answer, as every stage asks the same."""
        if text not in self._known:
            self._known[text] = self._read(text)
        return self._known[text]

    def allows_block_of(self, line: str) -> bool:
        """Return whether a reply may hold several actions such as the one on this line."""
        actions = self.read(line)
        return bool(actions) and len(self.read(f"{line}\n{line}")) > len(actions)

    def after_action(self, line: str) -> str:
        """Return the words that follow the action with which a line begins."""
        actions = self.read(line)
        if not actions:
            return ""
        _, found, rest = line.rpartition(actions[-1])
        if found:
            return rest
        # The environment has respelt the action, so find the shortest start that reads as it.
        for end in itertools.islice(_WORD_END.finditer(line), _MOST_WORDS):
            if self.read(line[: end.end()]) == actions:
                return line[end.end() :]
        return ""

    def mentions(self, prose: str) -> Iterator[Mention]:
        """Yield each call, piece of code or clause in a sentence that reads as an action."""
        if self.is_free_text:
            return
        for start in itertools.islice(_MAY_BEGIN_ACTION.finditer(prose), _MOST_WORDS):
            rest = prose[start.start() : start.start() + _LONGEST_MENTION].partition("`")[0]
            if self.read(rest):
                before = prose[max(0, start.start() - _LONGEST_MENTION) : start.start()]
                yield Mention(before, rest)
