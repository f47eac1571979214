"""Writes what happened on one case as text for the terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.contract.transcripts import clip
from vrl_core.protocol.records import ENDINGS
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import ArmRecord, Pair, TrialRecord

SHOWN_CHARS = 1200
NAME_WIDTH = 13


def case_lines(run: Run, case: str, conditions: Sequence[str], full: bool) -> Iterator[str]:
    """Yield the lines for each setting and repeat of a case. No `conditions` means all."""
    study, planned = run.study, [*run.pairs(), *run.streams.training_pairs()]
    pairs = [pair for pair in planned if pair.case == case]
    if not pairs:
        hint = suggest(case, (pair.case for pair in planned))
        raise ConfigError(f"{run.path.parent} has no case {case!r}. {hint}")
    if unknown := [label for label in conditions if label not in study.conditions]:
        hint = suggest(unknown[0], study.conditions)
        raise ConfigError(f"there is no condition {unknown[0]!r}. {hint}")
    labels, arms = list(conditions or study.conditions), run.arms()
    for pair in pairs:
        yield _heading(pair, study.repeats)
        if not pair.training:
            for label in labels:
                yield f"{label}: {_outcome(arms.get((pair.id, label)))}"
        yield from _trials(run, pair, labels, full)
        yield ""


def _heading(pair: Pair, repeats: int) -> str:
    parts = [f"{pair.environment}/{pair.model}", f"case {pair.case}"]
    if repeats > 1:
        parts.append(f"repeat {pair.repeat}")
    if pair.stream_position is not None:
        noun = "training position" if pair.training else "position"
        parts.append(f"{noun} {pair.stream_position}")
    return f"== {', '.join(parts)} =="


def _outcome(arm: ArmRecord | None) -> str:
    if arm is None:
        return "unfinished"
    if arm.unfinished:
        return f"unfinished: {arm.unfinished}"
    return f"solved on trial {arm.first_success}" if arm.first_success else "unsolved"


def _trials(run: Run, pair: Pair, labels: Sequence[str], full: bool) -> Iterator[str]:
    for arm in run.study.arms(pair.environment):
        # A first trial is stored as an arm of its own, which conditions may share.
        sharing = [each for each in run.study.sharing(pair.environment, arm) if each in labels]
        if not sharing and arm not in labels:
            continue
        owner = ", ".join(sharing) or arm
        if len(sharing) > 1:
            owner = f"shared by {owner}"
        for record in run.trials(pair.id, arm):
            yield f"\n-- Trial {record.played.trial}, {owner} --"
            for name, text in _fields(record, _tool_calls(run, pair, arm, record.played.trial)):
                shown = text if full or name == "Error" else clip(text, SHOWN_CHARS)
                indented = textwrap.indent(shown, " " * NAME_WIDTH).lstrip()
                yield f"{name}:".ljust(NAME_WIDTH) + indented
        stored = run.streams.lesson(pair.id, arm) if sharing else None
        if stored and stored.lesson.error:
            yield f"\n-- Remembering this window, {sharing[0]} --\n{stored.lesson.error}"


def _tool_calls(run: Run, pair: Pair, arm: str, trial: int) -> Iterator[str]:
    """Yield the tool calls in a trial's replies, including those that were no action."""
    for call in sorted(run.calls(pair.id), key=lambda call: call.position):
        if (call.arm, call.trial, call.phase) != (arm, trial, "play") or call.redone or call.void:
            continue
        exchange = run.exchange(call.id)
        if exchange and exchange.reply:
            for each in exchange.reply.tool_calls:
                yield f"{each.name}({each.arguments})"


def _fields(record: TrialRecord, tool_calls: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each thing that happened in a trial, in order."""
    briefing, played = record.briefing, record.played
    for reason in briefing.unusable:
        yield "Unusable", reason
    if briefing.guidance:
        yield "Guidance", briefing.guidance
    elif briefing.advice:
        yield "Withheld", briefing.advice
    yield "Task", played.task
    yield "Observation", played.observation
    for number, step in enumerate(played.steps, 1):
        if step.thought:
            yield "Thought", step.thought
        yield f"Action {number}", step.action or "(none)"
        yield "Observation", step.observation
        for verdict in played.verdicts:
            if verdict.step == number:
                yield "Verifier", verdict.evidence
    for call in tool_calls:
        yield "Tool call", call
    for error in (briefing.error, played.error):
        if error:
            yield "Error", error
    yield "Result", f"{ENDINGS.get(played.ending, played.ending)} Reward {played.reward:g}."
