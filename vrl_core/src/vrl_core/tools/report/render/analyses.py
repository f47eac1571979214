"""The tables that go deeper than the verdicts, and the ledger."""

import itertools
from collections.abc import Iterator

import attrs

from vrl_core.tools.report.analysis.novelty import EDGES
from vrl_core.tools.report.render import phrases as say
from vrl_core.tools.report.render.blocks import Row, TableBlock
from vrl_core.tools.report.render.parts import Part
from vrl_core.tools.report.results.comparisons import Comparison
from vrl_core.tools.report.results.details import ConditionDetails
from vrl_core.tools.report.results.measures import FamilyRates, Overlap
from vrl_core.tools.report.results.spending import Bill, LedgerLine
from vrl_core.tools.report.results.study import ConditionResult, Results, RunDetails


def differences(part: Part) -> TableBlock:
    table = part.table(
        "Other paired differences",
        ["measure", "difference", "adjusted", "plain 95%", "recovery", "timing"],
        lambda condition: _difference_rows(condition.vs_baseline) if condition.vs_baseline else (),
        "RR and AUC are in points. AvgT is in trials, where fewer is better; it splits into cases "
        "that one side alone solved (recovery) and cases that both solved (timing).",
        word_columns=2,
    )
    pooled = []
    for heading, comparisons in part.pooled():
        rows = [
            [say.title(part.results, label), *row]
            for label, comparison in comparisons.items()
            for row in _difference_rows(comparison)
        ]
        pooled.append((heading, rows))
    return attrs.evolve(table, groups=pooled + table.groups)


def _difference_rows(comparison: Comparison) -> Iterator[Row]:
    for name, rate in [("RR", comparison.rr), ("AUC", comparison.auc)]:
        if rate.diff is not None:
            intervals = [say.interval(rate.interval_adjusted), say.interval(rate.interval)]
            yield [name, say.points(rate.diff), *intervals, "", ""]
    if (trials := comparison.avg_trials).diff is not None:
        yield [
            "AvgT",
            say.signed(trials.diff),
            say.interval(trials.interval_adjusted, rate=False),
            say.interval(trials.interval, rate=False),
            say.signed(comparison.avg_trials_recovery),
            say.signed(comparison.avg_trials_timing),
        ]


def hazard(part: Part) -> TableBlock:
    trials = part.trial_numbers()

    def rows(condition: ConditionResult) -> Iterator[Row]:
        if len(condition.rates.hazard) > 1:
            yield say.percents_at(condition.rates.hazard, trials)

    legend = "Of the cases unsolved before a trial, the share solved in it."
    return part.table("Hazard", [f"trial {t}" for t in trials], rows, legend)


def novelty(part: Part) -> TableBlock:
    def rows(details: ConditionDetails) -> Iterator[Row]:
        if (found := details.novelty).later_trials:
            bins = [f"{each.recovered:,} of {each.trials:,}" for each in found.bins]
            yield [f"{found.later_trials:,}", say.percent(found.repeated), *bins]

    bins = [f"{low:g} to {high:g}" for low, high in itertools.pairwise(EDGES)]
    return part.details_table(
        "Repeats and novelty",
        ["later trials", "exact repeats", *bins],
        rows,
        "Successes out of later trials, by the normalised edit distance from their actions to the "
        "nearest earlier trial's. This describes, and shows no cause.",
    )


def memory(part: Part) -> TableBlock:
    def rows(details: ConditionDetails) -> Iterator[Row]:
        if (size := details.memory).advised:
            values = [size.later_trials, size.advised, size.guided, size.mean_chars, size.max_chars]
            yield [say.number(value, 0) for value in values]

    columns = ["later trials", "with advice", "shown it", "mean characters", "most"]
    return part.details_table("Memory size", columns, rows)


