"""A progress verifier. It sees what the Actor has seen and said, and nothing else."""

import re

import attrs

from vrl_core import Message, Prompt, Trial, split_thinking
from vrl_core.builtin.history import History

_VERDICTS = {"on course": True, "off course": False}
_STATED = re.compile(r"verdict\W{0,9}(on|off)[ _-]?(?:course|track)", re.IGNORECASE)
_BARE = re.compile(r"^\W{0,9}(on|off)[ _-]?(?:course|track)", re.IGNORECASE | re.MULTILINE)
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
        return len(history.steps) - max(history.notes, default=0) >= self.every

    async def judge(self, trial: Trial, history: History) -> None:
        prompt = self.prompt.render(rules=trial.rules, transcript=history.transcript())
        reply = await trial.model.complete(
            [Message("user", prompt, trial.image)],
            max_tokens=self.max_tokens,
            choices=list(_VERDICTS) if trial.model.picks_choices else None,
            role="verifier",
        )
        text = split_thinking(reply.text, expected=("evidence", "verdict", "answer"))[0]
        if reply.stop_reason != "end" and not _IN_FORM.match(text):
            text = ""  # It may be thinking whose opening tag the chat template wrote.
        found = _STATED.findall(text) or _BARE.findall(text)
        trial.judge(found[-1].lower() == "on" if found else None, text)
        said = text.strip() if found else "no verdict."
        history.notes[len(history.steps)] = f"Progress check: {said}"
