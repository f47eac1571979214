"""Accounts for every call that the run paid for, and counts each of them once."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.effort import spend
from vrl_core.tools.report.analysis.outcomes import grouped
from vrl_core.tools.report.results.spending import (
    Bill,
    Excess,
    LedgerLine,
    LedgerSummary,
    Spend,
    Status,
)

_STATUS_ORDER: tuple[Status, ...] = ("current", "redone", "dropped")


class _Account(NamedTuple):
    """What the calls on one line of the ledger have in common. Lines are sorted by it."""

    environment: str
    model: str
    status_rank: int
    is_later_trial: bool
    arm: str
    role: str
    called: str


def ledger(
    study: StudyRecord,
    settings: Mapping[int, tuple[str, str]],
    planned: Collection[int],
    calls: Rows,
    lost: Rows,
) -> LedgerSummary:
    """`settings` has every pair that the run has ever had, and `planned` those that it has now."""
    places = {pair: (*setting, pair in planned) for pair, setting in settings.items()}
    answered, unanswered = _accounts(study, places, calls), _accounts(study, places, lost)
    lines = []
    for account in sorted(answered | unanswered):
        shared_by = []
        if not account.is_later_trial and account.environment in study.environments:
            shared_by = study.sharing(account.environment, account.arm)
        own_calls = calls.take(answered.get(account, []))
        own_lost = lost.take(unanswered.get(account, []))
        lines.append(
            LedgerLine(
                environment=account.environment,
                model=account.model,
                condition=account.arm if account.is_later_trial else None,
                shared_by=shared_by,
                role=account.role,
                called=account.called,
                status=_STATUS_ORDER[account.status_rank],
                bill=_bill(own_calls, own_lost),
            )
        )
    total = _bill(calls, lost)
    return LedgerSummary(lines, total, over_limits=_excesses(study, total.spend) or None)


def _accounts(
    study: StudyRecord, places: Mapping[int, tuple[str, str, bool]], calls: Rows
) -> dict[_Account, list[int]]:
    """Return the numbers of the rows that belong on each line of the ledger."""
    columns = [
        map(places.get, calls["pair"].tolist()),
        (calls["trial"] > 1).tolist(),
        *(calls[name].tolist() for name in ("redone", "arm", "role", "model")),
    ]
    accounts: dict[_Account, list[int]] = {}
    for key, rows in grouped(zip(*columns, strict=True)).items():
        (environment, model, planned), later, redone, arm, role, called = key
        if redone:
            status = "redone"
        elif planned and (arm in study.conditions or study.sharing(environment, arm)):
            status = "current"
        else:
            status = "dropped"
        rank = _STATUS_ORDER.index(status)
        account = _Account(environment, model, rank, later, arm, role, called)
        accounts.setdefault(account, []).extend(rows)
    return accounts


def _bill(calls: Rows, lost: Rows) -> Bill:
    most = float(lost["cost_usd"].sum())
    return Bill(
        spend=spend(calls),
        lost_calls=len(lost),
        lost_tokens_at_most=int(lost["tokens"].sum()),
        lost_cost_usd_at_most=None if np.isnan(most) else most,
    )


def _excesses(study: StudyRecord, total: Spend) -> list[Excess]:
    """Return the caps that the answered calls have passed. Lost calls are not known spend."""
    found = []
    cap, dollars = study.limits.cost_usd, total.priced_cost_usd or 0.0
    if cap is not None and round(dollars - cap, 9) > 0:  # A rounding error is not an excess.
        found.append(Excess("cost_usd", cap, dollars, dollars - cap))
    cap = study.limits.tokens
    if cap is not None and total.tokens and total.tokens > cap:
        found.append(Excess("tokens", cap, total.tokens, total.tokens - cap))
    return found
