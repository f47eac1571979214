"""Puts a few questions to a model, just as a run would, and says what they show of its server."""

import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import attrs

from vrl_core.contract.calls import Message, Reply, Request
from vrl_core.contract.codec import encode
from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.threads import call
from vrl_core.runtime.calls.assembly import make_callers
from vrl_core.runtime.calls.caller import Caller
from vrl_core.runtime.calls.caps import Caps
from vrl_core.runtime.calls.control import Control
from vrl_core.runtime.calls.questions import FILLER, QUESTION, same_shape
from vrl_core.runtime.calls.truncation import CURE, lengthened
from vrl_core.runtime.run.prepared import Prepared
from vrl_core.runtime.store.calls import CONTROL_ROLE, Call, Conversation
from vrl_core.runtime.store.records import Place
from vrl_core.runtime.store.writer import Store
from vrl_core.tools.doctor.diagnosis import Diagnosis, failed, note, ok

DEADLINE_SHARE = 0.1
"""A small question gets this much of the time that the backend allows for a real call."""
OUTAGE_SECONDS = 3


async def check_server(prepared: Prepared, label: str) -> list[Diagnosis]:
    checks: list[Diagnosis] = []
    try:
        async with _caller(prepared, label) as caller:
            question = _question()
            reply = (await caller.call(question)).reply
            if reply.is_blank:
                raise Halt(
                    f"it gave no whole answer to a one-word question ({reply.stop_reason}). "
                    "If it was cut off, raise max_tokens."
                )
            checks += _what_a_reply_shows(reply)
            checks += [note(each) for each in caller.findings.notes()]
            if caller.backend.model.may_cut_prompts:
                checks.append(await _long_prompts(caller, question, reply))
    except (ConfigError, Halt, Outage, Interrupted) as fault:
        checks.append(failed(str(fault).removeprefix(f"models.{label}: ")))
    redact = prepared.secrets.redact
    return [Diagnosis(each.status, redact(f"models.{label}: {each.text}")) for each in checks]


@contextlib.asynccontextmanager
async def _caller(prepared: Prepared, label: str) -> AsyncIterator[Caller]:
    """Give the caller that a run would use for this model, with a store that is thrown away."""
    study, model = prepared.study, prepared.models[label]
    seconds = min(study.keys.limits.call_seconds, model.default_call_seconds * DEADLINE_SHARE)
    limits = attrs.evolve(study.keys.limits, call_seconds=seconds, outage_seconds=OUTAGE_SECONDS)
    study = attrs.evolve(study, keys=attrs.evolve(study.keys, limits=limits))
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        caps, control = Caps(limits), Control(prepared.secrets)
        try:
            await call(model.start)
            callers = make_callers(
                study, {label: model}, prepared.tariffs, store.call_table, caps, control
            )
            yield callers[label]
        finally:
            await call(model.close)


def _question() -> Call:
    request = Request(same_shape([Message("system", ""), Message("user", "")]), max_tokens=16)
    place = Place(0, "doctor", 1, "play")
    return Call(place, CONTROL_ROLE, 0, request, encode(request), Conversation(""), rank=0)


def _what_a_reply_shows(reply: Reply) -> list[Diagnosis]:
    checks = [ok("it answers" if reply.usage else "it answers, but reports no usage")]
    names = {kind: name for kind, name in attrs.asdict(reply.served).items() if name}
    if names:
        listed = ", ".join(f"{kind} {name}" for kind, name in names.items())
        checks.append(ok(f"it is served as {listed}"))
    if reply.reasoning or (reply.usage and reply.usage.reasoning_tokens):
        checks.append(ok("it thinks before it answers, and that is kept out of its replies"))
    return checks


async def _long_prompts(caller: Caller, question: Call, reply: Reply) -> Diagnosis:
    """Find out what the server does with a prompt as long as the study's history may get."""
    cannot_tell = "so a prompt that it cuts in silence would go unnoticed"
    if reply.usage is None:
        return note(f"it reports no token counts, {cannot_tell}")
    chars, examiner = caller.backend.history_chars, caller.examiner
    opening = lengthened([Message("user", FILLER)], chars)
    messages = [*opening, Message("assistant", "OK"), Message("user", QUESTION)]
    prompt = f"a prompt of {chars:,} characters (history_chars)"
    try:
        result = await examiner.truncation.test(
            question, messages, examiner.forms.of(question.request)
        )
    except (Outage, Interrupted) as fault:
        return note(f"what it does with {prompt} is not known: {fault}")
    findings: dict[str, Diagnosis] = {
        "whole": ok(f"it reads the whole of {prompt}"),
        "refused": note(
            f"it refuses {prompt}. A trial that gets so long will fail. Lower history_chars"
        ),
        "uncounted": note(f"its token counts do not follow the prompt, {cannot_tell}"),
        "cut": note(f"it cuts {prompt} in silence. A run stops at the first such cut. {CURE}"),
    }
    return findings[result]
