"""Every call that the run paid for, each counted once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from vrl_core.analysis.effort import usage
from vrl_core.analysis.outcomes import Data
from vrl_core.store.records import Pair, StudyRecord
from vrl_core.store.tallies import Rows

STATUSES = ("current", "redone", "dropped")
"""In the study; discarded by --redo; of a condition, case or setting that has left the study."""


def ledger(
    study: StudyRecord,
    settings: Mapping[int, tuple[str, str]],
    planned: Sequence[Sequence[Pair]],
    calls: Rows,
    lost: Rows,
) -> Data:
    current = {pair.id for pairs in planned for pair in pairs}
    places: dict[tuple[tuple[str, str], bool], int] = {}
    place_of = {
        pair: places.setdefault((setting, pair in current), len(places))
        for pair, setting in settings.items()
    }
    described = list(places)
    lines: dict[tuple[str, str, int, bool, str, str, str], tuple[list[int], list[int]]]
    lines = defaultdict(lambda: ([], []))
    for side, rows in enumerate((calls, lost)):
        columns = [rows[name].tolist() for name in ("redone", "arm", "role", "model")]
        where = [place_of[pair] for pair in rows["pair"].tolist()]
        groups = defaultdict(list)
        for row, key in enumerate(zip(where, (rows["trial"] > 1).tolist(), *columns, strict=True)):
            groups[key].append(row)
        for (place, later, redone, arm, role, called), found in groups.items():
            (environment, model), kept = described[place]
            kept = kept and bool(arm in study.conditions or study.sharing(environment, arm))
            status = 1 if redone else 0 if kept else 2
            lines[environment, model, status, later, arm, role, called][side].extend(found)

    def line(key: tuple[str, str, int, bool, str, str, str]) -> Data:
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
            **_spent(calls[lines[key][0]], lost[lines[key][1]]),
        }

    return {"lines": [line(key) for key in sorted(lines)], "total": _spent(calls, lost)}


def _spent(calls: Rows, lost: Rows) -> Data:
    """A call with no reply may have been billed. Only an upper bound is known."""
    most = float(lost["cost_usd"].sum())
    return {
        **usage(calls),
        "lost_calls": len(lost),
        "lost_tokens_at_most": int(lost["tokens"].sum()),
        "lost_cost_usd_at_most": None if np.isnan(most) else most,
    }
