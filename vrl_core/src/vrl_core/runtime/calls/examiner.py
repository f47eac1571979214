"""Decides whose fault a failure is, and whether a reply may be scored.

A failure is the prompt's, and so an outcome, if the prompt fails again and again while control
questions work in between. If a control question fails too, it is the server's, and scores nothing.
The first question is as long as the prompt, as far as the server is known to take that length.
"""

import asyncio
import functools
import time

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.contract.errors import Halt, Outage
from vrl_core.runtime.calls.answered_lengths import AnsweredLengths
from vrl_core.runtime.calls.first_answer import FirstAnswer
from vrl_core.runtime.calls.forms import Form, Forms, has_system_role, prompt_chars
from vrl_core.runtime.calls.questions import ControlQuestions, same_shape
from vrl_core.runtime.calls.sender import Attempt, Sender
from vrl_core.runtime.calls.served import HostCheck, ServedCheck
from vrl_core.runtime.calls.thinking_format import ThinkingFormat, is_thinking_alone
from vrl_core.runtime.calls.track_record import TrackRecord
from vrl_core.runtime.calls.truncation import TruncationCheck
from vrl_core.runtime.store.calls import Call
from vrl_core.runtime.store.findings import Findings

ROUNDS_BEFORE_HALT = 5
"""For this many rounds, a server that used to answer may turn every request down."""
EVERY_PROMPT = "A control question failed too, so no trial was scored on this."
SIZE_LIMIT = (
    "A control question of the same size failed too, so a proxy or the account limits the size of "
    "requests. Raise that limit, or start a new run with a lower history_chars."
)


@attrs.define
class Suspicion:
    """The evidence against one call's prompt. It is kept while an outage is waited out."""

    form: Form | None = None
    """The evidence holds only for the request in this form."""
    failures: int = 0
    rounds: int = 0
    """This many of its failures were followed by a control question that worked."""
    is_unexplained: bool = False
    """In at least one failure, the server did not say that the prompt was the cause."""
    tried_plainer_forms: bool = False

    def start_over(self, form: Form) -> None:
        self.form = form
        self.failures = self.rounds = 0
        self.is_unexplained = self.tried_plainer_forms = False


