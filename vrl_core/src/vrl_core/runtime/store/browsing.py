"""The viewer's queries: one setting or one pair at a time, whatever the size of the run."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vrl_core.runtime.store.reader import SELECT_PAIRS, Tables
from vrl_core.runtime.store.records import ArmRecord, Pair

_SETTING = "environment = ? AND model = ? AND ordinal IS NOT NULL"


def stamp(run: Tables) -> str:
    """Return a text that changes whenever the run has something new to show."""
    row = run.db.execute(
        "SELECT * FROM (SELECT min(started), count(*), count(seconds) FROM sessions),"
        " (SELECT max(id) FROM blobs), (SELECT count(*), total(session) FROM arms)"
    ).fetchone()
    return "-".join(map(str, row))


def planned(run: Tables, environment: str, model: str) -> list[Pair]:
    """Return a setting's pairs in the environment's order or, with a memory, stream by stream."""
    order = "iif(stream_position IS NULL, 0, repeat), stream_position, ordinal, repeat"
    rows = run.db.execute(f"{SELECT_PAIRS} WHERE {_SETTING} ORDER BY {order}", (environment, model))
    return [Pair(*row) for row in rows]


def outcomes(run: Tables, environment: str, model: str) -> Iterator[tuple[int, str, int, int]]:
    """Yield each pair and condition, whether it is unfinished, and its first success or 0."""
    return run.db.execute(
        "SELECT pair, condition, unfinished IS NOT NULL, ifnull(first_success, 0)"
        f" FROM pairs JOIN arms ON pair = id WHERE {_SETTING}",
        (environment, model),
    )


def reach(run: Tables, environment: str, model: str) -> Iterator[tuple[int, str, int, int]]:
    """Yield each pair and arm, its last finished trial, and how many trials had an exception."""
    return run.db.execute(
        "SELECT pair, arm, max(trial), count(error) FROM trials"
        f" WHERE pair IN (SELECT id FROM pairs WHERE {_SETTING}) GROUP BY pair, arm",
        (environment, model),
    )


def tasks(run: Tables, environment: str, model: str) -> Iterator[tuple[int, str]]:
    """Yield each pair whose first trial has been played, with the task of that trial."""
    rows = run.db.execute(
        "SELECT pair, min(detail) FROM trials"
        f" WHERE trial = 1 AND pair IN (SELECT id FROM pairs WHERE {_SETTING}) GROUP BY pair",
        (environment, model),
    )
    for pair, detail in rows:
        yield pair, json.loads(run.blob(detail))["played"]["task"]


def errors(run: Tables) -> Iterator[str]:
    """Yield each distinct traceback, and each reason for which an arm is unfinished."""
    rows = run.db.execute(
        "SELECT error FROM trials UNION SELECT error FROM lessons UNION SELECT unfinished FROM arms"
    )
    return (error for (error,) in rows if error)


def find_pair(run: Tables, environment: str, model: str, case: str, repeat: int) -> Pair | None:
    query = f"{SELECT_PAIRS} WHERE {_SETTING} AND case_id = ? AND repeat = ?"
    row = run.db.execute(query, (environment, model, case, repeat)).fetchone()
    return Pair(*row) if row else None


def identity(run: Tables, pair: int) -> dict[str, Any]:
    return dict(json.loads(run.value("SELECT identity FROM pairs WHERE id = ?", pair)))


def arms(run: Tables, pair: int) -> dict[str, ArmRecord]:
    query = "SELECT condition, unfinished, first_success, session FROM arms WHERE pair = ?"
    return {row[0]: ArmRecord(*row[1:]) for row in run.db.execute(query, (pair,))}


def used_calls(run: Tables, pair: int, arm: str, trial: int, role: str) -> list[int]:
    """Return the ids of the calls whose replies a role used while it played a trial, in order.

    The order is not that of the ids, since a call that was retried is stored later.
    """
    rows = run.db.execute(
        "SELECT id FROM calls WHERE pair = ? AND arm = ? AND trial = ? AND role = ?"
        " AND phase = 'play' AND stop_reason IS NOT NULL AND NOT redone AND NOT void"
        " ORDER BY position, id",
        (pair, arm, trial, role),
    )
    return [call for (call,) in rows]


def answered_calls(run: Tables, pair: int) -> list[int]:
    """Return the ids of a pair's answered calls, without those that a redo has thrown away."""
    rows = run.db.execute(
        "SELECT id FROM calls WHERE pair = ? AND stop_reason IS NOT NULL AND NOT redone"
        " ORDER BY arm, trial, id",
        (pair,),
    )
    return [call for (call,) in rows]


def pictured_steps(run: Tables, pair: int) -> dict[tuple[str, int], list[int]]:
    """Return, by arm and trial, the steps after which the Actor was shown a picture."""
    steps = defaultdict(list)
    query = "SELECT arm, trial, step FROM images WHERE pair = ?"
    for arm, trial, step in run.db.execute(query, (pair,)):
        steps[arm, trial].append(step)
    return steps
