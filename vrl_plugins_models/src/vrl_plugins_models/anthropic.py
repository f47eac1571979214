"""Anthropic's Messages API, with prompt caching."""

import base64
from itertools import takewhile
from typing import Any, ClassVar

import attrs

from vrl_core import NEUTRAL, Message, Outage, Reply, Request, StopReason, Usage, hookimpl
from vrl_plugins_models.hosted.connection import Api
from vrl_plugins_models.hosted.model import HostedModel, count

_STOP_REASONS: dict[str, StopReason] = {
    "max_tokens": "length",
    "refusal": "refusal",
    "model_context_window_exceeded": "overflow",
}


@attrs.define(kw_only=True)
class Anthropic(HostedModel):
    """Claude, or a server that copies Anthropic's Messages API."""

    requires: ClassVar[tuple[str, ...]] = ("anthropic", "aiohttp")
    api: ClassVar[Api] = Api(
        sdk="anthropic",
        client="AsyncAnthropic",
        url="https://api.anthropic.com/v1",
        path="/messages",
        url_variable="ANTHROPIC_BASE_URL",
    )

    prompt_caching: bool = attrs.field(default=True, metadata=NEUTRAL)
    """Have the system prompt and a conversation's history cached."""

    def root(self, url: str) -> str:
        return url.removesuffix("/v1") + "/v1"  # Anthropic's own convention leaves it out

    def output_limit(self, request: Request) -> int:
        budget = count(self.extra_body, "thinking", "budget_tokens") or 0
        return self.max_tokens or request.max_tokens + max(self.thinking_tokens, budget)

    def write(self, request: Request, limit: int) -> dict[str, Any]:
        opening = takewhile(lambda each: each.role == "system", request.messages[:-1])
        system = [_text(each) for each in opening]
        turns = [_turn(each) for each in request.messages[len(system) :]]
        # Storing costs extra, so a lone message, which nothing will extend, is not stored.
        if self.prompt_caching and len(request.messages) > 1:
            # The turn before the last too: an Actor may shorten an observation once it is past.
            history = [turn["content"][0] for turn in turns[-2:]]
            for block in [*system[:1], *system[-1:], *history]:
                block["cache_control"] = {"type": "ephemeral"}
        return {"max_tokens": limit, **({"system": system} if system else {}), "messages": turns}

    def read(self, answer: dict[str, Any]) -> Reply:
        if answer["stop_reason"] is None:
            raise Outage(f"{self.endpoint.host} broke off its reply")
        text, reasoning = (
            "".join(block[kind] for block in answer["content"] or () if block["type"] == kind)
            for kind in ("text", "thinking")
        )
        stop_reason = _STOP_REASONS.get(answer["stop_reason"], "end")
        return Reply(text, _usage(answer.get("usage")), stop_reason, reasoning)


def _text(message: Message) -> dict[str, Any]:
    # A blank block is refused, and an empty reply in the history must not stop the study.
    return {"type": "text", "text": message.content if message.content.strip() else "(empty)"}


def _turn(message: Message) -> dict[str, Any]:
    blocks = [_text(message)]
    if message.image is not None:
        data = base64.b64encode(message.image).decode()
        source = {"type": "base64", "media_type": "image/png", "data": data}
        blocks.append({"type": "image", "source": source})
    return {"role": "assistant" if message.role == "assistant" else "user", "content": blocks}


def _usage(usage: Any) -> Usage | None:
    fresh, written = count(usage, "input_tokens"), count(usage, "output_tokens")
    cached = count(usage, "cache_read_input_tokens") or 0
    stored = count(usage, "cache_creation_input_tokens") or 0
    if fresh is None or written is None or not fresh + cached + stored:
        return None
    thought = count(usage, "output_tokens_details", "thinking_tokens") or 0
    return Usage(fresh + cached + stored, written, cached, stored, thought)


@hookimpl
def vrl_models() -> dict[str, type[Anthropic]]:
    return {"anthropic": Anthropic}
