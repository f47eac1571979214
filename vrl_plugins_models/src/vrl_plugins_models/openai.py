"""OpenAI's Chat Completions API, and the many servers that copy it."""

import base64
import math
from functools import cached_property
from typing import Any, ClassVar, Literal

import attrs

from vrl_core import NEUTRAL, Message, Outage, Reply, Request, StopReason, Usage, hookimpl
from vrl_plugins_models.hosted.connection import Api
from vrl_plugins_models.hosted.faults import Rejection
from vrl_plugins_models.hosted.model import HostedModel, count

_STOP_REASONS: dict[str, StopReason] = {
    "length": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",  # Z.ai
    "model_context_window_exceeded": "overflow",  # Z.ai
}
_BROKEN_OFF = ("error", "abort", "aborted", "network_error", "insufficient_system_resource")


@attrs.define(kw_only=True)
class OpenAI(HostedModel):
    """OpenAI, or a compatible server: DeepSeek, Z.ai, OpenRouter, vLLM, Ollama, llama.cpp."""

    requires: ClassVar[tuple[str, ...]] = ("openai", "aiohttp")
    api: ClassVar[Api] = Api(
        sdk="openai",
        client="AsyncOpenAI",
        url="https://api.openai.com/v1",
        path="/chat/completions",
        url_variable="OPENAI_BASE_URL",
    )

    limit_field: Literal["max_tokens", "max_completion_tokens"] | None = attrs.field(
        default=None, metadata=NEUTRAL
    )
    """The request field for the output limit. By default OpenAI's models get
    "max_completion_tokens", and others "max_tokens"."""

    @cached_property
    def _limit_field(self) -> str:
        # OpenAI's reasoning models refuse the old field; DeepSeek and Ollama ignore the new one.
        provider, _ = self.endpoint.priced_as(self.model) or (None, None)
        modern = provider in ("openai", "azure")
        return self.limit_field or ("max_completion_tokens" if modern else "max_tokens")

    def write(self, request: Request, limit: int) -> dict[str, Any]:
        messages = [{"role": each.role, "content": _content(each)} for each in request.messages]
        return {"messages": messages, self._limit_field: limit}

    def read(self, answer: dict[str, Any]) -> Reply:
        choice = answer["choices"][0]
        if choice.get("error"):  # OpenRouter
            raise Rejection.read(200, choice, {})
        finish = choice.get("finish_reason")
        stop_reason = _STOP_REASONS.get(finish, "end")
        message = choice["message"] if stop_reason == "end" else choice.get("message") or {}
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if message.get("refusal"):
            stop_reason = "refusal"
        elif finish in _BROKEN_OFF:
            raise Outage(f"{self.endpoint.host} broke off its reply ({finish})")
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        reasoning = reasoning if isinstance(reasoning, str) else ""
        return Reply(text, _usage(answer.get("usage")), stop_reason, reasoning)


def _content(message: Message) -> str | list[dict[str, Any]]:
    if message.image is None:
        return message.content
    url = f"data:image/png;base64,{base64.b64encode(message.image).decode()}"
    text = [{"type": "text", "text": message.content}] if message.content else []
    return [*text, {"type": "image_url", "image_url": {"url": url}}]


def _usage(usage: Any) -> Usage | None:
    read, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    if read is None or written is None:
        return None
    # Gemini and xAI count thinking in the total alone.
    written = max(written, (count(usage, "total_tokens") or 0) - read)
    cached = count(usage, "prompt_tokens_details", "cached_tokens")
    cached = cached or count(usage, "prompt_cache_hit_tokens") or 0
    stored = count(usage, "prompt_tokens_details", "cache_write_tokens") or 0
    if cached + stored > read:  # a proxy that counts as Anthropic does
        written = count(usage, "completion_tokens") or 0
        read += cached + stored
    if not read:  # no prompt is empty, so this is a placeholder
        return None
    thought = count(usage, "completion_tokens_details", "reasoning_tokens") or 0
    # With the user's own upstream key, OpenRouter's cost is only its fee.
    cost = None if usage.get("is_byok") else usage.get("cost")
    cost = cost if isinstance(cost, int | float) and 0 <= cost < math.inf else None
    return Usage(read, max(written, thought), cached, stored, thought, cost)


@hookimpl
def vrl_models() -> dict[str, type[OpenAI]]:
    return {"openai": OpenAI}
