"""Learns where a server puts its model's thinking, since one reply alone may not show that."""

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.contract.thinking import split_thinking
from vrl_core.runtime.store.findings import Findings

MOST_TRIES = 3
"""If this many control questions are cut off too, the output limit leaves no way to tell."""


class ThinkingFormat:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._opens_thinking: bool | None = findings.get("opens_thinking")
        """Whether the chat template opens the thinking. It is None until a reply has shown that."""
        self._answers_in_reasoning: bool | None = findings.get("answers_in_reasoning")
        """Whether the server sends whole replies as thinking. It is None until that is known."""
        self._cut_off_controls = 0

    def learn(self, reply: Reply) -> None:
        if reply.thinking_was_open and not self._opens_thinking:
            self._opens_thinking = True
            note = (
                "its chat template opens the thinking, so a cut-off reply with no tag has no text."
            )
            self._findings.put("opens_thinking", True, note)
        elif self._opens_thinking is None and reply.stop_reason == "end" and not reply.is_blank:
            self._opens_thinking = False
        if self._answers_in_reasoning is None and reply.text.strip():
            self._answers_in_reasoning = False

    def learn_from_control(self, reply: Reply) -> None:
        """Learn from a control question. If its reply is all thinking, the server mislabels it."""
        self.learn(reply)
        if reply.stop_reason == "length":
            self._cut_off_controls += 1
        if self._answers_in_reasoning is None and is_thinking_alone(reply):
            self._answers_in_reasoning = True
            note = "its server sends whole replies as reasoning, so that is read as the answer."
            self._findings.put("answers_in_reasoning", True, note)

    def is_in_doubt(self, reply: Reply) -> bool:
        """Tell whether it takes a control question to read this reply."""
        if is_thinking_alone(reply):
            return not self._answers_in_reasoning
        can_find_out = self._opens_thinking is None and self._cut_off_controls < MOST_TRIES
        return can_find_out and _may_be_open_thinking(reply)

    def read(self, reply: Reply) -> Reply:
        """Return the reply with its thinking and its answer where they belong.

        Text that may be thinking is withheld for as long as that is not known.
        """
        if _may_be_open_thinking(reply) and self._opens_thinking is not False:
            return attrs.evolve(reply, text="", reasoning=reply.text)
        if is_thinking_alone(reply) and self._answers_in_reasoning:
            text, thinking = split_thinking(reply.reasoning)
            return attrs.evolve(reply, text=text, reasoning=thinking, continuation=None)
        return reply


def is_thinking_alone(reply: Reply) -> bool:
    return reply.stop_reason == "end" and reply.is_blank and bool(reply.reasoning.strip())


def _may_be_open_thinking(reply: Reply) -> bool:
    """Tell whether a reply was cut off with no tag, so that all its text may be thinking."""
    is_untagged = not reply.reasoning and not reply.thinking_was_open
    return reply.stop_reason == "length" and is_untagged and bool(reply.text.strip())
