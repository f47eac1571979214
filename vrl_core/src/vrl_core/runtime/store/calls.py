"""Writes the `calls` table, which is both the journal and the ledger."""

from collections.abc import Callable, Iterable, Iterator

import attrs

from vrl_core.contract.calls import Reply, Request, Usage
from vrl_core.contract.codec import encode
from vrl_core.runtime.store.database import Database
from vrl_core.runtime.store.findings import Findings
from vrl_core.runtime.store.reader import decode_stored
from vrl_core.runtime.store.records import LEARNING_PHASES, SPEND_SQL, USAGE_COLUMNS, Place
from vrl_core.runtime.store.requests import RequestTable, StoredRequest

CONTROL_ROLE = "control"
"""The role of vrl's own questions to a server. Their rows are void."""
_IN_USE = "stop_reason IS NOT NULL AND NOT redone AND NOT void"


@attrs.define
class Conversation:
    """The requests that are made under one role in one place. Each resembles the one before."""

    kind: str
    """Conversations of one kind begin alike, with the same rules and examples."""
    latest: StoredRequest | None = None


@attrs.frozen
class Call:
    """One call on its way to a model."""

    place: Place
    role: str
    position: int
    request: Request
    encoded: bytes
    """The request without its seed, as it is stored and compared."""
    conversation: Conversation
    rank: int
    """Under a cap, calls of a lower rank go first."""
    environment: str = ""
    case: str = ""
    condition: str = ""
    """For a shared first trial, this is one of the conditions that share it."""
    guidance_chars: int = 0
    """For an Actor's call, this is the length of its guidance."""


@attrs.frozen
class StoredReply:
    role: str
    request_digest: bytes
    reply: Reply
    abandoned_after: float | None
    position: int
    row: int
    arrival: int
    """Replies were committed, and so reached their plugin, in the order of this number."""


