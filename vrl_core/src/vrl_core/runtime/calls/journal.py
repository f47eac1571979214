"""The calls of one phase of one trial. A stored reply serves only the call that produced it."""

import hashlib
from collections import defaultdict, deque

import attrs

from vrl_core.contract.calls import Reply, Request, Usage
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.metered import Metered
from vrl_core.runtime.calls.endpoint import Endpoint
from vrl_core.runtime.store.writer import Place, digest


class Diverged(Interrupted):
    """A plugin does not do what the run recorded of it."""


class Journal:
    def __init__(
        self, endpoint: Endpoint, place: Place, seed: str, rank: int, *, finished: bool
    ) -> None:
        """`finished`: the trial is in the store, so every call has to be there too."""
        self.calls = 0
        self._endpoint, self._place, self._finished = endpoint, place, finished
        self._seed, self._rank = f"{seed}/{place.arm}/{place.trial}/{place.phase}", rank
        # Equal requests queue in their recorded order, and each reply is handed out once. Unlike
        # a lookup by position alone, this also holds for a plugin whose calls overlap.
        self._stored: dict[tuple[str, bytes], deque[Reply]] = defaultdict(deque)
        for role, request, reply in endpoint.traffic.store.journal(place):
            self._stored[role, request].append(reply)

    def model(self, role: str) -> Metered:
        endpoint = self._endpoint
        return Metered(self._send, role, endpoint.model.picks_choices, endpoint.history_chars)

    async def _send(self, request: Request, role: str) -> Reply:
        position, key = self.calls, request_digest(request)
        self.calls += 1
        if stored := self._stored.get((role, key)):
            return for_plugins(stored.popleft())
        if self._finished:
            raise Diverged(f"trial {self._place.trial} has a {role} request that was not recorded")

        def open_call(bound: Usage, started: float) -> int:
            call = {"role": role, "position": position, "model": self._endpoint.label}
            store = self._endpoint.traffic.store
            return store.open_call(self._place, request, bound, digest=key, started=started, **call)

        seed = int.from_bytes(digest(f"{self._seed}/{position}")[:7])
        seeded = Request(request.messages, request.max_tokens, request.choices, seed)
        return for_plugins(await self._endpoint.call(seeded, self._rank, open_call))


def for_plugins(reply: Reply) -> Reply:
    """Without its thinking, and without text that is a refusal or answers half a prompt."""
    text = reply.text if reply.stop_reason in ("end", "length") else ""
    usage = reply.usage
    if usage and usage.cost_usd is not None:  # prices can change between a call and its replay
        usage = attrs.evolve(usage, cost_usd=None)
    return Reply(text, usage, reply.stop_reason)


def request_digest(request: Request) -> bytes:
    whole = hashlib.sha256(ascii((request.max_tokens, request.choices)).encode())
    for message in request.messages:
        text, image = message.content.encode(), message.image or b""
        whole.update(f"{message.role}:{len(text)}:{len(image)}:".encode() + text + image)
    return whole.digest()[:16]
