"""Checks of model backends. They make a few tiny calls, which a provider bills."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from vrl_core.contract.calls import Message, Reply, Request
from vrl_core.contract.specs import Model
from vrl_core.protocol.threads import call
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.testing.contract import shared
from vrl_core.testing.contract.shared import Broken, Check, NotShown

_GREETING = Request((Message("system", "Be brief."), Message("user", "Say hello.")), 16)


@contextlib.asynccontextmanager
async def _started(plugin: Configured[Any]) -> AsyncIterator[Model]:
    model = plugin.ready()
    await call(model.start)
    try:
        yield model
    finally:
        await call(model.close)


async def returns_a_reply(plugin: Configured[Any]) -> None:
    async with _started(plugin) as model:
        reply = await call(model.generate, _GREETING)
    if not (isinstance(reply, Reply) and isinstance(reply.text, str)):
        raise Broken(f"generate() gave {reply!r}. Return vrl_core.Reply(text, usage, stop_reason).")
    if reply.usage and not reply.usage.input_tokens:
        raise Broken("it reports no input tokens. Unknown usage is usage=None, never zero.")


async def keeps_to_its_output_limit(plugin: Configured[Any]) -> None:
    request = Request((Message("user", "Count from 1 to 40."),), 8)
    async with _started(plugin) as model:
        usage, limit = (await call(model.generate, request)).usage, model.output_limit(request)
    if usage is None:
        raise NotShown("it reports no usage")
    if usage.output_tokens > limit:
        raise Broken(
            f"it wrote {usage.output_tokens} tokens, and output_limit() promised {limit}, so a cap "
            "could be overshot. Send request.max_tokens, or have output_limit() say what is sent."
        )


async def picks_among_choices(plugin: Configured[Any]) -> None:
    if not plugin.plugin.cls.picks_choices:
        raise NotShown("it does not set picks_choices")
    choices = ("a red door", "a green door")
    async with _started(plugin) as model:
        reply = await call(model.generate, Request((Message("user", "Pick a door."),), 16, choices))
    if reply.text not in choices:
        raise Broken(f"it answered {reply.text!r}, which is not one of request.choices.")


async def leaves_the_event_loop_free(plugin: Configured[Any]) -> None:
    async with _started(plugin) as model:
        await shared.require_not_blocking(lambda: call(model.generate, _GREETING))


CHECKS: list[Check] = [
    returns_a_reply,
    keeps_to_its_output_limit,
    picks_among_choices,
    leaves_the_event_loop_free,
]
