"""Live progress on standard error: a panel in a terminal, a line now and then in a log."""

import datetime
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.ledger import Tally
from vrl_core.runtime.run.scoreboard import Scoreboard
from vrl_core.runtime.terminal import printable

LOG_SECONDS = 10


class Progress:
    """Shows a session's figures. `refresh` runs on another thread than the one changing them."""

    def __init__(
        self, scoreboard: Scoreboard, tallies: Sequence[Tally], control: Control, *, shown: bool
    ) -> None:
        self._scoreboard, self._tallies, self._control = scoreboard, tallies, control
        self._shown = shown
        self._began = self._logged = time.monotonic()
        self._told: set[str] = set()
        console = Console(stderr=True)
        panel = shown and (console.is_terminal or console.is_jupyter)
        self._live = Live(console=console, auto_refresh=False, transient=True) if panel else None

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
        if self._shown and self._scoreboard.played > self._scoreboard.played_before:
            print(self._lines()[0], file=sys.stderr)

    def refresh(self) -> None:
        now = time.monotonic()
        if self._scoreboard.code_check:
            self._began = now  # The time that a replay takes says nothing of the time left.
        if self._live:
            bar = ProgressBar(100, self._percent(), width=60)
            self._live.update(Group(bar, Text("\n".join(self._lines()))), refresh=True)
            return
        news = self._control.waiting.copy().keys() - self._told
        if self._shown and now - self._logged > (1 if news else LOG_SECONDS):
            self._logged, self._told = now, self._told | news
            print(" | ".join(self._lines()), file=sys.stderr, flush=True)

    def _lines(self) -> list[str]:
        scoreboard = self._scoreboard
        if scoreboard.code_check:
            return [f"{self._percent()}% replayed, to check the code that has changed"]
        lines = [", ".join(self._status())]
        if scoreboard.pairs_done and scoreboard.shows_scores:
            rates = (f"{label} {solved}" for label, solved in scoreboard.solved.items())
            lines.append(f"solved so far: {', '.join(rates)}")
        if flawed := sum(tally.flawed for tally in self._tallies):
            lines.append(f"{flawed:,} replies were empty, cut off, refused or overlong")
        for why, count in list(self._control.waiting.copy().items())[:3]:
            lines.append(f"{count} waiting for {' '.join(why.split())}")
        if self._control.reason and any(tally.in_flight for tally in self._tallies):
            lines.append("stopping once the calls in flight have landed; Ctrl-C abandons them")
        return [printable(line) for line in lines]

    def _percent(self) -> int:
        """Return how far the replay or the play has got. It is 100 only at the end."""
        if check := self._scoreboard.code_check:
            return int(100 * check.share_replayed)
        return int(100 * self._scoreboard.played / max(1, self._scoreboard.pairs))

    def _status(self) -> Iterator[str]:
        played, total = self._scoreboard.played, self._scoreboard.pairs
        yield f"{self._percent()}% played"
        if done := self._scoreboard.pairs_done:
            yield f"{done:,}/{total:,} cases"
        yield f"{sum(tally.answered for tally in self._tallies):,} calls"
        if in_flight := sum(tally.in_flight for tally in self._tallies):
            yield f"{in_flight} in flight"
        yield f"{sum(tally.tokens for tally in self._tallies):,} tokens"
        if usd := sum(tally.usd for tally in self._tallies):
            yield f"${usd:,.4f}"
        played_now = played - self._scoreboard.played_before
        if played_now > 0 and played < total:
            left = (time.monotonic() - self._began) / played_now * (total - played)
            yield f"about {datetime.timedelta(seconds=round(left))} left"
