"""The calls of one phase of one trial. A stored reply serves only the call that produced it.

A resume runs the plugin again on the stored replies, and it has to do the same as before. So
replies reach it in the order in which they first did, and one that it gave up on is withheld again.
"""

import asyncio
import contextlib
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator

import attrs

from vrl_core.contract.calls import Reply, Request
from vrl_core.contract.codec import digest, encode
from vrl_core.contract.errors import ConfigError, Outage
from vrl_core.protocol.endpoints import is_endpoint_role
from vrl_core.protocol.faults import Diverged, PluginFault, TrialOver
from vrl_core.protocol.model import Channel, for_plugins
from vrl_core.protocol.shielded_tasks import ShieldedTasks
from vrl_core.runtime.calls.caller import Answer, Caller
from vrl_core.runtime.calls.reply_order import ReplyOrder
from vrl_core.runtime.calls.similar_requests import SimilarRequests
from vrl_core.runtime.store.calls import Call, Conversation, StoredReply
from vrl_core.runtime.store.records import Place

NO_EMBEDDER = (
    "it asks for embeddings, and there is no embedder. Install the model `local`, or name one: "
    '[learning] embedder = { plugin = "openai", model = "text-embedding-3-small" }.'
)


@attrs.frozen
class Origin:
    """What a journal's calls have in common."""

    place: Place
    environment: str
    case: str
    condition: str
    seed: str
    """It is made of the study's seed, the pair and the setting."""
    rank: int
    """This is the pair's place in the order of work."""
    guidance_chars: int
    """For an Actor's calls, this is the length of its guidance."""


