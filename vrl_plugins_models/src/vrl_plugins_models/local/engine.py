"""Continuous batching: each step advances every call under way by one pass of the network."""

import heapq
import itertools
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any

import attrs
import torch
from torch import Tensor

from vrl_core import Halt, Reply, Request, StopReason, Usage, split_thinking
from vrl_plugins_models.local.chat import Chat
from vrl_plugins_models.local.network import Extend, Feed, Network, TextState, Tokens
from vrl_plugins_models.local.sampling import MOST_WIDTH, Sampler
from vrl_plugins_models.local.worker import settle

MOST_UNANSWERED = 4096
OVERFLOW = Reply("", Usage(0, 0), "overflow")


@attrs.frozen
class Progress:
    """What outlasts one attempt at a call. A retry keeps its place in the queue, and its text."""

    reply: Future[Reply]
    ticket: int
    """Its place in the queue. The lowest is served first."""
    written: list[int] = attrs.field(factory=list)


@attrs.define(eq=False)
class Call:
    request: Request
    progress: Progress
    reading: bool = True
    """Whether its prompt is still being read."""
    state: TextState = attrs.field(init=False)
    feed: Feed = attrs.field(init=False)
    """What it wants from the network's next pass."""
    answer: Generator[Feed, Tensor, Reply] = attrs.field(init=False)
    """A generator that yields each `feed`, is sent its logits, and returns the reply."""

    def __lt__(self, other: "Call") -> bool:
        return self.progress.ticket < other.progress.ticket


@attrs.define
class Engine:
    network: Network[Any]
    chat: Chat
    sampler: Sampler
    context: int
    batch: int
    chunk: int
    """Tokens of a prompt to read in one pass. A cancelled call is dropped between passes."""
    _waiting: list[Call] = attrs.field(factory=list, init=False)
    _running: list[Call] = attrs.field(factory=list, init=False)
    _unanswered: dict[Request, Progress] = attrs.field(factory=dict, init=False)
    _tickets: "itertools.count[int]" = attrs.field(factory=itertools.count, init=False)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, request: Request, reply: Future[Reply]) -> None:
        progress = Progress(reply, next(self._tickets))
        if (earlier := self._unanswered.get(request)) and earlier.reply.cancelled():
            progress = attrs.evolve(earlier, reply=reply)
        self._unanswered[request] = progress
        if len(self._unanswered) > MOST_UNANSWERED:
            del self._unanswered[next(iter(self._unanswered))]
        heapq.heappush(self._waiting, Call(request, progress))

    def fail(self, error: Exception) -> None:
        for call in (*self._running, *self._waiting):
            settle(call.progress.reply, error)
        self._running, self._waiting = [], []

    @torch.inference_mode()
    def step(self) -> None:
        self._drop_cancelled()
        try:
            if self._waiting and self._has_room():
                call = heapq.heappop(self._waiting)
                self._running.append(call)
                call.answer = self._answer(call)
                self._advance(call, None)
            if calls := self._running.copy():
                answers = self.network.run([(call.state, call.feed) for call in calls])
                for call, logits in zip(calls, answers, strict=True):
                    if logits.isnan().any():
                        raise FloatingPointError("its output is not a number")
                    self._advance(call, logits.float().cpu())
        except Exception as error:
            cure = "If memory ran out, lower `batch`, `memory_gb` or `context`; else check `dtype`."
            self.fail(Halt(f"the local model failed: {error!r}. {cure}"))

    def _drop_cancelled(self) -> None:
        for call in [call for call in self._running if call.progress.reply.cancelled()]:
            self._running.remove(call)
            call.answer.close()
        while self._waiting and self._waiting[0].progress.reply.cancelled():
            heapq.heappop(self._waiting)

    def _has_room(self) -> bool:
        """Return whether another call may start.

        Prompts are read one at a time, so that each can reuse the prefixes of all before it.
        """
        return (
            len(self._running) < self.batch
            and not any(call.reading for call in self._running)
            and self.network.has_room([call.state for call in self._running])
        )

    def _advance(self, call: Call, logits: Tensor | None) -> None:
        try:
            call.feed = next(call.answer) if logits is None else call.answer.send(logits)
        except StopIteration as finished:
            self._running.remove(call)
            self._unanswered.pop(call.request, None)
            settle(call.progress.reply, finished.value)

    def _answer(self, call: Call) -> Generator[Feed, Tensor, Reply]:
        request, written = call.request, call.progress.written
        characters = sum(len(message.content) for message in request.messages)
        if characters > self.context * self.chat.longest_token:
            return OVERFLOW
        prompt = self.chat.prompt(request.messages)
        texts = list(dict.fromkeys(request.choices or ()))
        choices = [self.chat.choice(text) for text in texts]
        longest = max(map(len, choices), default=1)
        if len(prompt) + longest > self.context:
            return OVERFLOW
        limit = min(request.max_tokens, self.context - len(prompt))
        room = MOST_WIDTH + longest if choices else limit
        call.state = self.network.open(prompt + tuple(written), room - len(written))
        cached = min(len(call.state.tokens), len(prompt))
        logits = yield from self._read(call.state, prompt + tuple(written))
        call.reading = False
        if choices:
            index = yield from self.sampler.choose(logits, choices, request.seed)
            return Reply(texts[index], Usage(len(prompt), len(choices[index]), cached))
        yield from self.sampler.write(logits, written, limit, request.seed)
        text, reasoning = split_thinking(self.chat.text(written))
        reason: StopReason = "end" if written[-1] in self.chat.stops else "length"
        return Reply(text, Usage(len(prompt), len(written), cached), reason, reasoning)

    def _read(self, state: TextState, tokens: Tokens) -> Generator[Feed, Tensor, Tensor]:
        for start in range(len(state.tokens), len(tokens), self.chunk):
            logits = yield Extend(tokens[start : start + self.chunk])
        return logits
