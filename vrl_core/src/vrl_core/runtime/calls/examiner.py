"""Decides whose fault a failure is, and whether a reply may be scored.

A failure is the prompt's, and so an outcome, if the prompt fails again and again while control
questions work in between. If a control question fails too, it is the server's, and scores nothing.
"""

import asyncio
import functools
import time

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.contract.errors import Halt, Outage
from vrl_core.runtime.calls.cuts import Cuts
from vrl_core.runtime.calls.forms import Form, Forms, has_system_role, prompt_chars
from vrl_core.runtime.calls.habits import Habits, is_thinking_alone
from vrl_core.runtime.calls.questions import Questions, same_shape
from vrl_core.runtime.calls.sender import Attempt, Sender
from vrl_core.runtime.calls.served import ServedCheck
from vrl_core.runtime.calls.track_record import TrackRecord
from vrl_core.runtime.store.calls import Call
from vrl_core.runtime.store.findings import Findings

ROUNDS_BEFORE_HALT = 5
"""For this many rounds, a server that used to answer may turn every request down."""
EVERY_PROMPT = "A trivial control question failed too, so no trial was scored on this."


@attrs.define
class Suspicion:
    """The evidence against one call's prompt, which lasts through the waits of an outage."""

    form: Form | None = None
    failures: int = 0
    rounds: int = 0
    """Its failures that a working control question followed."""
    is_unexplained: bool = False
    """Some failure was one that the server did not put down to the prompt."""
    tried_plainer_forms: bool = False


