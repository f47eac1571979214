"""Reads a whole run into arrays for the report, in a few queries that avoid long texts."""

import sqlite3
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrl_core.runtime.store.reader import Tables
from vrl_core.runtime.store.records import LEARNING_PHASES, TOKEN_COLUMNS
from vrl_core.runtime.study.study import scored_label

Rows = NDArray[Any]
"""A structured array, with a field for each column."""


_ROW_BYTES = 220
"""What a call or a trial takes up apart from its texts."""

_COUNTS = ("steps", "sent", "invalid", "turns", "advice_chars", "guidance_chars", "unusable")
_PLACE = {"pair": ("pair", "i8"), "arm": ("arm", "O"), "trial": ("trial", "i8")}
_TRIALS = {
    **_PLACE,
    **{name: (name, "i8") for name in (*_COUNTS, "session")},
    **{name: (name, "f8") for name in ("reward", "seconds")},
    **{name: (name, "O") for name in ("ending", "scores", "actions", "verdicts", "counts")},
    "errors": ("error IS NOT NULL", "i8"),
    "new_guidance": ("0", "?"),  # `mark_new_guidance` sets it.
}
_CALLS = {
    **_PLACE,
    "role": ("role", "O"),
    "model": ("model", "O"),
    "stop_reason": ("stop_reason", "O"),
    "memory": ("phase = 'memory'", "?"),
    "learning": (f"phase IN {LEARNING_PHASES}", "?"),
    "redone": ("redone", "?"),
    "void": ("void", "?"),
    "calls": ("count(id)", "i8"),
    "unmetered": ("count(*) - count(id)", "i8"),
    "estimated": ("total(estimated)", "i8"),
    "priced": ("count(cost_usd)", "i8"),
    **{name: (f"total({name})", "i8") for name in TOKEN_COLUMNS},
    **{name: (f"total({name})", "f8") for name in ("cost_usd", "seconds")},
}
_LOST = {
    **{name: _CALLS[name] for name in (*_PLACE, "role", "model", "redone")},
    "tokens": ("bound_input + bound_output", "i8"),
    "cost_usd": ("bound_usd", "f8"),
}

_UNMETERED = (
    "SELECT pair, arm, trial, model, 'actor' AS role, 'play' AS phase, 0 AS redone, 0 AS void, "
    + ", ".join(
        f"NULL AS {name}"
        for name in ("id", "stop_reason", "estimated", "cost_usd", "seconds", *TOKEN_COLUMNS)
    )
    + " FROM trials JOIN pairs ON pairs.id = pair WHERE unmetered"
)


def trials(run: Tables) -> Rows:
    """Return one row for each finished trial."""
    return _rows(run, _TRIALS, "FROM trials")


def mark_new_guidance(run: Tables, trials: Rows, untaught: Set[int]) -> None:
    """Mark the first trials whose guidance is not what their memory recalled while it was empty.

    `untaught` are pairs that are played before any lesson. A trial's text is read only where its
    length does not tell.
    """

    def guidance(pair: int, arm: str) -> str:
        record = run.trial(pair, arm, 1)
        return record.briefing.guidance if record else ""

    setting_of = settings(run)
    rows = np.flatnonzero((trials["trial"] == 1) & (trials["errors"] == 0))
    places = trials[["pair", "arm", "guidance_chars"]][rows].tolist()
    while_empty = {
        (setting_of[pair], arm): guidance(pair, arm) for pair, arm, _ in places if pair in untaught
    }
    for row, (pair, arm, length) in zip(rows, places, strict=True):
        empty = while_empty.get((setting_of[pair], arm), "")
        if length != len(empty) or (length and guidance(pair, arm) != empty):
            trials["new_guidance"][row] = True


def calls(run: Tables) -> Rows:
    """Return the answered calls, summed within each trial, phase, role and stop reason.

    A trial whose Actor made no metered call gets a row too, so that no sum takes it for free.
    """
    usual = "role = 'actor' AND phase = 'play' AND stop_reason = 'end' AND NOT (redone OR void)"
    kinds = "phase, role, model, stop_reason, redone, void"
    return _rows(
        run,
        _CALLS,
        f"FROM calls WHERE {usual} GROUP BY pair, arm, trial",  # most rows, and these need no sort
        f"FROM calls NOT INDEXED WHERE stop_reason IS NOT NULL AND NOT ({usual})"
        f" GROUP BY pair, arm, trial, {kinds}",
        f"FROM ({_UNMETERED}) GROUP BY pair, arm, trial",
    )


def lost_calls(run: Tables) -> Rows:
    """Return each call that got no reply, with the most it can have used. Unknown cost is NaN."""
    return _rows(run, _LOST, "FROM calls WHERE stop_reason IS NULL")


def settings(run: Tables) -> dict[int, tuple[str, str]]:
    """Return the environment and model of every pair, including those no longer planned."""
    rows = run.db.execute("SELECT id, environment, model FROM pairs")
    return {pair: (scored_label(environment), model) for pair, environment, model in rows}


def sizes(run: Tables) -> tuple[int, int]:
    """Return the bytes of the whole run, and about how many of them grow as it is played."""
    whole = run.value("PRAGMA page_count") * run.value("PRAGMA page_size")
    of_play = run.value(
        "SELECT (SELECT total(length(content)) FROM blobs)"
        " + (SELECT total(length(packed)) FROM requests)"
        f" + (SELECT total(length(actions) + {_ROW_BYTES}) FROM trials)"
        f" + (SELECT count(*) * {_ROW_BYTES} FROM calls)"
    )
    return whole, round(of_play)


def _rows(run: Tables, columns: Mapping[str, tuple[str, str]], *sources: str) -> Rows:
    """Run a query into an array.

    `columns` maps each field to its SQL and its numpy type. Each source is a FROM clause, and their
    rows are put together.
    """
    select = f"SELECT {', '.join(sql for sql, _ in columns.values())}"
    query = " UNION ALL ".join(f"{select} {source}" for source in sources)
    fields = np.dtype([(name, kind) for name, (_, kind) in columns.items()])
    run.db.text_factory = _Texts().__getitem__
    try:
        return np.fromiter(run.db.execute(query), fields)
    except (ValueError, TypeError, OverflowError) as error:  # SQLite lets any column hold anything
        raise sqlite3.DataError(error) from None
    finally:
        run.db.text_factory = str


class _Texts(dict[bytes, str]):
    """Most rows repeat a few texts, so they share one string for each."""

    def __missing__(self, data: bytes) -> str:
        return self.setdefault(data, data.decode())
