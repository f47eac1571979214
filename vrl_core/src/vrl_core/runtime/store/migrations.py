"""Opens the runs of earlier releases, by copying them into the present format.

Tables are copied by column name, so a new column with a default needs no code here. Each older
format has one function for whatever it stored in another shape.
"""

import hashlib
import json
import math
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from vrl_core.contract.calls import Message, Reply, Request, Usage
from vrl_core.contract.codec import encode
from vrl_core.runtime.store import files
from vrl_core.runtime.store.requests import RequestTable, StoredRequest

Connection = sqlite3.Connection


def migrate(old: Connection, target: Path) -> None:
    """Write the run in `old` to `target`, in the present format."""
    (version,) = old.execute("PRAGMA user_version").fetchone()
    try:
        files.create(target, lambda new: MIGRATIONS[version](old, new))
    except (ValueError, TypeError, LookupError) as error:
        raise sqlite3.DataError(f"a stored record is garbled ({error!r})") from None


def _from_format_1(old: Connection, new: Connection) -> None:
    """Copy format 1, which listed a request's messages and kept a reply's thinking apart."""
    for table in ("sessions", "pairs", "arms", "trials", "images", "starts", "archive"):
        _copy(old, new, table)
    _copy(old, new, "blobs", "WHERE id IN (SELECT detail FROM trials UNION SELECT png FROM images)")
    _drop_undefined_scores(new)

    def blob(number: int | None) -> Any:
        query = "SELECT content FROM blobs WHERE id = ?"
        return number and old.execute(query, (number,)).fetchone()[0]

    requests = RequestTable(new)
    base: StoredRequest | None = None
    cursor = old.execute("SELECT * FROM calls ORDER BY pair, arm, trial, id")
    cursor.row_factory = sqlite3.Row
    pair = None
    for call in map(dict, cursor):
        sent = json.loads(blob(call["request"]))
        messages = tuple(
            Message(role, blob(text), blob(png)) for role, text, png in sent["messages"]
        )
        request = Request(messages, sent["max_tokens"], tuple(sent["choices"] or ()) or None)
        base = requests.add(encode(request), base if call["pair"] == pair else None)
        pair, call["request"] = call["pair"], base.id
        if call.pop("digest") != _digest_in_format_1(request):  # `vrl verify` still has to tell.
            new.execute("UPDATE requests SET checksum = x'' WHERE id = ?", (base.id,))
        reasoning = blob(call.pop("reasoning")) or ""
        if call["reply"]:
            stop_reason = call["stop_reason"].replace("empty", "end")
            reply = Reply(blob(call["reply"]), _usage(call), stop_reason, reasoning)
            stored = new.execute("INSERT INTO blobs VALUES (NULL, ?)", (encode(reply).decode(),))
            call["reply"] = stored.lastrowid
        _insert(new, "calls", list(call), [tuple(call.values())])


def _usage(call: dict[str, Any]) -> Usage | None:
    kinds = ("input", "output", "cached", "cache_write", "reasoning")
    return None if call["estimated"] else Usage(*(call[f"{kind}_tokens"] for kind in kinds))


def _digest_in_format_1(request: Request) -> bytes:
    whole = hashlib.sha256(ascii((request.max_tokens, request.choices)).encode())
    for message in request.messages:
        text, image = message.content.encode(), message.image or b""
        whole.update(f"{message.role}:{len(text)}:{len(image)}:".encode() + text + image)
    return whole.digest()[:16]


def _drop_undefined_scores(db: Connection) -> None:
    rows = db.execute(
        "SELECT trials.rowid, detail, content FROM trials JOIN blobs ON blobs.id = detail"
        " WHERE scores LIKE '%NaN%' OR scores LIKE '%Infinity%'"
    )
    for trial, detail, content in rows.fetchall():
        record = json.loads(content)
        scores = {name: v for name, v in record["played"]["scores"].items() if math.isfinite(v)}
        record["played"]["scores"] = scores
        db.execute("UPDATE blobs SET content = ? WHERE id = ?", (json.dumps(record), detail))
        db.execute("UPDATE trials SET scores = ? WHERE rowid = ?", (json.dumps(scores), trial))


def _copy(old: Connection, new: Connection, table: str, where: str = "") -> None:
    rows = old.execute(f"SELECT * FROM {table} {where}")
    _insert(new, table, [column[0] for column in rows.description], rows)


def _insert(db: Connection, table: str, columns: list[str], rows: Iterable[Any]) -> None:
    if not all(column.isidentifier() for column in columns):  # The run may be a stranger's.
        raise ValueError(columns)
    marks = ",".join("?" * len(columns))
    db.executemany(f"INSERT INTO {table} ({','.join(columns)}) VALUES ({marks})", rows)


MIGRATIONS: dict[int, Callable[[Connection, Connection], None]] = {1: _from_format_1}
