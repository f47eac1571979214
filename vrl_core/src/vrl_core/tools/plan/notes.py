"""The notes at the end of a plan: what looks like a mistake, and what the plan has to assume."""

import itertools
import math
from collections.abc import Iterator

import attrs

from vrl_core.contract.errors import ConfigError
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.tools.plan.worst_case import ASSUMED_CALLS, ASSUMED_RECALL_TOKENS, advises
from vrl_core.tools.report.render.phrases import counted


def study_notes(prepared: Prepared, evidence: Evidence) -> Iterator[str]:
    for change in evidence.history.changes(prepared.record, evidence.families):
        yield f"Changed after results could be seen, and still counted: {change}."
    yield from _about_environments(prepared)
    yield from _about_conditions(prepared)
    yield from _about_models(prepared)
    yield from _about_memories(prepared)


def _about_environments(prepared: Prepared) -> Iterator[str]:
    study = prepared.study
    plain_retries = [
        label for label, each in study.conditions.items() if each.trials > 1 and not advises(each)
    ]
    for label, table in study.environments.items():
        limit, cases = table.keys.limit, len(prepared.cases[label])
        if limit and limit > cases:
            yield f"{label}: `limit` is {limit:,}, but it has only {counted(cases, 'case')}."
        for note in prepared.record.environments[label].notes:
            yield f"{label}: {note}"
        resets_alike = prepared.environments[label].describe(prepared.cases[label][0]) is None
        for model in study.acting_models:
            if resets_alike and plain_retries and prepared.models[model].greedy:
                yield (
                    f"{label}/{model}: {plain_retries[0]} cannot vary. At temperature 0 on a fixed "
                    "instance, each retry repeats the first trial, which flatters any method. "
                    "Remove `temperature`, or raise it."
                )


def _about_conditions(prepared: Prepared) -> Iterator[str]:
    records = {
        label: attrs.evolve(condition, sweep=None)
        for label, condition in prepared.record.conditions.items()
    }
    for one, other in itertools.combinations(records, 2):
        if records[one] == records[other]:
            yield f"{one} and {other} are the same condition. Remove one, unless that is intended."
    for label, condition in prepared.study.conditions.items():
        if condition.update.plugin.cls.calls_per_trial is None:
            yield (
                f"{label}: its update is assumed to make at most {ASSUMED_CALLS} calls a trial. "
                "Its class can say how many, in `calls_per_trial`."
            )


def _about_models(prepared: Prepared) -> Iterator[str]:
    study = prepared.study
    for label, backend in prepared.models.items():
        if not prepared.tariffs[label]:
            yield f"models.{label} has no known price. Add `price` to its table."
        if label == study.embedder and not study.needs_embedder:
            continue
        try:
            call_now(backend.check)
        except ConfigError as error:
            yield f"models.{label} cannot run yet: {error}"


def _about_memories(prepared: Prepared) -> Iterator[str]:
    study, window = prepared.study, prepared.study.keys.learning.window
    learners = {label: each for label, each in study.conditions.items() if each.learns}
    if not learners:
        return
    streams = counted(study.keys.repeats, "stream")
    for label, table in prepared.record.environments.items():
        cases = (table.training or table).cases
        windows = f"{counted(math.ceil(cases / window), 'window')} of {window:,}"
        if table.training:
            taught = f"{counted(cases, 'training case')}, in {windows}"
            yield f"{label}: in each of {streams}, a memory learns on {taught}, and is then frozen."
        elif cases <= window:
            yield f"{label}: its cases fill one window, so nothing is ever learnt. Lower `window`."
        else:
            yield (
                f"{label}: a memory plays {streams}, each as {windows}, one after another. Once "
                "they have begun, even in a pilot, other cases need a new --out. You can still "
                "raise `repeats`."
            )
    if study.keys.repeats == 1:
        yield "One stream gives no verdict on a memory. Raise `repeats`."
    for label, condition in learners.items():
        if condition.memory and condition.memory.plugin.cls.calls_per_case is None:
            yield (
                f"{label}: its memory is assumed to make at most {ASSUMED_CALLS} calls a case. "
                "Its class can say how many, in `calls_per_case`."
            )
    yield (
        f"The worst case assumes that a memory recalls at most {ASSUMED_RECALL_TOKENS:,} tokens. "
        "The forecast takes a memory that is growing at the end of the pilot to go on growing; it "
        f"needs a pilot of three windows, or {3 * window:,} cases, to see that."
    )