def across(results: Results) -> TableBlock:
    rows = [
        [
            say.title(results, label),
            *map(str, [each.settings, each.ahead_in, each.helps_in, each.hurts_in]),
            say.percent(each.measures.rr),
            say.number(each.measures.avg_trials, 2),
            say.percent(each.measures.auc),
        ]
        for label, each in results.across_settings.items()
    ]
    columns = ["condition", "settings", "ahead in", "helps in", "hurts in", "RR", "AvgT", "AUC"]
    return TableBlock("Across settings", columns, [("", rows)])


def overlaps(results: Results) -> TableBlock:
    groups = []
    for setting in results.settings:
        found = [("", setting.overlap)]
        found += [(f"the sweep of {sweep.of}", sweep.overlap) for sweep in setting.sweeps]
        for name, overlap in found:
            if overlap and overlap.failures:
                failures = say.counted(overlap.failures, "first-trial failure")
                heading = ", ".join(filter(None, [setting.place, name, failures]))
                groups.append((heading, list(_overlap_rows(results, overlap))))
    return TableBlock("Overlap of recoveries", ["by", "recovered", "share", "by it alone"], groups)


def _overlap_rows(results: Results, overlap: Overlap) -> Iterator[Row]:
    def row(who: str, recovered: int, alone: str = "") -> Row:
        return [who, f"{recovered:,}", say.percent(recovered / overlap.failures), alone]

    for label, recovered in overlap.recovered.items():
        yield row(say.title(results, label), recovered, f"{overlap.alone[label]:,}")
    yield row("any of them", overlap.union)
    for solvers, recovered in enumerate(overlap.by_exactly[1:], 1):
        yield row(f"exactly {solvers}", recovered)


def families(results: Results) -> Iterator[TableBlock]:
    def cell(found: FamilyRates) -> str:
        difference = "" if found.sr_diff is None else f" ({say.points(found.sr_diff)})"
        return say.percent(found.rates.sr) + difference

    for setting in results.settings:
        rows = [
            [name, f"{family.planned:,}", *map(cell, family.conditions.values())]
            for name, family in setting.families.items()
        ]
        yield TableBlock(
            ": ".join(filter(None, ["By family", setting.place])),
            ["family", "cases", *(say.title(results, label) for label in setting.conditions)],
            [("", rows)],
            "SR, and its paired difference from the baseline. These describe, and are not tested.",
        )


def ledger(run: RunDetails) -> TableBlock:
    assert run.ledger
    groups: dict[str, list[Row]] = {}
    for line in run.ledger.lines:
        name = _payer(run, line)
        if line.status != "current":
            name += f" ({line.status})"
        role = line.role if line.called == line.model else f"{line.role} ({line.called})"
        groups.setdefault(line.place, []).append([name, role, *_bill_cells(line.bill)])
    return TableBlock(
        "Ledger",
        ["condition", "role", "calls", "input", "cached", "output", "reasoning", "dollars", "lost"],
        [*groups.items(), ("The whole run", [["total", "", *_bill_cells(run.ledger.total)]])],
        "Each call counts once. Cached tokens are part of the input, and reasoning of the output. "
        "A lost call got no reply, so its usage is unknown and is not in the sums.",
        word_columns=2,
    )


def _payer(run: RunDetails, line: LedgerLine) -> str:
    if line.condition is not None:
        return run.title(line.condition)
    if len(line.shared_by) in (0, len(run.conditions)):
        return "first trials"
    return f"first trials of {say.listed(map(run.title, line.shared_by), 2)}"


def _bill_cells(bill: Bill) -> Row:
    spend = bill.spend
    tokens = [spend.input_tokens, spend.cached_tokens, spend.output_tokens, spend.reasoning_tokens]
    amounts = [*(say.tokens(count, spend) for count in tokens), say.dollars(spend)]
    if bill.lost_calls and not spend.calls:
        amounts = [say.UNKNOWN for _ in amounts]
    return [f"{spend.calls:,}", *amounts, f"{bill.lost_calls:,}"]
