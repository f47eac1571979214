"""What a memory is told about a case: the truth, a judge's opinion, or nothing.

Unless it is told the truth, the outcome is taken out here, so that no plugin has to look away.
"""

import re
from collections.abc import Sequence

import attrs

from vrl_core.contract.calls import Message, Request
from vrl_core.contract.memories import Experience, PastTrial
from vrl_core.contract.prompts import Prompt
from vrl_core.contract.thinking import split_thinking
from vrl_core.contract.transcripts import render_trial
from vrl_core.protocol.model import Channel
from vrl_core.protocol.records import TrialResult

WITHHELD = "[The answer to the last action is not shown.]"
JUDGE_PROMPT = Prompt.beside(__file__, "judge.md", "rules", "transcript")
JUDGE_TOKENS = 256
NO_VERDICT = "the judge gave no verdict"

_WORD = r"(success(?:ful)?|succeeded|fail(?:ure|ed)?|unsuccessful)\b(?!,? or\b)"
_STATED = re.compile(rf"verdict\W{{0,9}}{_WORD}", re.IGNORECASE)
_BARE = re.compile(rf"^\W{{0,9}}{_WORD}\W{{0,9}}$", re.IGNORECASE | re.MULTILINE)


def with_outcome(trials: Sequence[TrialResult], recalled: str, history_chars: int) -> Experience:
    """Return a case's trials as an experience that tells how each of them ended."""
    past = []
    for played in trials:
        seen = played.as_failure(history_chars)
        past.append(PastTrial(seen.transcript, seen.steps, played.success))
    return Experience(trials[0].task, trials[-1].success, recalled, tuple(past))


def without_outcome(played: TrialResult, recalled: str, history_chars: int) -> Experience:
    """Return a trial as an experience that does not tell whether it succeeded.

    The last observation is always withheld. If it were withheld only when it ended the episode,
    its absence would give the outcome away.
    """
    records = list(played.steps)
    if sent := [number for number, record in enumerate(records) if record.sent]:
        last = attrs.evolve(records[sent[-1]], observation=WITHHELD, brief=None)
        records = [*records[: sent[-1]], last]
    steps = attrs.evolve(played, steps=tuple(records)).as_failure(history_chars).steps
    transcript = render_trial(
        played.task, played.observation, steps, thoughts=True, limit=history_chars
    )
    return Experience(played.task, None, recalled, (PastTrial(transcript, steps, None),))


async def judged(experience: Experience, rules: str, prompt: Prompt, judge: Channel) -> Experience:
    """Ask the judge about an experience that has no outcome, and fill in its opinion."""
    (trial,) = experience.trials
    question = Message("user", prompt.render(rules=rules, transcript=trial.transcript))
    choices = ("success", "failure") if judge.picks_choices else None
    reply = await judge.send(Request((question,), JUDGE_TOKENS, choices), "judge")
    text = split_thinking(reply.text, expected=("reason", "verdict", "answer"))[0].strip()
    found = _STATED.findall(text) or _BARE.findall(text)
    if not found:
        return experience
    success = found[-1].lower().startswith("succe")
    trials = (attrs.evolve(trial, success=success),)
    return attrs.evolve(experience, success=success, trials=trials, judgement=text)
