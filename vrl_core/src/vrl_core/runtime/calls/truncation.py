"""Finds out whether a server drops part of a prompt without saying so.

A low count proves nothing, so the prompt is sent twice more, behind words that no cache has seen:
once as it is, and once with a few words added to several messages. If the count does not rise by
all of those words, the server did not read them all.
"""

import asyncio
import math
import time
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Literal

import attrs

from vrl_core.contract.calls import Message, Reply, Request
from vrl_core.contract.errors import Halt, Outage
from vrl_core.runtime.calls.backend import Refused
from vrl_core.runtime.calls.forms import Form, prompt_chars
from vrl_core.runtime.calls.prompt_counts import Counted, PromptCounts
from vrl_core.runtime.calls.questions import QUESTION, ControlQuestions, nonce
from vrl_core.runtime.store.calls import Call
from vrl_core.runtime.store.findings import Findings

Result = Literal["whole", "cut", "refused", "uncounted"]
""""whole": the server read it all. "cut": it silently dropped some. "refused": it sent an error.
"uncounted": its token counts cannot tell."""

MARK = " and so on" * 8
SHORTEST_PROMPT = 400
TRIES = 3
GROWTH = 1.5
"""A prompt is first tried this much longer, so that a growing history needs few tests."""
CURE = (
    "Give the server a larger context, as with OLLAMA_CONTEXT_LENGTH for Ollama or --ctx-size for "
    "llama.cpp, or start a new run with a lower history_chars."
)


class TruncationCheck:
    def __init__(self, questions: ControlQuestions, findings: Findings) -> None:
        self._questions, self._findings = questions, findings
        self._counts = PromptCounts()
        self._testing = asyncio.Lock()
        self._mark_tokens = 0
        """`MARK` makes this many tokens on this server. It is 0 until that has been measured."""
        self._whole_up_to: float = SHORTEST_PROMPT
        """Prompts of up to this many characters are known to be read whole."""
        self._too_long = self._under_test = math.inf
        self._is_known_to_cut = bool(findings.get("cuts_prompts"))
        """If so, every long prompt is tested, whatever its count, also in later sessions."""
        self._confirmed: Halt | None = None

    def clears(self, call: Call, reply: Reply) -> bool:
        """Return True and record a reply's count, or False if its prompt needs a `check` first."""
        if reply.usage is None:
            return True
        counted = Counted.of(call.request, reply.usage.input_tokens)
        conversation = (call.place, call.role)
        if counted.chars > self._whole_up_to:
            is_doubted = self._is_known_to_cut or counted.chars >= self._under_test
            if is_doubted or self._counts.looks_low(counted, conversation):
                return False
        self._counts.add(counted, conversation)
        return True

    def learn(self, conversation: Hashable, request: Request, reply: Reply) -> None:
        """Record the token count of a reply that is being used."""
        if reply.usage:
            self._counts.add(Counted.of(request, reply.usage.input_tokens), conversation)

    async def check(self, call: Call, form: Form) -> None:
        """Raise `Halt` if the server cuts this prompt."""
        length = prompt_chars(call.request)
        async with self._testing:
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
            if result == "cut":
                self._note_cut()
        if await self._confirms_cut(call, call.request.messages, form):
            self._note_cut()
            self._confirmed = Halt(
                f"its server drops part of a prompt of {length:,} characters without saying so, "
                f"as control questions confirmed. No cut prompt's reply was used.\n{CURE}"
            )
            raise self._confirmed
        self._whole_up_to = length

    def _note_cut(self) -> None:
        self._is_known_to_cut = True
        self._findings.put("cuts_prompts", True)

    async def _confirms_cut(self, call: Call, messages: Sequence[Message], form: Form) -> bool:
        """Tell whether two tests, each with words of its own, both show a cut."""
        for _ in range(2):
            if await self.test(call, messages, form) != "cut":
                return False
        return True

    async def test(self, call: Call, messages: Sequence[Message], form: Form) -> Result:
        """Send a prompt with and without marks, and tell from the counts how much was read."""
        if not self._mark_tokens:
            tiny = [Message("user", QUESTION)]
            rise = await self._rise(call, tiny, _marked(tiny, {0}), form)
            words = len(MARK.split())
            if rise is None:
                raise Outage("a control question for a cut prompt was turned down")
            if not words / 2 <= rise <= 5 * words:
                return "uncounted"
            self._mark_tokens = rise
        places = _places_to_mark(messages)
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
        """Return the prompt's tokens, or None if the server turns down this prompt alone."""
        # Signed thinking is bound to the prompt that it came with.
        first, *rest = (attrs.evolve(message, continuation=None) for message in messages)
        for _ in range(TRIES):
            unseen = attrs.evolve(first, content=f"{nonce()}\n{first.content}")
            try:
                attempt = await self._questions.send(call, [unseen, *rest], form)
            except Refused:  # A proxy may refuse our longer prompt, and pass the study's own.
                await self._require_working_server(call, form)
                return None
            if attempt.reply.usage and attempt.reply.usage.input_tokens:
                return attempt.reply.usage.input_tokens
            if not attempt.failed:
                raise Outage("a control question for a cut prompt came back with no token count")
            await self._require_working_server(call, form)
            if attempt.reply.stop_reason in ("overflow", "refusal"):
                break
        return None

    async def _require_working_server(self, call: Call, form: Form) -> None:
        control = await self._questions.ask(call, form, time.monotonic())
        if control.failed:
            raise Outage(control.said)


def _places_to_mark(messages: Sequence[Message]) -> set[int]:
    """Return the indexes of the first messages, the middle one and the last, which servers drop.

    Many chat templates leave out the text of a turn with tool calls, and that is no cut.
    """
    shown = [place for place, message in enumerate(messages) if not message.tool_calls] or [0]
    return {*shown[:3], shown[len(shown) // 2], shown[-1]}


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
