"""Tells a plugin that is broken from one that raises on some cases.

An exception in a method is an outcome. But a plugin that raises on every case has a bug, and a
verdict on it would mislead. So until it has worked once, a case on which it raises is set aside
unscored. When it has worked, those cases are played again, and their exceptions count.
"""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator

import attrs

from vrl_core.protocol.faults import SetAside
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.first_answer import FirstAnswer
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.store.writer import Store

CASES_TO_STOP_EARLY = 10
FEWEST_CASES = 5
"""With exceptions on fewer cases than this in the whole study, they count as outcomes."""
PARTS = {
    "play": ("Actor", "cases"),
    "memory": ("update or scheduler", "cases"),
    "recall": ("memory's recall()", "cases"),
    "learn": ("memory's remember()", "windows"),
}
"""For each phase, this names the plugin that may be broken, and what it works on."""


@attrs.frozen
class Suspect:
    """One of the `PARTS` of one arm in one setting."""

    environment: str
    model: str
    arm: str
    phase: str
    condition: str = attrs.field(eq=False)


@attrs.define
class _Evidence:
    cleared: bool = False
    at_work: set[object] = attrs.Factory(set)
    """A token for each case that the plugin is working on."""
    awaited: set[object] | None = None
    """The tokens of the work that was under way when it had raised on enough cases to stop."""
    raised_on: set[int] = attrs.Factory(set)
    traceback: str = ""


class Breakdowns:
    def __init__(
        self,
        store: Store,
        control: Control,
        tried_before: Collection[int] = (),
        models: Collection[FirstAnswer] = (),
    ) -> None:
        """The pairs in `tried_before` do not count towards an early stop, so a resume gets on.

        `models` set pairs aside in the same way, until they have answered a prompt of its kind.
        """
        self._store, self._control, self._tried_before = store, control, tried_before
        self._models = models
        self._evidence: dict[Suspect, _Evidence] = defaultdict(_Evidence)
        self._set_aside: set[int] = set()
        self._waiting: list[PlannedPair] = []

    @contextlib.contextmanager
    def at_work(self, suspect: Suspect) -> Iterator[None]:
        """Mark a plugin as busy. An exception comes sooner than a result, so a stop waits for
        it."""
        evidence, token = self._evidence[suspect], object()
        evidence.at_work.add(token)
        try:
            yield
        finally:
            evidence.at_work.remove(token)

    def worked(self, suspect: Suspect) -> None:
        self._evidence[suspect].cleared = True

    def raised(self, suspect: Suspect, pair: int, traceback: str) -> None:
        """Return if the exception counts as an outcome. Otherwise raise `SetAside`."""
        evidence = self._evidence[suspect]
        if not evidence.cleared:
            place = (suspect.environment, suspect.model, suspect.arm, suspect.phase)
            evidence.cleared = self._store.has_worked(*place)
        if evidence.cleared:
            return
        evidence.raised_on.add(pair)
        evidence.traceback = traceback
        self._set_aside.add(pair)
        new_cases = sum(each not in self._tried_before for each in evidence.raised_on)
        if new_cases >= CASES_TO_STOP_EARLY:
            # Later work is not awaited, since in a busy study some is always under way.
            if evidence.awaited is None:
                evidence.awaited = set(evidence.at_work)
            if not evidence.awaited & evidence.at_work:
                self._stop(suspect, evidence)
        raise SetAside("its plugin has raised an exception on every case so far")

    def closed(self, pair: PlannedPair) -> None:
        """Take note that no arm is at work on a pair, so that it could be played again."""
        for model in self._models:
            self._set_aside |= model.take_set_aside()
        if pair.id in self._set_aside:
            self._set_aside.remove(pair.id)
            self._waiting.append(pair)

    def release(self) -> list[PlannedPair]:
        """Return the pairs that were set aside for a plugin that has since been cleared."""
        if not self._waiting:
            return []
        doubted = [each.raised_on for each in self._evidence.values() if not each.cleared]
        held = set().union(*doubted, *(model.held_pairs for model in self._models))
        released = [pair for pair in self._waiting if pair.id not in held]
        self._waiting = [pair for pair in self._waiting if pair.id in held]
        return sorted(released, key=lambda pair: pair.rank)

    def conclude(self) -> None:
        """Judge the plugins that have never worked, now that nothing else is left to play."""
        for model in self._models:
            if reason := model.conclude():
                self._control.stop(reason)
        for suspect, evidence in self._evidence.items():
            if not evidence.cleared and len(evidence.raised_on) >= FEWEST_CASES:
                self._stop(suspect, evidence)
            elif evidence.raised_on:
                evidence.cleared = True

    def _stop(self, suspect: Suspect, evidence: _Evidence) -> None:
        part, work = PARTS[suspect.phase]
        self._control.stop(
            f"conditions.{suspect.condition}: its {part} raised an exception on each of the "
            f"{len(evidence.raised_on)} {work} that it met, so there is no verdict. None of them "
            f"has been scored. Mend it, and the run goes on from here.\n{evidence.traceback}"
        )
