"""A trial so far, as the conversation that the Actor's model sees."""

from collections.abc import Sequence

import attrs

from vrl_core import Failure, Message, Step, Trial, condense
from vrl_core.builtin.replies.markup import fenced
from vrl_core.contract.transcripts import without_stale_pages


@attrs.define
class History:
    trial: Trial
    system: str
    opening: str
    window: int | None
    steps: list[Step] = attrs.Factory(list)
    notes: dict[int, str] = attrs.Factory(dict)
    """What the verifier said, by the number of steps before it."""
    _seen: list[str] = attrs.Factory(lambda self: [self.trial.observation], takes_self=True)
    _ends: list[int] = attrs.Factory(lambda: [0])
    """The number of steps after each turn."""
    _said: list[str] = attrs.Factory(list)
    _replies: list[str] = attrs.Factory(list)
    _remarks: dict[int, str] = attrs.Factory(dict)
    """What the model is told about how its reply was read, by the number of steps before it."""

    def add(self, steps: Sequence[Step], reply: str, remark: str = "") -> None:
        """Add a turn as it was understood, without chatter or invented observations."""
        if not steps:
            return
        steps = without_stale_pages(steps)
        self.steps += steps
        self._seen += [step.observation for step in steps]
        self._ends.append(len(self.steps))
        thought = f"Thought: {steps[0].thought}\n" if steps[0].thought else ""
        actions = "\n".join(step.action for step in steps)
        if len(steps) == 1 and "\n" in actions:
            self._said.append(f"{thought}Action:\n{fenced(actions)}")
        else:
            self._said.append(f"{thought}Action: {actions or '(none)'}")
        self._replies.append(reply)
        if remark:
            self._remarks[len(self.steps)] = remark

    @property
    def _first_turn(self) -> int:
        return 0 if self.window is None else max(0, len(self._said) - self.window)

    def messages(self) -> list[Message]:
        """Earlier observations follow the trimming rule. The present one is always spelt out."""
        ends = self._ends[self._first_turn :]
        numbers = range(ends[0], len(self._seen))
        shown = condense(self._seen[ends[0] :], self.trial.model.history_chars, numbers)
        shown[-1] = self._clipped()
        texts = [f"Observation {n}: {text}" for n, text in zip(numbers, shown, strict=True)]
        for number, note in [*self._remarks.items(), *self.notes.items()]:
            if number >= ends[0]:
                texts[number - ends[0]] += f"\n\n{note}"
        messages = [
            Message("system", self.system),
            Message("user", f"{self.opening}\n\n{texts[0]}"),
        ]
        for said, start, end in zip(self._said[self._first_turn :], ends, ends[1:], strict=False):
            answers = texts[start + 1 - ends[0] : end + 1 - ends[0]]
            messages += [Message("assistant", said), Message("user", "\n".join(answers))]
        if self.trial.image:
            messages[-1] = attrs.evolve(messages[-1], image=self.trial.image)
        return messages

    def replies(self) -> list[str]:
        return self._replies[self._first_turn :]

    def present(self) -> str:
        return "\n\n".join(filter(None, (self._clipped(), self.notes.get(len(self.steps)))))

    def transcript(self) -> str:
        limit = self.trial.model.history_chars
        return Failure(self.trial.task, self._seen[0], self.steps, 1, "", limit).transcript.rstrip()

    def _clipped(self) -> str:
        return condense([self.trial.observation], self.trial.model.history_chars)[0]
