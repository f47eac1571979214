"""Adapts requests to a server that refuses the system role, or our room for thinking.

What a server refuses is found out once, and stored in the run.
"""

from collections.abc import Iterator

import attrs

from vrl_core.contract.calls import Message, Reply, Request
from vrl_core.contract.errors import Halt
from vrl_core.contract.specs import Model
from vrl_core.protocol.threads import call
from vrl_core.runtime.store.findings import Findings

LEAST_CEILING = 1024


@attrs.frozen
class Form:
    """How a request is changed before it is sent. The journal keeps it as the plugin made it."""

    ceiling: int | None = None
    """If set, room for thinking is added only up to this many output tokens in all."""
    folds_system: bool = False
    """The system prompt is moved into the first user message."""

    def applied(self, request: Request) -> Request:
        if self.ceiling is not None:
            request = attrs.evolve(request, output_ceiling=self.ceiling)
        if self.folds_system:
            request = attrs.evolve(request, messages=_without_system_role(request.messages))
        return request

    def plainer(self, model: Model, request: Request, *, may_fold: bool) -> Iterator["Form"]:
        """Yield the forms that a server is more likely to accept, the least changed first."""
        smaller = [attrs.evolve(self, ceiling=each) for each in self._ceilings(model, request)]
        yield from smaller
        if may_fold and not self.folds_system and has_system_role(request):
            yield from (attrs.evolve(form, folds_system=True) for form in (self, *smaller))

    def _ceilings(self, model: Model, request: Request) -> list[int]:
        """Return each power of two below the present output limit, and then no room at all."""
        limit = model.output_limit(self.applied(request))
        least = model.output_limit(attrs.evolve(request, output_ceiling=0))
        if least >= limit:
            return []
        powers = [2**exponent for exponent in range((limit - 1).bit_length() - 1, 0, -1)]
        return [*(power for power in powers if power > max(least, LEAST_CEILING - 1)), 0]


class Forms:
    """The forms that one server has been found to need."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._folds_system = bool(findings.get("folds_system"))
        self._ceilings: list[list[int]] = findings.get("ceilings") or []
        """Each item is a prompt's length in characters, and the ceiling from that length on."""

    def of(self, request: Request) -> Form:
        if not self._ceilings:
            return Form(None, self._folds_system)
        length = prompt_chars(request)
        ceilings = [ceiling for least, ceiling in self._ceilings if length >= least]
        return Form(min(ceilings, default=None), self._folds_system)

    def adopt(self, form: Form, from_chars: int) -> None:
        """Use `form` from now on. Its ceiling is only for prompts of `from_chars` or more."""
        if form.folds_system and not self._folds_system:
            self._folds_system = True
            note = "its server has no system role, so the system prompt opens the first message."
            self._findings.put("folds_system", True, note)
        if form.ceiling is None:
            return
        in_force = [ceiling for least, ceiling in self._ceilings if least <= from_chars]
        if all(form.ceiling < ceiling for ceiling in in_force):
            self._ceilings.append([from_chars, form.ceiling])
            self._findings.put("ceilings", self._ceilings, self._ceiling_note())

    def _ceiling_note(self) -> str:
        parts = []
        for ceiling in sorted({ceiling for _, ceiling in self._ceilings}, reverse=True):
            least = min(least for least, each in self._ceilings if each == ceiling)
            what = f"{ceiling:,} output tokens in all" if ceiling else "no room for thinking"
            parts.append(
                f"prompts from {least:,} characters get {what}" if least else f"calls get {what}"
            )
        return f"its server refused the usual room for thinking, so {', and '.join(parts)}."


async def generate_with_less_room(model: Model, request: Request) -> Reply:
    """Call a model outside a run, and give up room for thinking while the prompt does not fit."""
    for form in (Form(), *Form().plainer(model, request, may_fold=False)):
        try:
            reply: Reply | Halt = await call(model.generate, form.applied(request))
        except Halt as halt:
            if not (halt.outcome or halt.too_large):
                raise
            reply = halt
        if isinstance(reply, Reply) and reply.stop_reason != "overflow":
            break
    if isinstance(reply, Halt):
        raise reply
    return reply


def prompt_chars(request: Request) -> int:
    return sum(len(message.content) for message in request.messages)


def has_system_role(request: Request) -> bool:
    return any(message.role == "system" for message in request.messages)


def _without_system_role(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Turn system messages into user messages, and join user messages that follow each other.

    A chat template that has no system role also refuses two user turns in a row.
    """
    folded: list[Message] = []
    for message in messages:
        turn = attrs.evolve(message, role="user") if message.role == "system" else message
        if folded and folded[-1].role == turn.role == "user" and not folded[-1].image:
            turn = attrs.evolve(turn, content=f"{folded.pop().content}\n\n{turn.content}")
        folded.append(turn)
    return tuple(folded)
