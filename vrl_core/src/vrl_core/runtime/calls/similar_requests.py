"""Finds the stored call that a request repeats, but for a date or a random id in its prompt.

Its position does not tell, because a library's threads may call in another order each time.
"""

import heapq
import re
from collections.abc import Iterable

from vrl_core.runtime.store.calls import CallTable, StoredReply

MOST_COMPARED = 64
"""A request is compared with so many stored calls, those that are nearest to it in position."""
_WORD = re.compile(rb"[\w\x80-\xff]+")


class SimilarRequests:
    def __init__(self, table: CallTable, replies: Iterable[StoredReply]) -> None:
        self._table = table
        # Where the work was started more than once, it is the last attempt that stood.
        in_order = sorted(replies, key=lambda reply: reply.row)
        latest = {(reply.role, reply.position): reply for reply in in_order}
        self._unserved = {reply.row: reply for reply in latest.values()}
        self._words: dict[int, set[bytes]] = {}

    def closest(self, role: str, position: int, encoded: bytes) -> StoredReply | None:
        """Return the unserved reply whose request is most like this one, if any is like it."""
        same_role = [reply for reply in self._unserved.values() if reply.role == role]
        if not same_role:
            return None
        near = heapq.nsmallest(MOST_COMPARED, same_role, lambda each: abs(each.position - position))
        words = set(_WORD.findall(encoded))
        best = max(near, key=lambda reply: _overlap(words, self._words_of(reply)))
        is_alike = _overlap(_without_numbers(words), _without_numbers(self._words_of(best))) >= 0.5
        return best if is_alike else None

    def note_served(self, reply: StoredReply) -> None:
        self._unserved.pop(reply.row, None)
        self._words.pop(reply.row, None)

    def _words_of(self, reply: StoredReply) -> set[bytes]:
        if reply.row not in self._words:
            self._words[reply.row] = set(_WORD.findall(self._table.request_of(reply)))
        return self._words[reply.row]


def _overlap(ours: set[bytes], theirs: set[bytes]) -> float:
    """Return the Jaccard similarity of two sets of words."""
    return len(ours & theirs) / len(ours | theirs)


def _without_numbers(words: set[bytes]) -> set[bytes]:
    """Leave out the words with digits, of which dates and ids are made."""
    return {word for word in words if not re.search(rb"\d", word)}