class Examiner:
    def __init__(
        self, sender: Sender, served: ServedCheck, findings: Findings, *, answered_before: bool
    ) -> None:
        self.sender, self.served = sender, served
        self._model = sender.backend.model
        self._record = TrackRecord()
        self.questions = Questions(sender, self._record)
        self.cuts = Cuts(self.questions)
        self.forms, self._habits = Forms(findings), Habits(findings)
        self._adapting = asyncio.Lock()
        self._has_answered = answered_before
        """The server has answered some prompt of this run."""
        self._takes_system_role = False

    async def settle(self, call: Call, suspicion: Suspicion) -> Attempt:
        """Return the attempt that counts. Raise `Outage` or `Halt` if the server is at fault."""
        while True:
            form = self.forms.of(call.request)
            if form != suspicion.form:
                suspicion.form, suspicion.failures, suspicion.rounds = form, 0, 0
                suspicion.is_unexplained = suspicion.tried_plainer_forms = False
            stands = functools.partial(self._stands, call)
            attempt = await self.sender.send(_in_form(call, form), stands)
            if attempt.fault and call.request.embed:  # No outcome can stand in for a vector.
                raise attempt.fault
            if attempt.failed and self._may_be_our_form(attempt, suspicion):
                adapted = await self._adapt(call, form, attempt, suspicion)
                if adapted is None:
                    continue
                attempt = adapted
            if not attempt.failed:
                self._record.answered(after_fluke=suspicion.is_unexplained)
                self._has_answered = True
                self._takes_system_role |= has_system_role(attempt.booking.call.request)
                return attempt if attempt.stored == "used" else await self._examine(call, attempt)
            if await self._is_to_blame(call, form, attempt, suspicion):
                self.served.check(attempt.reply.served.model)
                return self.sender.accept(attempt, attempt.reply)

    def _stands(self, call: Call, reply: Reply) -> bool:
        """Tell whether a reply can be committed as it is, which nearly all of them can."""
        if not self.served.allows(reply.served.model):
            return False
        if call.request.embed or not self._model.needs_controls:
            return True
        self._habits.learn(reply)
        if self._habits.is_in_doubt(reply) or self._habits.read(reply) is not reply:
            return False
        if self._model.may_cut_prompts:
            if self.cuts.is_suspect(call, reply):
                return False
            self.cuts.learn(call, reply)
        return True

    async def _examine(self, call: Call, attempt: Attempt) -> Attempt:
        reply, form = attempt.reply, self.forms.of(call.request)
        self.served.check(reply.served.model)
        if call.request.embed:
            return self.sender.accept(attempt, reply)
        self._habits.learn(reply)
        if self._model.may_cut_prompts and self.cuts.is_suspect(call, reply):
            await self.cuts.check(call, form)
        self.cuts.learn(call, reply)
        if self._habits.is_in_doubt(reply):
            control = await self.questions.persist(lambda: self._ask_of_habits(call))
            if is_thinking_alone(self._habits.read(control)):
                raise Outage(f"its replies hold thinking, but no answer.\n{EVERY_PROMPT}")
        return self.sender.accept(attempt, self._habits.read(reply))

    async def _ask_of_habits(self, call: Call) -> Reply:
        form = self.forms.of(call.request)
        control = await self.questions.ask(call, form, time.monotonic(), own_system=False)
        if control.failed:
            raise self._servers_fault(control)
        self._habits.learn_from_control(control.reply)
        return control.reply

    async def _is_to_blame(
        self, call: Call, form: Form, attempt: Attempt, suspicion: Suspicion
    ) -> bool:
        """Weigh one more failure. False means that the prompt has to be sent again."""
        if attempt.fault and attempt.fault.outcome is None:
            raise attempt.fault
        streak = self._record.failed()
        suspicion.failures += 1
        suspicion.is_unexplained |= attempt.fault is not None
        if isinstance(attempt.fault, Outage):
            await self.sender.control.wait(self.sender.retries.backoff(1), self.sender.trouble)
            if suspicion.failures == 1:  # Most of these pass, and that takes no control question.
                return False
        # Until some prompt is answered there is no guidance, so a system prompt is part of the
        # set-up. If that is what fails, no method is to blame.
        own_system = not self._has_answered
        control = await self.questions.ask(call, form, attempt.ended_at, own_system=own_system)
        if control.failed:
            suspicion.rounds = max(0, suspicion.rounds - 1)
            raise self._servers_fault(control)
        suspicion.rounds += 1
        if attempt.fault:
            return suspicion.rounds >= self._record.rounds_to_blame()
        return suspicion.rounds >= self._record.rounds_to_believe(streak)

    def _servers_fault(self, control: Attempt) -> Outage | Halt:
        """Return the fault that a failed control question shows."""
        fault, reply = control.fault, control.reply
        said = str(fault or reply.detail or _describe(reply))
        message = f"{said}\n{EVERY_PROMPT}"
        lasts = isinstance(fault, Halt) or (
            not fault and reply.stop_reason in ("overflow", "length")
        )
        patience = ROUNDS_BEFORE_HALT if self._has_answered else 2
        if lasts and self.sender.throttle.failed_rounds >= patience:
            advises = fault.advises if isinstance(fault, Halt) else ("max_tokens",)
            return Halt(message, advises=advises)
        return Outage(message)

    def _may_be_our_form(self, attempt: Attempt, suspicion: Suspicion) -> bool:
        if suspicion.tried_plainer_forms:
            return False
        if isinstance(attempt.fault, Outage):
            # llama.cpp reports a chat template's refusal of the system role as an error of its own.
            return not self._has_answered and suspicion.failures == 2
        return attempt.is_free and attempt.reply.stop_reason != "refusal"

    async def _adapt(
        self, call: Call, form: Form, failure: Attempt, suspicion: Suspicion
    ) -> Attempt | None:
        """Try the request with less of our own in it, and return the attempt to go on with.

        None means that another call has changed the form in the meantime.
        """
        async with self._adapting:
            if self.forms.of(call.request) != form:
                return None
            may_fold = not self._takes_system_role and failure.reply.stop_reason != "overflow"
            plainer = list(form.plainer(self._model, call.request, may_fold=may_fold))
            if isinstance(failure.fault, Outage):  # These may be billed, so try the fold alone.
                plainer = [other for other in plainer if other.ceiling == form.ceiling]
            if plainer and isinstance(failure.fault, Halt):
                again = await self.sender.send(_in_form(call, form))
                if not again.failed:
                    suspicion.is_unexplained = True
                    return again
            for other in plainer:
                attempt = await self.sender.send(_in_form(call, other))
                if not attempt.failed:
                    return await self._adopt(call, form, other, attempt, suspicion)
            suspicion.tried_plainer_forms = True
            return failure

    async def _adopt(
        self, call: Call, form: Form, other: Form, answered: Attempt, suspicion: Suspicion
    ) -> Attempt:
        """Keep the form that worked, if the first one still fails. It may have been a fluke."""
        for _ in range(self._record.rounds_to_adapt()):
            again = await self.sender.send(_in_form(call, form))
            if not again.failed:
                suspicion.is_unexplained = True
                return again
        from_chars = 0
        if other.ceiling != form.ceiling:
            # Some servers bound the output limit alone, and some its sum with the prompt.
            usual_room = attrs.evolve(other, ceiling=form.ceiling)
            trivial = same_shape(call.request.messages)
            if not (await self.questions.send(call, trivial, usual_room)).failed:
                from_chars = prompt_chars(call.request) * 9 // 10
        self.forms.adopt(other, from_chars)
        return answered


def _in_form(call: Call, form: Form) -> Call:
    request = form.applied(call.request)
    return call if request is call.request else attrs.evolve(call, request=request)


def _describe(reply: Reply) -> str:
    if reply.stop_reason == "end":
        return "its replies are empty."
    return f"its replies hold nothing, and end with {reply.stop_reason!r}."
