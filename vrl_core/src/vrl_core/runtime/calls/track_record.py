"""Tracks how often a server fails by chance, and so how much it takes to blame a prompt."""

import math
import time
from collections import deque

import attrs

WINDOW = 200
RISK = 1e-6
"""For one call, this is the chance of blaming a prompt for a server that fails at random."""
FEWEST_ROUNDS, MOST_ROUNDS = 3, 12
SPELL = 3
"""This many failures in a row may be a short outage that hit every prompt and has since ended."""


@attrs.define
class Streak:
    """A run of failures. It ends when the server answers a request that was sent after it began.

    An answer to a request that was already in flight does not show that the server has recovered.
    """

    began_at: float = attrs.field(factory=time.monotonic)
    failures: int = 0
    """This counts the study's own calls, and not control questions."""
    has_failed_control: bool = False


class TrackRecord:
    def __init__(self) -> None:
        self._streak: Streak | None = None
        self._flukes: deque[bool] = deque(maxlen=WINDOW)
        """Each recent call has an item, which is true if it met a failure of the server's."""

    def answered(self, sent_at: float, *, after_fluke: bool = False) -> None:
        """Count an answer. `after_fluke` says that the same prompt had failed for no reason."""
        self._flukes.append(after_fluke)
        if self._streak and sent_at >= self._streak.began_at:
            self._streak = None

    def failed(self) -> Streak:
        """Count a failed call, and return its streak, to which later failures may still add."""
        self._streak = self._streak or Streak()
        self._streak.failures += 1
        return self._streak

    def control_failed(self) -> None:
        """Count an outage. It is one fluke, however many control questions it fails."""
        self._streak = self._streak or Streak()
        if not self._streak.has_failed_control:
            self._flukes.append(True)
        self._streak.has_failed_control = True

    def rounds_to_blame(self) -> int:
        """Return how many failures in a row are too many to be chance."""
        fluke_rate = (sum(self._flukes) + 0.5) / (len(self._flukes) + 1)
        rounds = math.ceil(math.log(RISK) / math.log(fluke_rate))
        return max(FEWEST_ROUNDS, min(rounds, MOST_ROUNDS))

    def rounds_to_adapt(self) -> int:
        """Return how often a request has to fail again after a plainer one has worked."""
        return self.rounds_to_blame() if any(self._flukes) else FEWEST_ROUNDS

    def rounds_to_believe(self, streak: Streak) -> int:
        """Return how often a prompt has to fail if the server itself says that it is the cause.

        A sound server is believed at once, since sending a refused prompt again would give its
        method a second sample for nothing.
        """
        if any(self._flukes):
            return self.rounds_to_blame()
        return 2 if streak.failures >= SPELL else 1