class CallTable:
    """Reads and writes the calls of a run. Every method commits before it returns."""

    def __init__(self, database: Database) -> None:
        self._database, self._db = database, database.db
        self._requests = RequestTable(database.db)
        self._openings: dict[str, StoredRequest] = {}
        """This is the first request of each kind of conversation, against which others are
        compressed."""

    def replies(self, place: Place) -> Iterator[StoredReply]:
        """Yield the replies that may be served again at a place, in the order of their calls."""
        rows = self._db.execute(
            "SELECT role, digest, content, abandoned_after, position, calls.id, reply FROM calls"
            " JOIN requests ON requests.id = request JOIN blobs ON blobs.id = reply"
            " WHERE pair = ? AND arm = ? AND trial = ? AND phase = ? AND NOT redone AND NOT void"
            " ORDER BY position, calls.id",
            (place.pair, place.arm, place.trial, place.phase),
        )
        for role, request_digest, reply, *rest in rows.fetchall():
            yield StoredReply(role, request_digest, decode_stored(reply, Reply), *rest)

    def request_of(self, reply: StoredReply) -> bytes:
        """Return the request that a stored reply answered, as it was encoded."""
        query = "SELECT request FROM calls WHERE id = ?"
        return self._requests.read(self._db.execute(query, (reply.row,)).fetchone()[0])

    def open(self, call: Call, model: str, bound: Usage, started: float) -> int:
        """Record an attempt before it is sent, and return its row."""
        conversation, place = call.conversation, call.place
        with self._database.transaction():
            base = conversation.latest or self._openings.get(conversation.kind)
            request = self._requests.add(call.encoded, base)
            row = self._database.insert(
                "calls",
                pair=place.pair,
                arm=place.arm,
                trial=place.trial,
                phase=place.phase,
                role=call.role,
                position=call.position,
                model=model,
                request=request.id,
                started=started,
                bound_input=bound.input_tokens,
                bound_output=bound.output_tokens,
                bound_usd=bound.cost_usd,
            )
        conversation.latest = request
        self._openings.setdefault(conversation.kind, request)
        return row

    def answer(
        self, row: int, reply: Reply, usage: Usage, seconds: float, *, void: bool = False
    ) -> None:
        """Commit a reply. `usage` is the reply's own, priced, or else an estimate."""
        with self._database.transaction() as db:
            columns = {
                "stop_reason": _stop_reason(reply),
                "reply": self._database.insert_blob(encode(reply).decode()),
                "served_model": reply.served.model,
                "served_fingerprint": reply.served.fingerprint,
                "served_provider": reply.served.provider,
                "seconds": seconds,
                "void": void,
                "estimated": reply.usage is None,
                **{name: getattr(usage, name) for name in USAGE_COLUMNS},
            }
            assignments = ", ".join(f"{name} = ?" for name in columns)
            db.execute(f"UPDATE calls SET {assignments} WHERE id = ?", (*columns.values(), row))

    def accept(self, row: int, reply: Reply) -> None:
        """Let a void call be used after all, with `reply` as it has now been read."""
        with self._database.transaction() as db:
            query = "DELETE FROM blobs WHERE id = (SELECT reply FROM calls WHERE id = ?)"
            db.execute(query, (row,))
            blob = self._database.insert_blob(encode(reply).decode())  # It arrives only now.
            query = "UPDATE calls SET void = 0, stop_reason = ?, reply = ? WHERE id = ?"
            db.execute(query, (_stop_reason(reply), blob, row))

    def served_models(self, model: str) -> list[str | None]:
        """Return the names under which the replies in use were served, oldest first."""
        rows = self._db.execute(
            f"SELECT served_model FROM calls WHERE model = ? AND {_IN_USE}"
            " GROUP BY served_model ORDER BY min(id)",
            (model,),
        )
        return [name for (name,) in rows]

    def served_hosts(self, model: str) -> Iterator[tuple[str | None, str | None]]:
        """Yield the provider and fingerprint of each reply in use that names any, oldest first."""
        yield from self._db.execute(
            f"SELECT served_provider, served_fingerprint FROM calls WHERE model = ? AND {_IN_USE}"
            " AND coalesce(served_provider, served_fingerprint) IS NOT NULL ORDER BY id",
            (model,),
        )

    def hosts_of_pair(self, model: str, pair: int) -> list[tuple[str | None, str | None]]:
        """Return the providers and fingerprints of the replies in use on one pair."""
        query = (
            "SELECT DISTINCT served_provider, served_fingerprint FROM calls"
            f" WHERE pair = ? AND model = ? AND {_IN_USE}"
        )
        return self._db.execute(query, (pair, model)).fetchall()

    def is_played_apart(self, pair: int) -> bool:
        """Tell whether a pair's conditions play it at different times.

        They do if one finished it in an earlier session, or if a memory meets it in a stream.
        """
        query = (
            "SELECT 1 FROM pairs WHERE id = :pair AND stream_position IS NOT NULL UNION ALL"
            " SELECT 1 FROM arms WHERE pair = :pair AND unfinished IS NULL"
            " AND session < (SELECT max(id) FROM sessions)"
        )
        return self._db.execute(query, {"pair": pair}).fetchone() is not None

    def answered_kinds(self, model: str) -> list[tuple[str, str, str, int]]:
        """Return the environment, arm, phase and length of guidance of the answered prompts.

        The guidance of an unfinished trial is not stored. It counts as none, until the trial is
        played again and its journal tells.
        """
        query = (
            "SELECT DISTINCT environment, arm, phase,"
            " iif(phase = 'play', coalesce(guidance_chars, 0), 0)"
            " FROM calls JOIN pairs ON pairs.id = calls.pair"
            " LEFT JOIN trials USING (pair, arm, trial)"
            f" WHERE calls.model = ? AND {_IN_USE} AND stop_reason IN ('end', 'length')"
        )
        return self._db.execute(query, (model,)).fetchall()

    def blocked_pairs(self, model: str) -> set[int]:
        """Return the pairs on which a prompt that was turned down has counted as an outcome."""
        query = (
            f"SELECT DISTINCT pair FROM calls WHERE model = ? AND {_IN_USE} AND"
            " (stop_reason = 'rejected' OR (stop_reason = 'refusal' AND input_tokens = 0))"
        )
        return {pair for (pair,) in self._db.execute(query, (model,))}

    def findings(self, subject: str) -> Findings:
        return Findings(self._database, subject)

    def drop(self, row: int) -> None:
        """Forget an attempt that was surely not billed."""
        with self._database.transaction() as db:
            db.execute("DELETE FROM calls WHERE id = ?", (row,))

    def mark_abandoned(self, row: int, after_seconds: float) -> None:
        with self._database.transaction() as db:
            db.execute("UPDATE calls SET abandoned_after = ? WHERE id = ?", (after_seconds, row))

    def mark_void(self, rows: Iterable[int]) -> None:
        """Take calls out of their condition's cost, and out of replays. The ledger keeps them."""
        for row in rows:
            with self._database.transaction() as db:
                db.execute("UPDATE calls SET void = 1 WHERE id = ?", (row,))

    def reprice(
        self, model: str, cost: Callable[[Usage, float], float], most: Callable[..., float]
    ) -> None:
        """Work out the costs and reservations of a model's calls again."""
        self._db.create_function("cost", 6, lambda when, *tokens: cost(Usage(*tokens), when))
        self._db.create_function("most", 3, most)
        with self._database.transaction() as db:
            db.execute(
                "UPDATE calls SET bound_usd = most(bound_input, bound_output, started), cost_usd ="
                " CASE WHEN stop_reason IS NOT NULL THEN cost(started, input_tokens, output_tokens,"
                " cached_tokens, cache_write_tokens, reasoning_tokens) END WHERE model = ?",
                (model,),
            )

    def held(self) -> tuple[int, float]:
        """Return the tokens and dollars that count against the caps."""
        tokens, usd = self._db.execute(
            "SELECT total(iif(estimated = 0, input_tokens + output_tokens, bound_input +"
            " bound_output)), total(iif(estimated = 0, cost_usd, bound_usd)) FROM calls"
        ).fetchone()
        return int(tokens), usd

    def answered(self, model: str) -> int:
        query = "SELECT count(*) FROM calls WHERE model = ? AND stop_reason IS NOT NULL"
        return int(self._db.execute(query, (model,)).fetchone()[0])

    def overruns(self, model: str) -> Iterator[tuple[Usage, Usage]]:
        """Yield the reservation and the usage of each call that used more than it had reserved."""
        rows = self._db.execute(
            "SELECT bound_input, bound_output, bound_usd, input_tokens, output_tokens, cost_usd"
            " FROM calls WHERE model = ? AND estimated = 0 AND (input_tokens > bound_input"
            " OR output_tokens > bound_output OR cost_usd > bound_usd) ORDER BY id",
            (model,),
        )
        for bound_input, bound_output, bound_usd, input_tokens, output_tokens, cost_usd in rows:
            bound = Usage(bound_input, bound_output, cost_usd=bound_usd)
            yield bound, Usage(input_tokens, output_tokens, cost_usd=cost_usd)

    def spent(self, pair: int, arm: str, measure: str, through: int) -> float:
        """Return what an arm's own answered calls on a pair used, up to a trial."""
        query = (
            f"SELECT total({SPEND_SQL[measure]}) FROM calls"
            " WHERE pair = ? AND arm = ? AND trial <= ? AND NOT redone AND NOT void"
            f" AND phase NOT IN {LEARNING_PHASES}"
        )
        return float(self._db.execute(query, (pair, arm, through)).fetchone()[0])


def _stop_reason(reply: Reply) -> str:
    return "empty" if reply.stop_reason == "end" and reply.is_blank else reply.stop_reason
