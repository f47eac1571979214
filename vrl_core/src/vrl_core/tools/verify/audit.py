"""Checks a run's records against the protocol's rules, and against each other."""

from collections import Counter
from collections.abc import Iterator, Mapping

import attrs

from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import (
    ArmRecord,
    CallRecord,
    ConditionRecord,
    Pair,
    StudyRecord,
    TrialRecord,
)
from vrl_core.runtime.study.study import MATCHED_TRIALS


@attrs.frozen
class Finding:
    """One breach of the rules, or one disagreement with the record."""

    pair: Pair
    arm: str
    trial: int | None
    """None for a finding about a stream."""
    problem: str

    def __str__(self) -> str:
        pair = self.pair
        arm = "shared first trial" if self.trial == 1 else f"condition {self.arm}"
        case = f"{'training case' if pair.training else 'case'} {pair.case}"
        place = f"{pair.environment}/{pair.model}, {case}, repeat {pair.repeat}"
        trial = f", trial {self.trial}" if self.trial else ""
        return f"{place}, {arm}{trial}: {self.problem}"


def audit(
    run: Run,
    pair: Pair,
    trials: Mapping[str, list[TrialRecord]],
    arms: Mapping[tuple[int, str], ArmRecord],
) -> Iterator[Finding]:
    """Yield what is wrong with one pair's records. `trials` holds them by arm."""
    summaries = run.summaries(pair.id)
    used_calls = [call for call in run.calls(pair.id) if not (call.redone or call.void)]
    for arm, records in trials.items():
        condition = _condition_of(run.study, pair, arm)
        calls = [call for call in used_calls if call.arm == arm]
        for record in records:
            number = record.played.trial
            problems = [
                *_trial_problems(record, condition, pair.environment),
                *_call_problems(run, record, condition, [c for c in calls if c.trial == number]),
                *_summary_problems(record, summaries.get((arm, number), {})),
            ]
            for problem in problems:
                yield Finding(pair, arm, number, problem)
        if arm in run.study.conditions:
            history = trials[condition.first[pair.environment]] + records
            outcome = arms.get((pair.id, arm))
            for number, problem in _arm_problems(history, condition, outcome, calls):
                yield Finding(pair, arm, number, problem)


def _condition_of(study: StudyRecord, pair: Pair, arm: str) -> ConditionRecord:
    """Return the condition whose limits an arm has. Those that share a first trial agree."""
    sharing = study.sharing(pair.environment, arm)
    condition = study.conditions[sharing[0] if sharing else arm]
    if pair.training and condition.memory and condition.memory.training_trials:
        return attrs.evolve(condition, trials=condition.memory.training_trials)
    return condition


def _summary_problems(record: TrialRecord, summary: Mapping[str, object]) -> Iterator[str]:
    """Compare a trial's full record with its row in the table that the report reads."""
    if wrong := [name for name, value in record.summary().items() if summary.get(name) != value]:
        yield f"its summary and its record differ in {', '.join(wrong)}"


def _trial_problems(
    record: TrialRecord, condition: ConditionRecord, environment: str
) -> Iterator[str]:
    played, budget = record.played, condition.budgets[environment]
    had_guidance = record.briefing.guidance or record.memory_calls
    if played.trial == 1 and had_guidance and not condition.memory:
        yield "the first trial had guidance"
    if (steps := sum(step.cost for step in played.steps)) > budget.steps:
        yield f"it took {steps} steps of {budget.steps}"
    if played.turns > (budget.turns or budget.steps):
        yield f"it took {played.turns} turns of {budget.turns or budget.steps}"


def _call_problems(
    run: Run, record: TrialRecord, condition: ConditionRecord, calls: list[CallRecord]
) -> Iterator[str]:
    phases = Counter(call.phase for call in calls)
    if phases["memory"] < record.memory_calls or phases["play"] < record.played.turns:
        yield "some of its model calls are missing from the journal"
    if not all(run.request_is_intact(call.id) for call in calls):
        yield "a stored prompt is not the one that was sent"
        return
    exchanges = (run.exchange(call.id) for call in calls if call.phase == "play")
    prompts = (message.content for each in exchanges if each for message in each.request.messages)
    # The built-in Actors are known to quote their guidance word for word. Others need not.
    quotes_guidance = condition.actor.package == "vrl-core" and record.played.turns
    parts = record.briefing.recalled, record.briefing.exposed
    if quotes_guidance and not any(all(part in each for part in parts) for each in prompts):
        yield "its guidance is in none of its prompts"


def _arm_problems(
    history: list[TrialRecord],
    condition: ConditionRecord,
    arm: ArmRecord | None,
    calls: list[CallRecord],
) -> Iterator[tuple[int, str]]:
    """Yield the number of a trial and its problem, for each flaw in a condition's whole history."""
    numbers = [record.played.trial for record in history]
    solved = next((record.played.trial for record in history if record.played.success), None)
    allowed = condition.trials * MATCHED_TRIALS if condition.match else condition.trials
    last = solved or allowed
    for missing in sorted(set(range(1, max(numbers, default=0))) - set(numbers)):
        yield missing, "it is missing, though a later trial is there"
    for number in sorted({*numbers, *(call.trial for call in calls)}):
        if number > last:
            yield number, f"work went on after {'a success' if solved else 'the last trial'}"
    if arm and arm.unfinished is None:
        if arm.first_success != solved:
            number = arm.first_success or solved or 1
            yield number, f"the first success is given as {arm.first_success}, but is {solved}"
        elif not solved and len(history) < condition.trials:
            yield len(history) + 1, "it is missing, though the arm counts as finished"
