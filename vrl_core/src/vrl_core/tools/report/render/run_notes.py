"""Writes the notes about a run as a whole: its conditions, its history and its spending."""

from collections import defaultdict
from collections.abc import Iterator

from vrl_core.tools.report.render.phrases import (
    UNKNOWN,
    counted,
    dollars,
    interval,
    listed,
    money,
    points,
    tokens,
)
from vrl_core.tools.report.render.server_notes import server_notes
from vrl_core.tools.report.render.weights import Aside, Limit, Note
from vrl_core.tools.report.results.spending import Excess, LedgerSummary
from vrl_core.tools.report.results.study import Results, RunDetails


def run_notes(results: Results, run: RunDetails) -> Iterator[Note]:
    if not results.complete and not run.pilot:
        stopped = run.sessions[-1].stopped
        state = f"stopped early: {_shortened(stopped)}" if stopped else "is unfinished"
        yield f"The run {state}. `vrl run` continues it."
    if run.cut_at:
        yield Limit(f"Trials after {run.cut_at} are ignored, though the methods planned for them.")
    yield from server_notes(run.servers)
    yield from _treatments(run)
    yield from map(Limit, _reused(run))
    yield from _changed_backends(run)
    if run.ledger and (spend := run.ledger.total.spend).estimated_calls:
        yield Limit(
            f"~ marks an estimate: no usage was reported for {spend.estimated_calls:,} of "
            f"{counted(spend.calls, 'call')}."
        )
    if run.labels and (lines := run.labels.unmatched_lines):
        where = f"{run.labels.file}, line {listed(lines)}"
        yield Aside(f"No verdict was found for {counted(len(lines), 'label')} ({where}).")
    yield from map(Aside, _best_of_sweeps(results))
    if run.ledger:
        spending = " ".join(_spending(run, run.ledger))
        total = run.ledger.total
        yield (
            Limit(spending) if total.spend.unmetered_trials or total.lost_calls else Aside(spending)
        )
        yield from map(_excess, run.ledger.over_limits or ())


def _shortened(reason: str) -> str:
    """Cut a traceback at the end of a reason down to its innermost place and its exception."""
    words, _, traceback = reason.partition("Traceback (")
    lines = [line.strip() for line in traceback.strip().splitlines()]
    places = [line for line in lines if line.startswith("File ")]
    last = ": ".join([*places[-1:], *lines[-1:]])
    return f"{words.strip()} {last}".rstrip(". ")


def _changed_backends(run: RunDetails) -> Iterator[str]:
    digests = defaultdict(set)
    for session in run.sessions:
        for name, version in session.versions.items():
            if name.startswith("models."):
                digests[name].add(version)
    for name, seen in digests.items():
        if len(seen) > 1:
            yield (
                f"The code behind {name} changed while the run was under way. If it now answers "
                "differently, these results mix two models."
            )


def _treatments(run: RunDetails) -> Iterator[Note]:
    treatments = run.conditions.values()
    if several := [each.title for each in treatments if len(each.differs) > 1]:
        yield Limit(
            f"More than one thing separates the baseline from {listed(several)}, so an effect "
            "cannot be put down to any one of them."
        )
    for treatment in treatments:
        if twin := treatment.identical_to:
            yield f"{treatment.title} and {run.title(twin)} are configured identically."
        if times := treatment.redone:
            redone = f"{treatment.title} was redone {counted(times, 'time')}"
            if treatment.redone_after_results:
                yield f"{redone}; this is its last run."
            else:
                yield Aside(f"{redone} before any results were shown.")
        if cases := treatment.redone_cases:
            yield (
                f"{treatment.title} was redone on {counted(len(cases), 'chosen case')}. If they "
                "were chosen for their outcomes, its verdict is biased."
            )
    yield from dict.fromkeys(Limit(each.caveat) for each in treatments if each.caveat)


