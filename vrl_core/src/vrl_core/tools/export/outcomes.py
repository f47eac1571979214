"""A run as one row for each pair and condition, which `vrl report` reads back."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.store.records import ArmRecord, Pair
from vrl_core.tools.report.analysis import usage
from vrl_core.tools.report.analysis.choices import Choices
from vrl_core.tools.report.analysis.runs import StudyAnalysis
from vrl_core.tools.report.analysis.summary import analysed_pairs
from vrl_core.tools.report.sources.cells import GUARD, guarded
from vrl_core.tools.report.sources.design_cell import pack
from vrl_core.tools.report.sources.exported import (
    ANALYSED,
    NAMES,
    NOT_PLAYED,
    SET_ASIDE,
    UNFINISHED,
)
from vrl_core.tools.report.sources.source import ArmUsage, Source
from vrl_core.tools.report.sources.stored import read_to_travel

OutcomeRow = dict[str, Any]


def outcome_rows(run: Run) -> Iterator[OutcomeRow]:
    """Yield rows that all have the same keys.

    Success and usage are given only where the report analyses the pair, so that a plain mean over
    a condition's rows is the report's own figure, also on a run that is unfinished.
    """
    source = read_to_travel(run, str(run.path))
    analysis, design = StudyAnalysis(source, Choices()), pack(source)
    name, totals = f"{source.study.name} {short_digest(design)[:8]}", _totals(source)
    for pairs, setting in zip(analysis.pairs, analysis.settings, strict=True):
        analysed = analysed_pairs(setting, analysis.baseline)
        for place, pair in enumerate(pairs):
            for label, outcomes in setting.outcomes.items():
                key, counts = (pair.id, label), bool(analysed[label][place])
                arm = source.arms.get(key)
                yield {
                    **_outcome(pair, label, arm, counts),
                    "max_trials": outcomes.trials,
                    **_used(source.usage[key] if counts else None, totals),
                    "order": pair.position,
                    "case_number": pair.ordinal,
                    "instance": source.instances[pair.id],
                    "first_trial": source.first_trials.get(key),
                    "session": arm.session if arm else None,
                    "run": name,
                    "design": design if place == 0 else None,
                }


def write_csv(rows: Iterable[OutcomeRow], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        names = {name: guarded(row[name]) for name in NAMES if row[name]}
        if row["design"]:  # This tells a reader that the names have guards.
            names["design"] = GUARD + row["design"]
        writer.writerow((row | names).values())


def _outcome(pair: Pair, label: str, arm: ArmRecord | None, analysed: bool) -> OutcomeRow:
    first_success = None
    if arm is None:
        status = NOT_PLAYED
    elif arm.unfinished is not None:
        status = UNFINISHED
    else:
        status, first_success = ANALYSED if analysed else SET_ASIDE, arm.first_success
    return {
        "environment": pair.environment,
        "model": pair.model,
        "condition": label,
        "case": pair.case,
        "family": pair.family,
        "repeat": pair.repeat,
        "status": status,
        "success": int(first_success is not None) if analysed else None,
        "first_success": first_success,
    }


def _totals(source: Source) -> list[str]:
    """Return the columns of usage that this run needs."""
    fixed = [k for k in usage.TOTALS if source.study.has_memory or k not in usage.LEARNING]
    found = {name for used in source.usage.values() for name in used.totals}
    return [*fixed, *sorted(found - set(usage.TOTALS))]


def _used(used: ArmUsage | None, totals: Sequence[str]) -> OutcomeRow:
    if used is None:
        return dict.fromkeys([*totals, *usage.BY_TRIAL])
    # A role that made no call here has no total, and used nothing.
    row: OutcomeRow = {name: _number(used.totals.get(name, 0)) for name in totals}
    lists = used.tokens_by_trial, used.cost_usd_by_trial
    for name, amounts in zip(usage.BY_TRIAL, lists, strict=True):
        row[name] = None if amounts is None else " ".join(str(_number(each)) for each in amounts)
    return row


def _number(amount: float | None) -> float | None:
    """Drop the noise that adding floats leaves, and the point from a whole number."""
    if amount is None:
        return None
    return int(amount) if amount == int(amount) else float(f"{amount:.12g}")
