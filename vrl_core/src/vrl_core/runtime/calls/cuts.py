"""Finds out whether a server drops part of a prompt without saying so.

A low count proves nothing, so the prompt is sent twice more, behind words that no cache has seen:
once as it is, and once with a few words added to several messages. If the count does not rise by
all of those words, the server did not read them all.
"""

import asyncio
import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import attrs

from vrl_core.contract.calls import Message, Reply
from vrl_core.contract.errors import Halt, Outage
from vrl_core.runtime.calls.counts import Counted, Counts
from vrl_core.runtime.calls.forms import Form, prompt_chars
from vrl_core.runtime.calls.questions import QUESTION, Questions, nonce
from vrl_core.runtime.store.calls import Call

Result = Literal["whole", "cut", "refused", "uncounted"]
"""Read whole; cut in silence; refused aloud; or the server's counts cannot tell."""

MARK = " and so on" * 8
SHORTEST_PROMPT = 400
GROWTH = 1.5
"""A prompt is first tried this much longer, so that a growing history needs few tests."""
CURE = (
    "Give the server a larger context, as with OLLAMA_CONTEXT_LENGTH for Ollama or --ctx-size for "
    "llama.cpp, or start a new run with a lower history_chars."
)


class Cuts:
    def __init__(self, questions: Questions) -> None:
        self._questions = questions
        self._counts = Counts()
        self._turn = asyncio.Lock()
        self._mark_tokens = 0
        self._whole_up_to: float = SHORTEST_PROMPT
        self._too_long = self._under_test = math.inf
        self._is_known_to_cut = False
        self._confirmed: Halt | None = None

    def is_suspect(self, call: Call, reply: Reply) -> bool:
        """Tell whether `check` has to clear the prompt before this reply may be used."""
        length = prompt_chars(call.request)
        if reply.usage is None or length <= self._whole_up_to:
            return False
        if self._is_known_to_cut or length >= self._under_test:
            return True
        counted = Counted.of(call.request, reply.usage.input_tokens)
        return self._counts.looks_low(counted, (call.place, call.role))

    def learn(self, call: Call, reply: Reply) -> None:
        """Take in the count of a reply that is being used."""
        if reply.usage:
            counted = Counted.of(call.request, reply.usage.input_tokens)
            self._counts.add(counted, (call.place, call.role))

    async def check(self, call: Call, form: Form) -> None:
        """Raise `Halt` if the server cuts this prompt."""
        length = prompt_chars(call.request)
        async with self._turn:
            if length <= self._whole_up_to:
                return
            if self._confirmed:
                raise self._confirmed
            self._under_test = length
            try:
                await self._check(call, form, length)
            finally:
                self._under_test = math.inf

    async def _check(self, call: Call, form: Form, length: int) -> None:
        longer = int(min(GROWTH * length, (length + self._too_long) / 2))
        if longer > length:
            result = await self.test(call, lengthened(call.request.messages, longer), form)
            if result in ("whole", "uncounted"):
                # Other text of this length may make more tokens, so some of it is not vouched for.
                self._whole_up_to = (length + longer) / 2 if result == "whole" else math.inf
                return
            self._too_long = longer
            self._is_known_to_cut |= result == "cut"
        if await self.confirms_cut(call, call.request.messages, form):
            self._is_known_to_cut = True
            self._confirmed = Halt(
                f"its server drops part of a prompt of {length:,} characters without saying so, "
                f"as control questions confirmed. No cut prompt's reply was used.\n{CURE}"
            )
            raise self._confirmed
        self._whole_up_to = length

    async def confirms_cut(self, call: Call, messages: Sequence[Message], form: Form) -> bool:
        """Tell whether two tests, each with words of its own, both show a cut."""
        for _ in range(2):
            if await self.test(call, messages, form) != "cut":
                return False
        return True

    async def test(self, call: Call, messages: Sequence[Message], form: Form) -> Result:
        if not self._mark_tokens:
            tiny = [Message("user", QUESTION)]
            rise = await self._rise(call, tiny, _marked(tiny, {0}), form)
            words = len(MARK.split())
            if rise is None:
                raise Outage("a control question for a cut prompt was turned down")
            if not words / 2 <= rise <= 5 * words:
                return "uncounted"
            self._mark_tokens = rise
        # Servers drop the oldest messages, the middle or the end.
        count = len(messages)
        places = {*range(min(3, count)), count // 2, count - 1}
        rise = await self._rise(call, messages, _marked(messages, places), form)
        if rise is None:
            return "refused"
        return "cut" if rise < (len(places) - 0.5) * self._mark_tokens else "whole"

    async def _rise(
        self, call: Call, plain: Sequence[Message], marked: Sequence[Message], form: Form
    ) -> int | None:
        """Return how many more tokens the marked prompt has, or None if either is turned down."""
        counts = []
        for messages in (plain, marked):
            count = await self._questions.persist(partial(self._count, call, messages, form))
            if count is None:
                return None
            counts.append(count)
        return counts[1] - counts[0]

    async def _count(self, call: Call, messages: Sequence[Message], form: Form) -> int | None:
        # Signed thinking is bound to the prompt that it came with.
        first, *rest = (attrs.evolve(message, continuation=None) for message in messages)
        unseen = attrs.evolve(first, content=f"{nonce()}\n{first.content}")
        attempt = await self._questions.send(call, [unseen, *rest], form)
        if attempt.failed and attempt.is_free:
            return None
        if attempt.reply.usage is None:
            raise Outage("a control question for a cut prompt came back with no token count")
        return attempt.reply.usage.input_tokens


def _marked(messages: Sequence[Message], places: set[int]) -> list[Message]:
    return [
        attrs.evolve(message, content=message.content + MARK) if place in places else message
        for place, message in enumerate(messages)
    ]


def lengthened(messages: Sequence[Message], chars: int) -> list[Message]:
    """Return the prompt at a length of `chars`, with its own text repeated in its last message."""
    text = "\n".join(message.content for message in messages)
    missing = max(0, chars - len(text))
    padding = (text * (missing // len(text) + 1))[:missing]
    last = attrs.evolve(messages[-1], content=f"{padding}\n{messages[-1].content}")
    return [*messages[:-1], last]
