"""Anthropic's Messages API, with prompt caching."""

import re
from typing import Any, ClassVar

import attrs

from vrl_core import NEUTRAL, Reply, Request, hookimpl
from vrl_plugins_models.hosted import messages
from vrl_plugins_models.hosted.connection import Sdk
from vrl_plugins_models.hosted.faults import Rejection
from vrl_plugins_models.hosted.model import HostedModel
from vrl_plugins_models.hosted.usage import count

_FENCED = re.compile(r"\s*```(?:json)?\n(.*)\n```\s*", re.DOTALL)


@attrs.define(kw_only=True)
class Anthropic(HostedModel):
    """Claude, or a server that copies Anthropic's Messages API."""

    requires: ClassVar[tuple[str, ...]] = ("anthropic", "aiohttp")
    sdk: ClassVar[Sdk] = Sdk(
        module="anthropic",
        client="AsyncAnthropic",
        url="https://api.anthropic.com/v1",
        url_variable="ANTHROPIC_BASE_URL",
    )

    prompt_caching: bool = attrs.field(default=True, metadata=NEUTRAL)
    """Have the system prompt and a conversation's history cached."""

    @property
    def path(self) -> str:
        return messages.PATH

    def root(self, url: str) -> str:
        # Anthropic's own convention leaves the version out of the address.
        return url.removesuffix(messages.PATH).removesuffix("/v1") + "/v1"

    def output_limit(self, request: Request) -> int:
        budget = count(self.extra_body, "thinking", "budget_tokens") or 0
        return self.max_tokens or max(super().output_limit(request), request.max_tokens + budget)

    async def ask(self, request: Request) -> Reply:
        try:
            return await super().ask(request)
        except Rejection as rejection:
            is_about_thinking = rejection.status == 400 and "thinking" in rejection.text
            if not (is_about_thinking and any(each.continuation for each in request.messages)):
                raise
        # Thinking is signed together with the history before it, which an Actor may have shortened.
        unsigned = tuple(attrs.evolve(each, continuation=None) for each in request.messages)
        return await super().ask(attrs.evolve(request, messages=unsigned))

    def write(self, request: Request, limit: int) -> dict[str, Any]:
        return {"max_tokens": limit, **messages.write(request, self.prompt_caching)}

    def read(self, answer: dict[str, Any], request: Request) -> tuple[Reply, object]:
        reply, finish = messages.read(answer)
        # JSON that was asked for in words tends to come in a code fence.
        if request.output_format and (fenced := _FENCED.fullmatch(reply.text)):
            reply = attrs.evolve(reply, text=fenced[1])
        return reply, finish


@hookimpl
def vrl_models() -> dict[str, type[Anthropic]]:
    return {"anthropic": Anthropic}
