"""Writes the sentences that a reader has to know before quoting a report."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from vrl_core.runtime.study.study import MATCHED_TRIALS
from vrl_core.tools.report.analysis.summary import DIAGNOSTIC_BELOW
from vrl_core.tools.report.render.design_notes import design_notes
from vrl_core.tools.report.render.learning import learning_notes
from vrl_core.tools.report.render.mishap_notes import mishap_notes
from vrl_core.tools.report.render.phrases import counted, listed, title
from vrl_core.tools.report.render.run_notes import run_notes
from vrl_core.tools.report.render.weights import Aside, Limit, Note, prefixed
from vrl_core.tools.report.results.details import ConditionDetails, Treatment
from vrl_core.tools.report.results.study import Results, SettingResult, TableDetails

FEW_FAMILIES = 10
MOST_EXAMPLES = 3
_NO_RR = "the recovery rate is not compared"


def notes(results: Results) -> list[Note]:
    """Return all the notes. One that holds for only some settings starts with their names."""
    where = defaultdict(list)
    for setting in results.settings:
        for note in dict.fromkeys(_of_setting(results, setting)):
            where[note].append(setting.place)
    found = [
        note if len(places) == len(results.settings) else prefixed(note, f"{listed(places)}: ")
        for note, places in where.items()
    ]
    found += map(Limit, results.notes)  # These tell of the runs and tables that it is made from.
    if results.interval == "bootstrap":
        found.append("Percentile bootstrap intervals are too narrow where few pairs differ.")
    if results.run:
        found += mishap_notes(results)
        found += design_notes(results, results.run)
        found += run_notes(results, results.run)
    if results.table:
        found += _of_table(results, results.table)
    return found


def _of_setting(results: Results, setting: SettingResult) -> Iterator[Note]:
    for label, condition in setting.all_conditions.items():
        if condition.fault:
            yield (
                f"Verdicts that involve {title(results, label)} are withheld: {condition.fault}. "
                "That is no measure of a method."
            )
    if setting.diagnostic:
        yield (
            f"A sample this small (under {DIAGNOSTIC_BELOW} cases) is a diagnostic: it shows that "
            "the study runs, not which method is better."
        )
    if not results.run:
        yield from _absent_rows(setting)
    elif not results.run.pilot:
        yield from _unfinished(results, setting)
    yield from _first_trials(results, setting)
    yield from _unmatched_spend(results, setting)
    yield from _floor_or_ceiling(setting)
    yield from _unit(setting)
    yield from learning_notes(results, setting)
    for labels in setting.same_outcomes:
        names = listed(title(results, label) for label in labels)
        yield f"{names} have identical outcomes on every case. Check that they really differ."
    for label, condition in setting.all_conditions.items():
        if results.run and condition.run:
            yield from _not_as_named(results.run.conditions[label], condition.run)
    if setting.run:
        yield from map(Limit, setting.run.notes)


def _absent_rows(setting: SettingResult) -> Iterator[str]:
    for label, condition in setting.all_conditions.items():
        if condition.unfinished:
            cases = f"{counted(condition.unfinished, 'case')}: {listed(condition.unfinished_cases)}"
            yield f"{label} has no row for {cases}. Rows without a partner are left out."


def _unfinished(results: Results, setting: SettingResult) -> Iterator[Note]:
    counts, cases, reasons = [], list[str](), Counter[str]()
    for label, condition in setting.all_conditions.items():
        if condition.unfinished:
            counts.append(f"{condition.unfinished:,} under {title(results, label)}")
            cases += condition.unfinished_cases
            for reason, count in condition.unfinished_reasons.items():
                reasons[_gist(reason)] += count
    if counts:
        # Only cases are counted. The ids are of single repeats, and reasons span conditions.
        examples = listed(list(dict.fromkeys(cases))[:MOST_EXAMPLES])
        why = "; ".join(reason for reason, _ in reasons.most_common(MOST_EXAMPLES))
        lead = "Why, most often" if len(reasons) > MOST_EXAMPLES else "Why"
        yield f"Unfinished cases: {listed(counts, 8)} (such as {examples}). {lead}: {why}."
        yield Aside(
            "Only a prefix of the order is analysed, since the pairs that end first are easier."
        )


def _gist(reason: str) -> str:
    """Shorten a reason to its first and last lines, which drops the middle of a traceback."""
    first, *rest = reason.strip().splitlines() or [""]
    return " ".join([first.partition("Traceback (")[0].strip(), *rest[-1:]])[:300].strip(". ")


def _first_trials(results: Results, setting: SettingResult) -> Iterator[Note]:
    baseline = title(results, results.baseline)
    own = []
    for label, condition in setting.all_conditions.items():
        if results.table and (cases := condition.first_trial_differs):
            yield (
                f"The first trial was not shared: {label} and {baseline} differ on it in "
                f"{counted(len(cases), 'case')} ({listed(cases)}), so {_NO_RR}."
            )
        elif condition.vs_baseline and not condition.vs_baseline.first_trial_shared:
            own.append(title(results, label))
    if own and (setting.trials > 1 or not _has_memory(setting)):
        yield Limit(f"The first trial of {baseline} is not shared by {listed(own)}: {_NO_RR}.")


def _unmatched_spend(results: Results, setting: SettingResult) -> Iterator[str]:
    for label, condition in setting.other_budgets.items():
        if condition.matched and condition.trials >= MATCHED_TRIALS * setting.trials:
            method = title(results, condition.matched.condition)
            yield (
                f"{title(results, label)} reached its limit of {condition.trials:,} trials, so on "
                f"some cases it may have spent less than {method}. That favours {method} at equal "
                "spend."
            )


def _floor_or_ceiling(setting: SettingResult) -> Iterator[str]:
    rates = [each.rates for each in setting.all_conditions.values() if each.rates.curve]
    if len(rates) < 2:
        return
    if all(each.sr == 0 for each in rates):
        yield "No condition solved any case, so these cases cannot tell the methods apart."
    elif all(each.curve[0] == 1 for each in rates):
        yield "Every case was solved in its first trial, so no method had a failure to learn from."


def _has_memory(setting: SettingResult) -> bool:
    return any(each.run and each.run.learning for each in setting.all_conditions.values())


def _unit(setting: SettingResult) -> Iterator[Note]:
    families = len(setting.families)
    if setting.unit == "case":
        if families == 1 and setting.planned > 1:
            yield Limit(
                "There is one family, so the case is the unit and results hold for it alone."
            )
        elif 1 < families < setting.planned:
            yield Limit(
                f"The case is the unit and its family is a stratum, so results are about these "
                f"{families} families only."
            )
        return
    if 1 < families < FEW_FAMILIES and not setting.diagnostic:
        yield Limit(f"The unit is the family, and with only {families} the intervals are wide.")
    gaps = [
        abs((condition.rates.sr or 0) - (condition.vs_baseline.paired_sr or 0))
        for condition in setting.conditions.values()
        if condition.vs_baseline
    ]
    if any(gap > 1e-9 for gap in gaps):
        yield Limit(
            "Families differ in size. They weigh equally in differences and intervals, whereas a "
            "table's success rate is a share of cases."
        )


def _not_as_named(treatment: Treatment, details: ConditionDetails) -> Iterator[str]:
    """Point out signs that a condition did not do what its name promises."""
    name, memory, novelty = treatment.title, details.memory, details.novelty
    remembers = treatment.update != "retry"
    if remembers and memory.later_trials and not memory.guided:
        why = "its scheduler withheld all advice" if memory.advised else "it gave no advice"
        yield f"{name} was identical to plain retry in effect: {why}."
    if not remembers and novelty.later_trials >= 10 and novelty.repeated == 1:
        yield f"{name} repeated its actions exactly on every retry. Check the temperature."


def _of_table(results: Results, table: TableDetails) -> Iterator[Note]:
    if late := table.late_successes:
        last = results.settings[0].trials
        yield Limit(
            f"A first success after trial {last} counts as unsolved ({counted(late, 'row')})."
        )
    if marks := table.read_as_never:
        rows = counted(sum(marks.values()), "row")
        yield (
            f"In first_success, {listed(map(repr, marks))} was read as never solved ({rows}). If "
            "a case was not run, remove its row."
        )
