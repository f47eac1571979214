"""A run as one row for each pair and condition, which `vrl report` reads back."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from vrl_core.contract.errors import ConfigError
from vrl_core.runtime.plugins.digests import short_digest
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.report.analysis import usage
from vrl_core.tools.report.analysis.choices import Choices
from vrl_core.tools.report.analysis.runs import StudyAnalysis
from vrl_core.tools.report.analysis.summary import analysed_pairs
from vrl_core.tools.report.sources.cells import GUARD, guarded
from vrl_core.tools.report.sources.design_cell import column_name, pack
from vrl_core.tools.report.sources.exported import NAMES
from vrl_core.tools.report.sources.source import ArmKey, ArmUsage, Source
from vrl_core.tools.report.sources.stored import read_to_travel

OutcomeRow = dict[str, Any]


def outcome_rows(run: Run) -> Iterator[OutcomeRow]:
    """Yield a row, with the same keys, for each pair and condition that the report analyses.

    Any other row would pass for a failure wherever `first_success` is read alone. Without them, a
    plain mean over a condition's rows is the report's figure, even if the run has stopped early.
    """
    source = read_to_travel(run, str(run.path))
    analysed = _analysed(source)
    if not analysed:
        raise ConfigError(
            f"{run.path.parent} has no outcome to export yet. `vrl run` continues it."
        )
    pieces = pack(source, analysed)
    design = {column_name(number): piece for number, piece in enumerate(pieces, 1)}
    name, totals = f"{source.study.name} {short_digest(pieces)[:8]}", _totals(source)
    pairs = {pair.id: pair for pair in source.pairs}
    with_design = set()
    for key, max_trials in analysed.items():
        pair, label, arm = pairs[key[0]], key[1], source.arms[key]
        condition = pair.environment, pair.model, label
        yield {
            "environment": pair.environment,
            "model": pair.model,
            "condition": label,
            "case": pair.case,
            "family": pair.family,
            "repeat": pair.repeat,
            "success": int(arm.first_success is not None),
            "first_success": arm.first_success,
            "max_trials": max_trials,
            **_used(source.usage[key], totals),
            "order": pair.position,
            "case_number": pair.ordinal,
            "instance": source.instances[pair.id],
            "first_trial": source.first_trials.get(key),
            "session": arm.session,
            "run": name,
            **(dict.fromkeys(design) if condition in with_design else design),
        }
        with_design.add(condition)


def write_csv(rows: Iterable[OutcomeRow], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row.keys())
        names = {name: guarded(row[name]) for name in NAMES if row[name]}
        if row["design"]:  # This tells a reader that the names have guards.
            names["design"] = GUARD + row["design"]
        writer.writerow((row | names).values())


def _analysed(source: Source) -> dict[ArmKey, int]:
    """Return the arms that the report analyses, each with the T of its condition."""
    analysis = StudyAnalysis(source, Choices())
    found = {}
    for pairs, setting in zip(analysis.pairs, analysis.settings, strict=True):
        masks = analysed_pairs(setting, analysis.baseline)
        for place, pair in enumerate(pairs):
            for label, outcomes in setting.outcomes.items():
                if masks[label][place]:
                    found[pair.id, label] = outcomes.trials
    return found


def _totals(source: Source) -> list[str]:
    """Return the columns of usage that this run needs."""
    fixed = [k for k in usage.TOTALS if source.study.has_memory or k not in usage.LEARNING]
    found = {name for used in source.usage.values() for name in used.totals}
    return [*fixed, *sorted(found - set(usage.TOTALS))]


def _used(used: ArmUsage, totals: Sequence[str]) -> OutcomeRow:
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
