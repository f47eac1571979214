"""Checks a run's streams against the rules for memories across tasks.

The journal numbers its calls in the order in which they were sent, and that shows what a memory
can have been taught before a case was played.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import attrs

from vrl_core.contract.records import Case
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import LEARNING_PHASES, CallRecord, MemoryRecord, Pair
from vrl_core.runtime.study.order import stream_order
from vrl_core.tools.verify.audit import Finding


def order_problems(run: Run, pairs: Sequence[Pair], cases: Mapping[str, Case]) -> Iterator[str]:
    """Check that each stream is in its seeded order.

    `pairs` are all the scored pairs of one environment, or all its training pairs.
    """
    for (environment, model, repeat), stream in _streams(pairs).items():
        listed = [cases[pair.case] for pair in stream]
        seeded = [listed[n].id for n in stream_order(listed, run.study.seed, repeat)]
        if [(pair.stream_position, pair.case) for pair in stream] != list(enumerate(seeded)):
            yield f"{environment}/{model}, repeat {repeat}: it is not in its seeded order"


def stream_findings(run: Run) -> Iterator[Finding]:
    """Check that no memory learnt too early, learnt what it may not know, or learnt for free."""
    training = _streams(run.streams.training_pairs())
    for key, scored in _streams(run.pairs()).items():
        environment, _, _ = key
        for label, condition in run.study.conditions.items():
            if memory := condition.memory:
                audit = _Audit(run, label, condition.first[environment], memory)
                yield from audit.findings(scored, training.get(key, []))


def _streams(pairs: Sequence[Pair]) -> dict[tuple[str, str, int], list[Pair]]:
    """Return the pairs of each stream in its order, by environment, model and repeat."""
    streams = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: pair.stream_position or 0):
        streams[pair.environment, pair.model, pair.repeat].append(pair)
    return streams


@attrs.frozen
class _Audit:
    """The audit of one stream."""

    run: Run
    label: str
    first: str
    """The arm that holds the condition's first trials, and its lessons."""
    memory: MemoryRecord
    _shown: set[str] = attrs.field(factory=set, init=False)
    """The steps so far that a memory may see though it is not told the outcome."""

    def findings(self, scored: list[Pair], training: list[Pair]) -> Iterator[Finding]:
        windows = self._windows(scored, training)
        for window, following in itertools.pairwise(windows):
            yield from (self._at(window[-1], each) for each in self._lesson(window, following))
        taught = {window[-1].id for window in windows[:-1]}
        for pair in (*training, *scored):
            learnt = self._calls([pair], "learn") or self.run.streams.lesson(pair.id, self.first)
            if learnt and pair.id not in taught:
                yield self._at(pair, "its memory learnt here, where no lesson is due")
            history = self.run.history(pair, self.label)
            if len({record.briefing.recalled for record in history}) > 1:
                yield self._at(pair, "its trials were not all given what was recalled")
            if len(history) > 1 and self.memory.feedback != "success" and not self.memory.blank:
                yield self._at(pair, "a further trial tells its memory that the first had failed")
        if training_starts := {self._start(pair) for pair in training} - {None}:
            for pair in scored:
                if self._start(pair) in training_starts:
                    yield self._at(pair, "it is a training case too")

    def _windows(self, scored: list[Pair], training: list[Pair]) -> list[list[Pair]]:
        """Split a stream where its lessons are due. None is due after the last window."""
        if self.memory.blank:
            return [scored]
        size, taught = self.memory.window, training or scored
        windows = [taught[start : start + size] for start in range(0, len(taught), size)]
        return [*windows, scored] if training else windows

    def _lesson(self, window: list[Pair], following: list[Pair]) -> Iterator[str]:
        """Check that a window was played, then remembered, and only then followed by the next."""
        lesson = self.run.streams.lesson(window[-1].id, self.first)
        later = [call.id for call in self._calls(following, "memory", "play")]
        if lesson is None:
            if later or any(self.run.history(pair, self.label) for pair in following):
                yield "later cases were played, though this window was never remembered"
            return
        learning = sorted(call.id for call in self._calls(window[-1:], "learn"))
        if len(learning) < lesson.calls:
            yield "some of the calls that its memory learnt with are missing from the ledger"
        if not all(self.run.history(pair, self.label) for pair in window):
            yield "its memory was taught a window with a case that was not played"
        playing = [call.id for call in self._calls(window, "memory", "play")]
        if learning and playing and learning[0] < max(playing):
            yield "its memory was taught this window while the window was still being played"
        if later and max([*playing, *learning[: lesson.calls]], default=0) > min(later):
            yield "a later case was begun before this window had been remembered"
        calls = self._calls(window, *LEARNING_PHASES)
        if not all(self.run.request_is_intact(call.id) for call in calls):
            yield "a stored prompt of its memory is not the one that was sent"
        elif self.memory.feedback != "success" and self._tells_outcome(window, calls):
            yield "the answer to a last action, which tells the outcome, reached its memory"

    def _tells_outcome(self, window: list[Pair], calls: list[CallRecord]) -> bool:
        """Return whether these calls quote a trial's last step, which tells how it ended."""
        last_steps = set()
        for record in (each for pair in window for each in self.run.history(pair, self.label)):
            steps = [
                f"Action: {step.action}\nObservation {number}: {step.observation}\n"
                for number, step in enumerate(record.played.steps, 1)
                if step.sent
            ]
            self._shown.update(steps[:-1])
            last_steps.update(steps[-1:])
        exchanges = filter(None, (self.run.exchange(call.id) for call in calls))
        prompts = [f"{each.content}\n" for sent in exchanges for each in sent.request.messages]
        found = {last_step for last_step in last_steps for prompt in prompts if last_step in prompt}
        # The same text may have been an earlier step of some trial, which the memory may see.
        return any(not any(shown.startswith(step) for shown in self._shown) for step in found)

    def _calls(self, pairs: Sequence[Pair], *phases: str) -> list[CallRecord]:
        calls = (call for pair in pairs for call in self.run.calls(pair.id))
        own = (call for call in calls if call.arm in (self.first, self.label))
        return [call for call in own if call.phase in phases and not (call.redone or call.void)]

    def _start(self, pair: Pair) -> object:
        """Return what identifies a case's starting state, or None if it has not been played."""
        record = self.run.trial(pair.id, self.first, 1)
        identity = self.run.value("SELECT identity FROM pairs WHERE id = ?", pair.id)
        return (identity, record.played.task, record.played.observation) if record else None

    def _at(self, pair: Pair, problem: str) -> Finding:
        return Finding(pair, self.label, None, problem)
