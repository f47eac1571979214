"""Every call that the run paid for, each counted once."""

from collections.abc import Collection, Mapping

import numpy as np

from vrl_core.runtime.store.records import StudyRecord
from vrl_core.runtime.store.tallies import Rows
from vrl_core.tools.report.analysis.effort import usage
from vrl_core.tools.report.analysis.outcomes import Data, grouped

STATUSES = ("current", "redone", "dropped")
"""In the study; discarded by --redo; of a condition, case or setting that has left the study."""

_Line = tuple[str, str, int, bool, str, str, str]


def ledger(
    study: StudyRecord,
    settings: Mapping[int, tuple[str, str]],
    planned: Collection[int],
    calls: Rows,
    lost: Rows,
) -> Data:
    """`settings` has every pair that the run has ever had, and `planned` those that it has now."""
    places = {pair: (*setting, pair in planned) for pair, setting in settings.items()}
    answered, unanswered = _lines(study, places, calls), _lines(study, places, lost)

    def line(key: _Line) -> Data:
        environment, model, status, later, arm, role, called = key
        shared = not later and environment in study.environments
        return {
            "environment": environment,
            "model": model,
            "condition": arm if later else None,
            "shared_by": study.sharing(environment, arm) if shared else [],
            "role": role,
            "called": called,
            "status": STATUSES[status],
            **_spent(calls.take(answered.get(key, [])), lost.take(unanswered.get(key, []))),
        }

    return {"lines": list(map(line, sorted(answered | unanswered))), "total": _spent(calls, lost)}


def _lines(
    study: StudyRecord, places: Mapping[int, tuple[str, str, bool]], calls: Rows
) -> dict[_Line, list[int]]:
    """The rows that belong on each line."""
    columns = [
        map(places.get, calls["pair"].tolist()),
        (calls["trial"] > 1).tolist(),
        *(calls[name].tolist() for name in ("redone", "arm", "role", "model")),
    ]
    lines: dict[_Line, list[int]] = {}
    for key, rows in grouped(zip(*columns, strict=True)).items():
        (environment, model, planned), later, redone, arm, role, called = key
        kept = planned and (arm in study.conditions or study.sharing(environment, arm))
        status = STATUSES.index("redone" if redone else "current" if kept else "dropped")
        lines.setdefault((environment, model, status, later, arm, role, called), []).extend(rows)
    return lines


def _spent(calls: Rows, lost: Rows) -> Data:
    """A call with no reply may have been billed. Only an upper bound is known."""
    most = float(lost["cost_usd"].sum())
    return {
        **usage(calls),
        "lost_calls": len(lost),
        "lost_tokens_at_most": int(lost["tokens"].sum()),
        "lost_cost_usd_at_most": None if np.isnan(most) else most,
    }