class Examiner:
    """Sends a call to one model until it has a reply, or a failure, that may be scored."""

    def __init__(
        self,
        sender: Sender,
        served: ServedCheck,
        hosts: HostCheck,
        findings: Findings,
        first_answer: FirstAnswer,
    ) -> None:
        self.sender, self.served, self._hosts = sender, served, hosts
        self._model = sender.backend.model
        self._record = TrackRecord()
        self.questions = ControlQuestions(sender, self._record)
        self.truncation = TruncationCheck(self.questions, findings)
        self.forms, self._thinking = Forms(findings), ThinkingFormat(findings)
        self._adapting = asyncio.Lock()
        self.first_answer, self._lengths = first_answer, AnsweredLengths(findings)
        self._takes_system_role = False

    async def settle(self, call: Call, suspicion: Suspicion) -> Attempt:
        """Return the attempt that counts. Raise `Outage` or `Halt` if the server is at fault."""
        while True:
            form = self.forms.of(call.request)
            if form != suspicion.form:
                suspicion.start_over(form)
            stands = functools.partial(self._stands, call)
            attempt = await self.sender.send(_in_form(call, form), stands)
            if attempt.failed and self._may_be_our_form(attempt, suspicion):
                adapted = await self._adapt(call, form, attempt, suspicion)
                if adapted is None:
                    continue
                attempt = adapted
            if not attempt.failed:
                self._record.answered(attempt.booking.sent_at, after_fluke=suspicion.is_unexplained)
                self._note_answer(attempt.booking.call, attempt.reply)
                if attempt.stored == "used":
                    return attempt
                return await self._examine(call, attempt)
            if await self._is_to_blame(call, form, attempt, suspicion):
                self._check_who_served(call, attempt.reply)
                self.first_answer.require(call, attempt)
                return self.sender.accept(attempt, attempt.reply)

    def _note_answer(self, call: Call, reply: Reply) -> None:
        sent, place = call.request, call.place
        self.first_answer.answered(call.environment, place.arm, place.phase, call.guidance_chars)
        if not self._takes_system_role:
            self._takes_system_role = has_system_role(sent)
        if self._model.needs_controls and not sent.embed:
            self._lengths.answered(sent, reply)

    def _check_who_served(self, call: Call, reply: Reply) -> None:
        self.served.check(reply.served.model)
        self._hosts.check(reply.served, call.place.pair)

    def _stands(self, call: Call, reply: Reply) -> bool:
        """Tell whether a reply can be committed as it is, which nearly all of them can."""
        if not self.served.allows(reply.served.model):
            return False
        if not self._hosts.allows(reply.served, call.place.pair):
            return False
        if call.request.embed or not self._model.needs_controls:
            return True
        self._thinking.learn(reply)
        if self._thinking.is_in_doubt(reply) or self._thinking.read(reply) is not reply:
            return False
        return not self._model.may_cut_prompts or self.truncation.clears(call, reply)

    async def _examine(self, call: Call, attempt: Attempt) -> Attempt:
        """Look into a reply that did not stand as it was, and accept it or raise."""
        reply, form = attempt.reply, self.forms.of(call.request)
        self._check_who_served(call, reply)
        if call.request.embed:
            return self.sender.accept(attempt, reply)
        self._thinking.learn(reply)
        if self._model.may_cut_prompts and not self.truncation.clears(call, reply):
            await self.truncation.check(call, form)
            self.truncation.learn((call.place, call.role), call.request, reply)
        if self._thinking.is_in_doubt(reply):
            control = await self.questions.persist(lambda: self._ask_how_it_thinks(call))
            if is_thinking_alone(self._thinking.read(control)):
                raise Outage(f"its replies hold thinking, but no answer.\n{EVERY_PROMPT}")
        return self.sender.accept(attempt, self._thinking.read(reply))

    async def _ask_how_it_thinks(self, call: Call) -> Reply:
        """Ask a control question, to see where this server puts the model's thinking."""
        form = self.forms.of(call.request)
        control = await self.questions.ask(call, form, time.monotonic())
        if control.failed:
            raise self._servers_fault(control)
        self._thinking.learn_from_control(control.reply)
        return control.reply

    async def _is_to_blame(
        self, call: Call, form: Form, attempt: Attempt, suspicion: Suspicion
    ) -> bool:
        """Tell whether the prompt is to blame after one more failure. If not, it is sent again."""
        if attempt.fault and attempt.fault.outcome is None:
            raise attempt.fault
        streak = self._record.failed()
        suspicion.failures += 1
        suspicion.is_unexplained |= attempt.is_unexplained
        if isinstance(attempt.fault, Outage):
            await self.sender.control.wait(self.sender.retries.backoff(1), self.sender.trouble)
            if suspicion.failures == 1:  # Most of these pass, and that takes no control question.
                return False
        chars = 0
        if suspicion.rounds == 0 and attempt.reply.stop_reason != "overflow":
            chars = self._lengths.for_control(form.applied(call.request))
        control = await self.questions.ask(call, form, attempt.ended_at, chars=chars)
        if control.failed:
            suspicion.rounds = max(0, suspicion.rounds - 1)
            raise self._servers_fault(control)
        suspicion.rounds += 1
        if not attempt.is_unexplained:
            return suspicion.rounds >= self._record.rounds_to_believe(streak)
        if suspicion.rounds < self._record.rounds_to_blame():
            return False
        if isinstance(attempt.fault, Halt) and attempt.fault.too_large:
            await self._rule_out_size_limit(call, form, attempt)
        return True

    async def _rule_out_size_limit(self, call: Call, form: Form, failure: Attempt) -> None:
        """Raise `Halt` if harmless text of this request's size is turned down too.

        A proxy's limit hits long prompts first, and would count against the methods that write
        them. The question is somewhat larger, since sizes on the wire are not known here.
        """
        chars = len(call.encoded) * 9 // 8 + 256
        if (await self.questions.ask(call, form, failure.ended_at, chars=chars)).failed:
            raise Halt(f"{failure.reply.detail or failure.said}\n{SIZE_LIMIT}")

    def _servers_fault(self, control: Attempt) -> Outage | Halt:
        """Return the fault that a failed control question shows."""
        fault, reply = control.fault, control.reply
        message = f"{control.said}\n{EVERY_PROMPT}"
        lacks_room = not fault and reply.stop_reason in ("overflow", "length")
        lasts = isinstance(fault, Halt) or lacks_room
        patience = ROUNDS_BEFORE_HALT if self.first_answer.has_come else 2
        if lasts and self.sender.throttle.failed_rounds >= patience:
            advises = fault.advises if isinstance(fault, Halt) else ("max_tokens",)
            return Halt(message, advises=advises)
        return Outage(message)

    def _may_be_our_form(self, attempt: Attempt, suspicion: Suspicion) -> bool:
        """Tell whether the system role or our room for thinking may have caused a failure."""
        if suspicion.tried_plainer_forms or attempt.booking.call.request.embed:
            return False
        if isinstance(attempt.fault, Outage):
            # llama.cpp reports a chat template's refusal of the system role as an error of its own.
            return not self.first_answer.has_come and suspicion.failures == 2
        return attempt.is_free and attempt.reply.stop_reason != "refusal"

    async def _adapt(
        self, call: Call, form: Form, failure: Attempt, suspicion: Suspicion
    ) -> Attempt | None:
        """Try the request in plainer forms, and return the attempt to go on with.

        None means that another call has changed the form in the meantime.
        """
        async with self._adapting:
            if self.forms.of(call.request) != form:
                return None
            may_fold = await self._may_lack_system_role(call, form, failure)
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

    async def _may_lack_system_role(self, call: Call, form: Form, failure: Attempt) -> bool:
        """Tell whether the request may have failed because the server has no system role."""
        if self._takes_system_role or failure.reply.stop_reason == "overflow":
            return False
        if not has_system_role(failure.booking.call.request):
            return False
        if not self.first_answer.has_come:
            return True
        # In a resumed run, one prompt's failure must not change how all the others look.
        control = await self.questions.ask(call, form, failure.ended_at)
        return control.failed

    async def _adopt(
        self, call: Call, form: Form, other: Form, answered: Attempt, suspicion: Suspicion
    ) -> Attempt:
        """Switch to the `other` form, which worked, unless the first one turns out to work too."""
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