def _reused(run: RunDetails) -> Iterator[str]:
    """Point out results that came from another run, or from before a condition was added."""
    first, later = {}, {}  # For each condition, the sessions that played those of its trials.
    for label, treatment in run.conditions.items():
        first[label] = set(map(int, treatment.first_trials_by_session))
        later[label] = set(map(int, treatment.later_trials_by_session))
    starts = [min(later[label] or first[label], default=0) for label in run.conditions]
    newest_start = max(starts, default=0)
    some_ended_before = any(ids and max(ids) < newest_start for ids in later.values())

    origins = defaultdict(set)
    for session in run.sessions:
        if session.source:
            origins[f"the run {session.source}"].add(session.id)
        elif some_ended_before and session.id < newest_start:
            origins["earlier in this run"].add(session.id)
    for origin, ids in origins.items():
        reused = [run.title(label) for label, sessions in later.items() if ids & sessions]
        if any(ids & sessions for sessions in first.values()):
            reused.insert(0, "first trials")
        days = dict.fromkeys(session.started[:10] for session in run.sessions if session.id in ids)
        if reused:
            yield f"Reused from {origin} ({listed(days)}): {listed(reused, 12)}."


def _best_of_sweeps(results: Results) -> Iterator[str]:
    for setting in results.settings:
        for sweep in setting.sweeps:
            if comparison := setting.conditions[sweep.best_auc].vs_baseline:
                yield (
                    f"{setting.place}: the best of the sweep by the area under the curve (AUC) is "
                    f"{sweep.best_auc}, at {points(comparison.auc.diff)} points. Its adjusted "
                    "interval, which covers picking the best, is "
                    f"{interval(comparison.auc.interval_adjusted)}."
                )


def _spending(run: RunDetails, ledger: LedgerSummary) -> Iterator[str]:
    total, spend = ledger.total, ledger.total.spend
    price = "cost unknown (no price)" if dollars(spend) == UNKNOWN else dollars(spend)
    seconds = [session.seconds for session in run.sessions if session.seconds is not None]
    time = f", {sum(seconds):,.0f} s" if len(seconds) == len(run.sessions) else ""
    used = f"{counted(spend.calls, 'call')}, {tokens(spend.tokens, spend)} tokens"
    if spend.unmetered_trials:
        yield _unmetered(ledger)
    else:
        yield f"The whole run: {used}, {price}{time}."
    for status, what in [("redone", "was redone"), ("dropped", "is no longer in the study")]:
        lines = [line for line in ledger.lines if line.status == status]
        if calls := sum(line.bill.spend.calls for line in lines):
            names = listed(dict.fromkeys(line.condition or "first trials" for line in lines))
            yield f"That includes {counted(calls, 'call')} for work that {what} ({names})."
    if total.lost_calls:
        most = f"{total.lost_tokens_at_most:,} tokens"
        if total.lost_cost_usd_at_most:
            most += f" and {money(total.lost_cost_usd_at_most)}"
        lost = counted(total.lost_calls, "more call")
        yield f"Usage is unknown for {lost}, lost or in flight: at most {most}."


def _unmetered(ledger: LedgerSummary) -> str:
    spend = ledger.total.spend
    lines = [line for line in ledger.lines if line.bill.spend.unmetered_trials]
    labels = (label for line in lines for label in line.shared_by or [line.condition or ""])
    return (
        f"What the whole run spent is unknown, beyond {counted(spend.calls, 'metered call')}: in "
        f"{counted(spend.unmetered_trials, 'trial')} ({listed(dict.fromkeys(labels))}) the Actor "
        "acted with no metered call. Give its client trial.endpoint or, if it calls no model, set "
        "`calls_model = False` in its class."
    )


def _excess(over: Excess) -> str:
    amounts = [over.spent, over.excess, over.cap]
    if over.limit == "cost_usd":
        spent, excess, cap = map(money, amounts)
    else:
        spent, excess, cap = (counted(int(amount), "token") for amount in amounts)
    return f"The run spent {spent}, which is {excess} over its cap of {cap} (limits.{over.limit})."
