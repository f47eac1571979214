"""Counts how far a study has got, for the progress display and the exit status."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from vrl_core.runtime.resume.changed_code import CodeCheck


class Scoreboard:
    def __init__(self, conditions: Iterable[str], pairs: int) -> None:
        self.pairs = pairs
        """How many pairs are to be played. A pilot or a stopping rule lowers it."""
        self.pairs_done = 0
        self.played = Fraction()
        """This counts a pair in part if only some of its conditions have finished it."""
        self.played_before = Fraction()
        """Earlier sessions played this much of it."""
        self.code_check: CodeCheck | None = None
        """It is set while changed code is replayed, which comes before any play."""
        self.solved = dict.fromkeys(conditions, 0)
        """Each condition solved this many of the pairs that are done."""
        self.shows_scores = True
        """A pilot hides the scores, as does a stopping rule, under which they cover other pairs."""
        self._players: dict[int, Sequence[str]] = {}
        self._outcomes: dict[int, dict[str, int | None]] = {}
        self._unfinished: dict[tuple[int, str], str] = {}

    @property
    def complete(self) -> bool:
        return self.pairs_done == self.pairs

    @property
    def unfinished(self) -> Counter[str]:
        """The number of arms that this session could not finish, by reason."""
        return Counter(self._unfinished.values())

    def take_stored(
        self, pair: int, labels: Sequence[str], outcomes: Mapping[str, int | None]
    ) -> bool:
        """Take in what earlier sessions found on a pair, and tell whether that finishes it."""
        self._players[pair], self._outcomes[pair] = labels, dict(outcomes)
        share = Fraction(len(outcomes), len(labels)) if labels else 1
        self.played_before += share
        self.played += share
        return self._count_if_done(pair)

    def left_on(self, pair: int) -> list[str]:
        """Return the conditions that have yet to finish a pair."""
        if pair not in self._outcomes:
            return []
        return [label for label in self._players[pair] if label not in self._outcomes[pair]]

    def finish(self, pair: int, label: str, first_success: int | None) -> None:
        self._unfinished.pop((pair, label), None)
        if label in self.left_on(pair):
            self.played += Fraction(1, len(self._players[pair]))
        self._outcomes[pair][label] = first_success
        self._count_if_done(pair)

    def leave(self, pair: int, label: str, reason: str) -> None:
        """Record that an arm is left unfinished for the next run."""
        self._unfinished[pair, label] = reason

    def _count_if_done(self, pair: int) -> bool:
        if self.left_on(pair):
            return False
        self.pairs_done += 1
        del self._players[pair]
        for label, first_success in self._outcomes.pop(pair).items():
            if first_success is not None:
                self.solved[label] += 1
        return True