class Journal:
    """Answers a plugin's calls at one place: from the store if it can, and else by the model."""

    def __init__(
        self, caller: Caller, origin: Origin, *, finished: bool, embedder: Caller | None = None
    ) -> None:
        """If the trial is `finished`, every call has to be in the store, and none is sent."""
        self.calls = 0
        self.sent = 0
        """This many of the calls were not in the store, and were sent."""
        self._caller, self._origin, self._finished = caller, origin, finished
        self._embedder = embedder
        self._table = caller.ledger.table
        self._stored: dict[tuple[str, bytes], deque[StoredReply]] = defaultdict(deque)
        replies = list(self._table.replies(origin.place))
        for stored in replies:
            self._stored[stored.role, stored.request_digest].append(stored)
        self._similar = SimilarRequests(self._table, ())
        self._conversations: dict[str, Conversation] = {}
        self._under_way = ShieldedTasks()
        self._closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._reply_order = ReplyOrder(replies, self._closed)
        self._unclaimed: dict[asyncio.Task[Answer], float] = {}
        """These calls were sent, at these times, and the plugin has not got their replies yet."""

    def allow_changing_prompts(self) -> None:
        """Serve a finished trial's endpoint calls by their likeness, where no request is equal.

        Libraries put dates and random ids in their prompts. Call this only if the plugin's code is
        unchanged, and check that it gives the guidance that was recorded.
        """
        if self._finished:
            replies = [reply for same in self._stored.values() for reply in same]
            through_endpoint = [reply for reply in replies if is_endpoint_role(reply.role)]
            self._similar = SimilarRequests(self._table, through_endpoint)

    def allow_new_calls(self) -> None:
        """Send what the store cannot serve, though the work has been finished once."""
        self._finished = False

    def unused_rows(self) -> list[int]:
        """Return the rows of the stored replies that no call has asked for."""
        return [reply.row for same in self._stored.values() for reply in same]

    def unused_endpoint_rows(self) -> list[int]:
        """Return those of `unused_rows` whose calls came through the endpoint."""
        unused = (reply for same in self._stored.values() for reply in same)
        return [reply.row for reply in unused if is_endpoint_role(reply.role)]

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Channel]:
        """Open the plugin's channel to the model. On leaving, wait for every call that it began."""
        model = self._caller.backend.model
        history_chars = self._caller.backend.history_chars
        async with self._under_way:
            try:
                yield Channel(
                    self._reply,
                    model.picks_choices,
                    model.calls_tools,
                    history_chars,
                    model.sees_images,
                )
            finally:
                self._closed.set_result(None)
                for sent in list(self._unclaimed):
                    self._abandon(sent)

    async def _reply(self, request: Request, role: str) -> Reply:
        if self._closed.done():
            raise TrialOver
        position, encoded = self.calls, encode(request)
        self.calls += 1
        if stored := self._take_stored(role, position, encoded):
            await self._reply_order.wait_for_turn(stored)
            reply = stored.reply
            if not self._finished:
                self._note_replayed(role, request, reply)
        elif self._finished:
            trial = self._origin.place.trial
            raise Diverged(f"trial {trial} has a {role} request that was not recorded")
        else:
            reply = await self._claim(self._send(request, encoded, role, position))
        if self._closed.done():
            raise TrialOver
        return for_plugins(reply)

    def _note_replayed(self, role: str, request: Request, reply: Reply) -> None:
        """Learn from a stored reply what the session that got it had learnt."""
        origin, place = self._origin, self._origin.place
        self._caller.note_replayed(place, role, request, reply)
        if reply.stop_reason in ("end", "length") and not reply.is_blank and not request.embed:
            first_answer = self._caller.first_answer
            first_answer.answered(origin.environment, place.arm, place.phase, origin.guidance_chars)

    def _take_stored(self, role: str, position: int, encoded: bytes) -> StoredReply | None:
        """Return an unused stored reply to this request, if there is one, and mark it as used."""
        if not self._stored:
            return None
        equal = self._stored.get((role, digest(encoded)))
        stored = equal.popleft() if equal else self._similar.closest(role, position, encoded)
        if stored:
            self._similar.note_served(stored)
        return stored

    async def _claim(self, sent: asyncio.Task[Answer]) -> Reply:
        """Wait for a call's reply. If the plugin stops waiting, the call still goes on."""
        try:
            answer = await asyncio.shield(sent)
        except asyncio.CancelledError:
            self._abandon(sent)
            raise
        self._unclaimed.pop(sent, None)
        return answer.reply

    def _send(
        self, request: Request, encoded: bytes, role: str, position: int
    ) -> asyncio.Task[Answer]:
        caller = self._embedder if request.embed else self._caller
        if caller is None:
            raise ConfigError(NO_EMBEDDER)
        self.sent += 1
        origin, place = self._origin, self._origin.place
        name = f"{origin.seed}/{place.arm}/{place.trial}/{place.phase}/{position}"
        seeded = attrs.evolve(request, seed=int.from_bytes(digest(name)[:7]))
        if role not in self._conversations:
            kind = f"{origin.environment}/{role}" if role in ("actor", "writer") else ""
            self._conversations[role] = Conversation(kind)
        call = Call(
            place,
            role,
            position,
            seeded,
            encoded,
            self._conversations[role],
            origin.rank,
            origin.environment,
            origin.case,
            origin.condition,
            origin.guidance_chars,
        )
        sent = self._under_way.begin(caller.call(call))
        self._unclaimed[sent] = time.monotonic()
        return sent

    def _abandon(self, sent: asyncio.Task[Answer]) -> None:
        if (began := self._unclaimed.pop(sent, None)) is not None:
            self._under_way.begin(self._write_off(sent, time.monotonic() - began))

    async def _write_off(self, sent: asyncio.Task[Answer], waited: float) -> None:
        """Record that the plugin gave up on a call, unless that was our fault or the server's.

        If the model itself would have been in time, then a queue or an outage made the plugin give
        up. That is no outcome, so the work starts again, and finds this reply in the store.
        """
        answer = await sent
        if answer.seconds < waited:
            raise PluginFault(Outage("it gave up on a call that a queue or an outage had held up"))
        self._table.mark_abandoned(answer.row, waited)
