"""One case, as text for the terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from vrl_core.contract.errors import ConfigError, suggest
from vrl_core.contract.transcripts import clip
from vrl_core.protocol.records import ENDINGS
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import Pair, TrialRecord

SHOWN_CHARS = 1200


def case_lines(run: Run, case: str, conditions: Sequence[str], full: bool) -> Iterator[str]:
    study, planned, arms = run.study, [*run.pairs(), *run.streams.training_pairs()], run.arms()
    pairs = [pair for pair in planned if pair.case == case]
    if not pairs:
        hint = suggest(case, (pair.case for pair in planned))
        raise ConfigError(f"{run.path.parent} has no case {case!r}. {hint}")
    for label in (each for each in conditions if each not in study.conditions):
        raise ConfigError(f"there is no condition {label!r}. {suggest(label, study.conditions)}")
    labels = list(conditions or study.conditions)
    for pair in pairs:
        repeat = f", repeat {pair.repeat}" if study.repeats > 1 else ""
        if pair.stream_position is not None:
            repeat += f", {'training ' if pair.training else ''}position {pair.stream_position}"
        yield f"== {pair.environment}/{pair.model}, case {pair.case}{repeat} =="
        for label in () if pair.training else labels:
            arm = arms.get((pair.id, label))
            if arm is None or arm.unfinished:
                yield f"{label}: unfinished{f': {arm.unfinished}' if arm else ''}"
            else:
                solved = f"solved on trial {arm.first_success}" if arm.first_success else "unsolved"
                yield f"{label}: {solved}"
        yield from _trials(run, pair, labels, full)
        yield ""


def _trials(run: Run, pair: Pair, labels: Sequence[str], full: bool) -> Iterator[str]:
    for arm in run.study.arms(pair.environment):
        sharing = [each for each in run.study.sharing(pair.environment, arm) if each in labels]
        for record in run.trials(pair.id, arm) if sharing or arm in labels else ():
            owner = f"shared by {', '.join(sharing)}" if sharing else arm
            yield f"\n-- Trial {record.played.trial}, {owner} --"
            for name, text in _fields(record, _tool_calls(run, pair, arm, record.played.trial)):
                shown = text if full or name == "Error" else clip(text, SHOWN_CHARS)
                yield f"{name + ':':<13}{textwrap.indent(shown, ' ' * 13).lstrip()}"
        record_of_lesson = run.streams.lesson(pair.id, arm) if sharing else None
        if record_of_lesson and record_of_lesson.lesson.error:
            yield f"\n-- Remembering this window, {sharing[0]} --\n{record_of_lesson.lesson.error}"


def _tool_calls(run: Run, pair: Pair, arm: str, trial: int) -> Iterator[str]:
    """Yield the tool calls in a trial's replies, including those that were no action."""
    for call in sorted(run.calls(pair.id), key=lambda call: call.position):
        is_here = (call.arm, call.trial, call.phase) == (arm, trial, "play")
        if is_here and not (call.redone or call.void):
            exchange = run.exchange(call.id)
            for each in exchange.reply.tool_calls if exchange and exchange.reply else ():
                yield f"{each.name}({each.arguments})"


def _fields(record: TrialRecord, tool_calls: Iterable[str]) -> Iterator[tuple[str, str]]:
    briefing, played = record.briefing, record.played
    yield from (("Unusable", reason) for reason in briefing.unusable)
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
        yield from (("Verifier", each.evidence) for each in played.verdicts if each.step == number)
    yield from (("Tool call", call) for call in tool_calls)
    yield from (("Error", error) for error in (briefing.error, played.error) if error)
    yield "Result", f"{ENDINGS.get(played.ending, played.ending)} Reward {played.reward:g}."
