"""A trial so far, as the conversation that the Actor's model sees."""

from collections.abc import Sequence

import attrs

from vrl_core import Failure, Message, Reply, Step, Trial, condense
from vrl_core.builtin.replies.markup import fenced
from vrl_core.contract.transcripts import without_stale_pages


@attrs.frozen
class Turn:
    """One reply of the Actor's model, and the steps that it led to."""

    reply: Reply
    understood: str
    """The reply as it is shown again: its thought and its actions, without any chatter."""
    step_numbers: range
    remark: str
    """What the model is told about how its reply was read."""


@attrs.define
class History:
    """Steps are numbered from 1. Observation n follows step n, and observation 0 the reset."""

    trial: Trial
    system: str
    opening: str
    """The start of the first user message, which holds the guidance and the task."""
    window: int | None
    """How many earlier turns the model sees. None means all."""
    steps: list[Step] = attrs.Factory(list)
    verifier_notes: dict[int, str] = attrs.Factory(dict)
    """What the verifier said, by the number of the observation that it follows."""
    _turns: list[Turn] = attrs.Factory(list)
    _first_observation: str = attrs.Factory(lambda self: self.trial.observation, takes_self=True)

    def add(self, steps: Sequence[Step], reply: Reply, remark: str = "") -> None:
        """Add the turn in which `reply` led to `steps`."""
        if not steps:
            return
        numbers = range(len(self.steps) + 1, len(self.steps) + len(steps) + 1)
        self.steps += without_stale_pages(steps)
        self._turns.append(Turn(reply, _as_understood(steps), numbers, remark))

    def turns_in_window(self) -> list[Turn]:
        hidden = 0 if self.window is None else max(0, len(self._turns) - self.window)
        return self._turns[hidden:]

    def messages(self) -> list[Message]:
        """Return the system prompt, the opening, and a reply and its observations for each turn."""
        turns = self.turns_in_window()
        first = turns[0].step_numbers[0] - 1 if turns else len(self.steps)
        observations = self._observations_from(first)
        messages = [
            Message("system", self.system),
            Message("user", f"{self.opening}\n\n{observations[first]}"),
        ]
        for turn in turns:
            answer = "\n".join(observations[number] for number in turn.step_numbers)
            messages += [Message("assistant", turn.understood), Message("user", answer)]
        if self.trial.image:
            messages[-1] = attrs.evolve(messages[-1], image=self.trial.image)
        return messages

    def present_observation(self) -> str:
        """Return the latest observation, with the verifier's note on it if there is one."""
        parts = [self._clipped_observation(), self.verifier_notes.get(len(self.steps))]
        return "\n\n".join(part for part in parts if part)

    def transcript(self) -> str:
        """Return the trial so far, in the form in which an update reads a failed one."""
        task, limit = self.trial.task, self.trial.model.history_chars
        return Failure(task, self._first_observation, self.steps, 1, "", limit).transcript.rstrip()

    def _observations_from(self, first: int) -> dict[int, str]:
        """Return each observation from number `first` on, with its label and any remark or note.

        Earlier ones are condensed to fit `history_chars`. The latest is always spelt out.
        """
        every = [self._first_observation, *(step.observation for step in self.steps)]
        numbers = range(first, len(every))
        shown = condense(every[first:], self.trial.model.history_chars, numbers)
        shown[-1] = self._clipped_observation()
        texts = {n: f"Observation {n}: {text}" for n, text in zip(numbers, shown, strict=True)}
        remarks = {turn.step_numbers[-1]: turn.remark for turn in self._turns if turn.remark}
        for number, note in [*remarks.items(), *self.verifier_notes.items()]:
            if number in texts:
                texts[number] += f"\n\n{note}"
        return texts

    def _clipped_observation(self) -> str:
        return condense([self.trial.observation], self.trial.model.history_chars)[0]


def _as_understood(steps: Sequence[Step]) -> str:
    """Write the steps of one turn in the form that the prompt asks for."""
    thought = f"Thought: {steps[0].thought}\n" if steps[0].thought else ""
    actions = "\n".join(step.action for step in steps)
    if len(steps) == 1 and "\n" in actions:
        return f"{thought}Action:\n{fenced(actions)}"
    return f"{thought}Action: {actions or '(none)'}"
