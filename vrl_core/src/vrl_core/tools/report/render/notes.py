"""What a reader has to know before quoting a report, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from vrl_core.tools.report.analysis.outcomes import Data
from vrl_core.tools.report.analysis.summary import DIAGNOSTIC_BELOW
from vrl_core.tools.report.render.phrases import (
    UNKNOWN,
    counted,
    dollars,
    interval,
    listed,
    money,
    place,
    points,
    title,
    tokens,
)

FEW_FAMILIES = 10


def notes(report: Data) -> list[str]:
    """One that holds for some of the settings only is prefixed with their names."""
    where = defaultdict(list)
    for setting in report["settings"]:
        for note in dict.fromkeys(_of_setting(report, setting)):
            where[note].append(place(setting))
    found = [
        note if len(places) == len(report["settings"]) else f"{listed(places)}: {note}"
        for note, places in where.items()
    ]
    if report["interval"] == "bootstrap":
        found.append("Percentile bootstrap intervals are too narrow where few pairs differ.")
    if "ledger" in report:
        return [*found, *_of_run(report), " ".join(_spending(report))]
    return [*found, *_of_table(report)]


def _of_setting(report: Data, setting: Data) -> Iterator[str]:
    if setting["diagnostic"]:
        yield (
            f"A sample this small (under {DIAGNOSTIC_BELOW} cases) is a diagnostic: it shows that "
            "the study runs, not which method is better."
        )
    entries = setting["conditions"] | setting["other_budgets"]
    yield from _unfinished(report, entries)
    yield from _first_trials(report, entries)
    yield from _unit(setting)
    for labels in setting["same_outcomes"]:
        names = listed(title(report, label) for label in labels)
        yield f"{names} have identical outcomes on every case. Check that they really differ."
    for label, entry in entries.items():
        yield from _idle(report, label, entry) if "cost" in entry else ()
    yield from setting.get("notes", ())


def _unfinished(report: Data, entries: Data) -> Iterator[str]:
    left = {title(report, label): entry for label, entry in entries.items() if entry["unfinished"]}
    if "ledger" not in report:
        for name, entry in left.items():
            cases = f"{counted(entry['unfinished'], 'case')}: {listed(entry['unfinished_cases'])}"
            yield f"{name} has no row for {cases}. Rows without a partner are left out."
    elif left:
        reasons = Counter[str]()
        for entry in left.values():
            for reason, count in entry["unfinished_reasons"].items():
                reasons[_gist(reason)] += count
        counts = listed((f"{e['unfinished']:,} under {name}" for name, e in left.items()), 8)
        cases = listed(dict.fromkeys(case for e in left.values() for case in e["unfinished_cases"]))
        why = listed((f"{reason} ({count:,})" for reason, count in reasons.most_common()), 3)
        yield f"Unfinished cases: {counts} ({cases}). Why: {why}."


def _gist(reason: str) -> str:
    """Without the middle of a traceback."""
    first, *rest = reason.strip().splitlines() or [""]
    return " ".join([first.partition("Traceback (")[0].strip(), *rest[-1:]])[:300].strip(". ")


def _first_trials(report: Data, entries: Data) -> Iterator[str]:
    baseline = title(report, report["baseline"])
    own = []
    for label, entry in entries.items():
        if "ledger" not in report and (cases := entry["first_trial_differs"]):
            yield (
                f"The first trial was not shared: {label} and {baseline} differ on it in "
                f"{counted(len(cases), 'case')} ({listed(cases)}), so RR is not compared."
            )
        elif entry["vs_baseline"] and not entry["vs_baseline"]["first_trial_shared"]:
            own.append(title(report, label))
    if own:
        yield f"The first trial of {baseline} is not shared by {listed(own)}: RR is not compared."


def _unit(setting: Data) -> Iterator[str]:
    families = list(setting["families"].values())
    if setting["unit"] == "case":
        if len(families) == 1 and setting["planned"] > 1:
            yield "There is one family, so the case is the unit and results hold for it alone."
        return
    if 1 < len(families) < FEW_FAMILIES and not setting["diagnostic"]:
        yield f"The unit is the family, and with only {len(families)} the intervals are wide."
    results = [(e["sr"], e["vs_baseline"]) for e in setting["conditions"].values()]
    if any(sr is not None and r and abs(sr - r["paired_sr"]) > 1e-9 for sr, r in results):
        yield (
            "Families differ in size. They weigh equally in differences and intervals, whereas SR "
            "is a share of cases, so a difference need not be one SR less the other."
        )


def _idle(report: Data, label: str, entry: Data) -> Iterator[str]:
    """Signs that an arm is not the treatment that its name promises."""
    memory, novelty, name = entry["memory"], entry["novelty"], title(report, label)
    remembers = report["conditions"][label]["update"] != "retry"
    if remembers and memory["later_trials"] and not memory["guided"]:
        why = "its scheduler withheld all advice" if memory["advised"] else "it gave no advice"
        yield f"{name} was identical to plain retry in effect: {why}."
    if not remembers and novelty["later_trials"] >= 10 and novelty["repeated"] == 1:
        yield f"{name} repeated its actions exactly on every retry. Check the temperature."
    if errors := entry["mishaps"]["plugin_exceptions"]:
        yield f"{name}: a plugin raised {counted(errors, 'exception')}. `vrl show` has tracebacks."


def _of_table(report: Data) -> Iterator[str]:
    if late := report["late_successes"]:
        last = report["settings"][0]["trials"]
        yield f"A first success after trial {last} counts as unsolved ({counted(late, 'row')})."
    if marks := report["read_as_never"]:
        rows = counted(sum(marks.values()), "row")
        yield (
            f"In first_success, {listed(map(repr, marks))} was read as never solved ({rows}). If "
            "a case was not run, remove its row."
        )


def _of_run(report: Data) -> Iterator[str]:
    conditions, total = report["conditions"], report["ledger"]["total"]
    if not report["complete"]:
        stopped = report["sessions"][-1]["stopped"]
        why = f"The run stopped early: {stopped.rstrip('.')}. " if stopped else ""
        yield f"{why}`vrl run` continues it."
    if report["cut_at"]:
        yield f"Trials after {report['cut_at']} are ignored, though the methods planned for them."
    if several := [c["title"] for c in conditions.values() if len(c["differs"]) > 1]:
        yield (
            f"More than one thing separates the baseline from {listed(several)}, so an effect "
            "cannot be put down to any one of them."
        )
    for condition in conditions.values():
        if twin := condition["identical_to"]:
            yield f"{condition['title']} and {title(report, twin)} are configured identically."
        if times := condition["redone"]:
            yield f"{condition['title']} was redone {counted(times, 'time')}; this is its last run."
    yield from dict.fromkeys(c["caveat"] for c in conditions.values() if c["caveat"])
    yield from _reused(report)
    if total["estimated_calls"]:
        yield (
            f"~ marks an estimate: no usage was reported for {total['estimated_calls']:,} of "
            f"{counted(total['calls'], 'call')}."
        )
    if report["labels"] and (lines := report["labels"]["unmatched_lines"]):
        where = f"{report['labels']['file']}, line {listed(lines)}"
        yield f"No verdict was found for {counted(len(lines), 'label')} ({where})."
    for setting in report["settings"]:
        for sweep in setting["sweeps"]:
            if result := setting["conditions"][sweep["best_auc"]]["vs_baseline"]:
                yield (
                    f"{place(setting)}: the best of the sweep by AUC is {sweep['best_auc']}, at "
                    f"{points(result['auc_diff'])} points. Its adjusted interval, which covers "
                    f"picking the best, is {interval(result['auc_interval_adjusted'])}."
                )


def _reused(report: Data) -> Iterator[str]:
    """Results from another run's folder, or from before the newest condition was added."""
    first, later = (
        {label: set(map(int, c[key])) for label, c in report["conditions"].items()}
        for key in ("first_trials_by_session", "later_trials_by_session")
    )
    newest = max((min(later[c] or first[c] or {0}) for c in first), default=0)
    parted = any(sessions and max(sessions) < newest for sessions in later.values())
    origins = defaultdict(set)
    for session in report["sessions"]:
        if session["source"]:
            origins[f"the run {session['source']}"].add(session["id"])
        elif parted and session["id"] < newest:
            origins["earlier in this run"].add(session["id"])
    for origin, ids in origins.items():
        parts = ["first trials"] * any(ids & sessions for sessions in first.values())
        parts += [title(report, label) for label, sessions in later.items() if ids & sessions]
        days = dict.fromkeys(s["started"][:10] for s in report["sessions"] if s["id"] in ids)
        if parts:
            yield f"Reused from {origin} ({listed(days)}): {listed(parts, 12)}."


def _spending(report: Data) -> Iterator[str]:
    total, seconds = report["ledger"]["total"], [s["seconds"] for s in report["sessions"]]
    price = "cost unknown (no price)" if dollars(total) == UNKNOWN else dollars(total)
    time = "" if None in seconds else f", {sum(seconds):,.0f} s"
    used = f"{counted(total['calls'], 'call')}, {tokens(total)} tokens"
    yield f"The whole run: {used}, {price}{time}."
    for status, what in [("redone", "was redone"), ("dropped", "is no longer in the study")]:
        lines = [line for line in report["ledger"]["lines"] if line["status"] == status]
        if calls := sum(line["calls"] for line in lines):
            names = listed(dict.fromkeys(line["condition"] or "first trials" for line in lines))
            yield f"That includes {counted(calls, 'call')} for work that {what} ({names})."
    if lost := total["lost_calls"]:
        most = total["lost_cost_usd_at_most"]
        yield (
            f"Usage is unknown for {counted(lost, 'more call')}, lost or in flight: at most "
            f"{total['lost_tokens_at_most']:,} tokens{f' and {money(most)}' if most else ''}."
        )
