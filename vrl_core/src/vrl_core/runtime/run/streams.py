"""Plays a session's streams beside the other conditions, and says which of those have to wait."""

import asyncio
from collections.abc import Sequence

import attrs

from vrl_core.protocol.faults import Interrupted, SetAside
from vrl_core.runtime.play.lessons import RecordedLessons
from vrl_core.runtime.play.player import PlannedPair
from vrl_core.runtime.play.streams import Settle, Stream, StreamRun
from vrl_core.runtime.play.trials import RecordedTrials
from vrl_core.runtime.run.admission import Admission
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.run.scoreboard import Scoreboard
from vrl_core.runtime.study.learning import overlap_refusal


@attrs.define
class Streams:
    prepared: Prepared
    every: Sequence[Stream]
    scoreboard: Scoreboard
    admission: Admission
    trials: RecordedTrials
    settle: Settle
    waiting: list[Stream] = attrs.field(init=False)
    """These are still to be started, or were set aside."""
    _lessons: RecordedLessons = attrs.field(init=False)
    _matchable: set[tuple[int, str]] = attrs.field(factory=set, init=False)
    """On these pairs, the spending of these conditions with a memory is known."""

    def __attrs_post_init__(self) -> None:
        self.waiting = [stream for stream in self.every if self._owed(stream)]
        self._lessons = RecordedLessons(self.trials)

    def environments(self) -> list[str]:
        """Return the environments that the waiting streams learn in."""
        return [each.windows[0][0].entry.environment for each in self.waiting if each.windows]

    def is_free(self, pair: PlannedPair, label: str) -> bool:
        """Tell whether a condition can play a pair now, without regard to any stream."""
        conditions = self.prepared.study.conditions
        condition = conditions[label]
        if condition.keys.match and conditions[condition.keys.match].memory:
            return (pair.id, condition.keys.match) in self._matchable
        return condition.memory is None

    def release(self) -> list[PlannedPair]:
        """Return the pairs on which a memory's spending, with its learning, has become known."""
        matched = {each.keys.match for each in self.prepared.study.conditions.values()}
        released = {}
        for stream in self.every:
            label = stream.plan.name
            if label not in matched or not self._has_learnt(stream):
                continue
            for pair in stream.scored:
                left = self.scoreboard.left_on(pair.id)
                if left and label not in left and (pair.id, label) not in self._matchable:
                    self._matchable.add((pair.id, label))
                    released[pair.rank] = pair
        return [released[rank] for rank in sorted(released)]

    async def require_apart(self) -> None:
        """Stop the study if a training case that has a scored case's id also starts as it does."""
        checked = set()
        for stream in self.waiting:
            environment = stream.scored[0].entry.environment
            if not (stream.windows and stream.frozen) or environment in checked:
                continue
            checked.add(environment)
            scored = {pair.entry.case.id: pair for pair in stream.frozen}
            for pair in (pair for window in stream.windows for pair in window):
                twin = scored.get(pair.entry.case.id)
                if (
                    twin
                    and not pair.entry.case.state
                    and await self._start_alike(stream, pair, twin)
                ):
                    refusal = overlap_refusal(pair.entry.case.id)
                    control = self.trials.player.control
                    control.stop(f"environments.{environment}: train: {refusal}", bad_input=True)
                    return

    async def _start_alike(self, stream: Stream, *pairs: PlannedPair) -> bool:
        """Tell whether these cases start in the same way. If that fails, stop the study."""

        async def start_of(pair: PlannedPair) -> object:
            first = self.prepared.plans[pair.entry.environment][stream.plan.name].first
            assert first
            player = self.trials.player
            return await player.with_retries(
                lambda: self._lessons.start_of(pair, first), pair, first
            )

        try:
            return len({await start_of(pair) for pair in pairs}) == 1
        except Interrupted as fault:
            self.trials.player.control.stop(f"the training cases could not be checked: {fault}")
            return True

    async def play(self) -> None:
        started, self.waiting = self.waiting, []
        # Every wait in a stream lengthens the run, so the other conditions leave slots for them.
        self.admission.reserved += sum(map(_width, started))
        await asyncio.gather(*map(self._play, started))

    async def _play(self, stream: Stream) -> None:
        run = StreamRun(
            stream,
            {pair.id for pair in self._owed(stream)},
            self.prepared.plans,
            self.prepared.study.keys.learning,
            self.trials.player,
            self.trials.store,
            self.trials,
            self._lessons,
            self.settle,
        )
        playing = asyncio.create_task(run.play())
        try:
            await asyncio.wait([playing])
        finally:
            playing.cancel()
            self.admission.reserved -= _width(stream)
        fault = playing.exception()
        if isinstance(fault, SetAside):
            self.waiting.append(stream)
        if fault and (owed := self._owed(stream)):  # The next case bears the reason.
            await self.settle(owed[0], stream.plan.name, playing)

    def _owed(self, stream: Stream) -> list[PlannedPair]:
        """Return the scored pairs that a stream has yet to finish."""
        label = stream.plan.name
        return [pair for pair in stream.scored if label in self.scoreboard.left_on(pair.id)]

    def _has_learnt(self, stream: Stream) -> bool:
        assert stream.plan.first
        lesson, arm = self.trials.store.streams.lesson, stream.plan.first.name
        return not stream.taught or lesson(stream.taught[-1][-1].id, arm) is not None


def _width(stream: Stream) -> int:
    """Return how many cases a stream plays at once."""
    return len(stream.windows[0]) if stream.windows else 0
