"""A progress verifier. It sees what the Actor has seen and said, and nothing else."""

import re

import attrs

from vrl_core import Message, Prompt, Trial, split_thinking
from vrl_core.builtin.history import History

_CHOICES = ["on course", "off course"]
_VERDICT = r"(on|off)[ _-]?(?:course|track)"
_AFTER_LABEL = re.compile(rf"verdict\W{{0,9}}{_VERDICT}", re.IGNORECASE)
_OPENING_A_LINE = re.compile(rf"^\W{{0,9}}{_VERDICT}", re.IGNORECASE | re.MULTILINE)
_BOTH = re.compile(rf"{_VERDICT}\W{{0,3}}(?:or|/)\W{{0,3}}{_VERDICT}", re.IGNORECASE)
_IN_FORM = re.compile(r"\W{0,9}(?:evidence|verdict)", re.IGNORECASE)


@attrs.frozen
class Verifier:
    every: int = attrs.field(default=5, validator=attrs.validators.ge(1))
    """Steps between two judgements."""
    max_tokens: int = attrs.field(default=256, validator=attrs.validators.ge(1))
    """Room for one judgement."""
    prompt: Prompt = Prompt.beside(__file__, "verifier.md", "rules", "transcript")
    """What the verifier is asked."""

    def is_due(self, history: History) -> bool:
        return len(history.steps) - max(history.verifier_notes, default=0) >= self.every

    async def judge(self, trial: Trial, history: History) -> None:
        """Ask whether the trial is on course, record the verdict, and pass it to the Actor."""
        prompt = self.prompt.render(rules=trial.rules, transcript=history.transcript())
        reply = await trial.model.complete(
            [Message("user", prompt, trial.image)],
            max_tokens=self.max_tokens,
            choices=_CHOICES if trial.model.picks_choices else None,
            role="verifier",
        )
        text = split_thinking(reply.text, expected=("evidence", "verdict", "answer"))[0]
        if reply.stop_reason != "end" and not _IN_FORM.match(text):
            text = ""  # It may be thinking whose opening tag the chat template wrote.
        on_course = _is_on_course(text)
        trial.judge(on_course, text)
        said = "no verdict." if on_course is None else text.strip()
        history.verifier_notes[len(history.steps)] = f"Progress check: {said}"


def _is_on_course(text: str) -> bool | None:
    """Return the last verdict in a reply, or None if it has none."""
    text = _BOTH.sub("either", text)  # A small model may copy both from the prompt's form.
    found = _AFTER_LABEL.findall(text) or _OPENING_A_LINE.findall(text)
    return found[-1].lower() == "on" if found else None
