"""Live progress on standard error: a panel in a terminal, a line now and then in a log."""

import datetime
import sys
import time
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from vrl_core.runtime.run.session import Session
from vrl_core.runtime.terminal import printable

LOG_SECONDS = 10


class Progress:
    def __init__(self, session: Session, shown: bool) -> None:
        self._session, self._shown = session, shown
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
        if self._shown and self._session.pairs_done > self._session.pairs_done_before:
            print(self._lines()[0], file=sys.stderr)

    def refresh(self) -> None:
        session, now = self._session, time.monotonic()
        if self._live:
            bar = ProgressBar(len(session.manifest), session.pairs_done, width=60)
            self._live.update(Group(bar, Text("\n".join(self._lines()))), refresh=True)
            return
        news = set(list(session.control.waiting)) - self._told  # noqa: C414 (an atomic copy)
        if self._shown and now - self._logged > (1 if news else LOG_SECONDS):
            self._logged, self._told = now, self._told | news
            print(" | ".join(self._lines()), file=sys.stderr, flush=True)

    def _lines(self) -> list[str]:
        session, traffic = self._session, self._session.traffic
        done, total, counts = session.pairs_done, len(session.manifest), traffic.counts
        status = [
            f"{done:,}/{total:,} cases",
            f"{counts['answered']:,} calls",
            f"{counts['tokens']:,} tokens",
        ]
        if counts["in flight"]:
            status.insert(2, f"{counts['in flight']} in flight")
        if traffic.usd:
            status.append(f"${traffic.usd:,.4f}")
        if (fresh := done - session.pairs_done_before) and done < total:
            left = (time.monotonic() - self._began) / fresh * (total - done)
            status.append(f"about {datetime.timedelta(seconds=round(left))} left")
        lines = [", ".join(status)]
        if done:
            rates = (f"{label} {solved}" for label, solved in session.solved.items())
            lines.append(f"solved so far: {', '.join(rates)}")
        if counts["flawed"]:
            lines.append(f"{counts['flawed']:,} replies were empty, cut off, refused or overlong")
        for why, count in list(session.control.waiting.items())[:3]:
            lines.append(f"{count} waiting for {' '.join(why.split())}")
        if session.control.reason and counts["in flight"]:
            lines.append("stopping once the calls in flight have landed; Ctrl-C abandons them")
        return [printable(line) for line in lines]
