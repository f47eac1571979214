"""The options of a hosted model, and one attempt at a call."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
from attrs.validators import ge, min_len, optional

from vrl_core import NEUTRAL, ConfigError, Model, Outage, Reply, Request, split_thinking
from vrl_plugins_models.hosted.connection import Api, Connection
from vrl_plugins_models.hosted.cuts import CutDetector
from vrl_plugins_models.hosted.endpoint import Endpoint, check_no_key, check_url, check_variable
from vrl_plugins_models.hosted.faults import Rejection

_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens")
_RESERVED = {
    **dict.fromkeys(
        (*_LIMITS, "n_predict", "num_predict"),
        "would override the output limit that spending caps rely on. Use the option max_tokens.",
    ),
    **dict.fromkeys(
        ("n", "n_cmpl", "best_of"), "would pay for replies that are not used. Remove it."
    ),
    **dict.fromkeys(
        ("model", "models", "fallbacks"), "would change the model under test. Use the option model."
    ),
    **dict.fromkeys(
        ("tools", "functions", "mcp_servers", "web_search_options"),
        "would add input and charges that spending caps cannot foresee. Remove it.",
    ),
    **dict.fromkeys(("messages", "system", "stream"), "is set by vrl. Remove it."),
}
_STANDARD_RATES: dict[str, tuple[object, ...]] = {
    "service_tier": ("auto", "default", "standard_only"),
    "speed": ("standard",),
    "inference_geo": ("global",),
    "plugins": ([],),
}
_LEAST_THINKING = 1024


@attrs.define(kw_only=True)
class HostedModel(Model):
    api: ClassVar[Api]
    sees_images: ClassVar[bool] = True

    model: str = attrs.field(validator=min_len(1))
    """The model's name at its provider."""
    base_url: str | None = attrs.field(default=None, metadata=NEUTRAL)
    """The address of a compatible server, such as "http://localhost:8000/v1"."""
    api_key_env: str | None = attrs.field(default=None, metadata=NEUTRAL)
    """The environment variable that holds the key. By default OpenAI, Anthropic, DeepSeek, Z.ai
    and OpenRouter each get their own, and any other server gets no key."""
    max_tokens: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """The exact output limit of every call, thinking included. By default it is what the Actor or
    update asks for, plus `thinking_tokens`."""
    thinking_tokens: int = attrs.field(default=8192, validator=ge(0))
    """Room for thinking, unless `max_tokens` is set. Only tokens that are used are paid for."""
    temperature: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """Sent only if set."""
    extra_body: dict[str, Any] = attrs.field(factory=dict)
    """Further fields for every request, such as `{ reasoning_effort = "low" }`."""

    _connection: Connection | None = attrs.field(default=None, init=False, repr=False, eq=False)
    _cuts: CutDetector = attrs.field(factory=CutDetector, init=False, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        check_no_key("model", self.model)
        if self.base_url is not None:
            check_url(self.base_url.strip())
        if self.api_key_env:
            check_variable(self.api_key_env)
        for field in filter(_RESERVED.__contains__, self.extra_body):
            raise ConfigError(f"extra_body: {field!r} {_RESERVED[field]}")
        if self.temperature is not None and "temperature" in self.extra_body:
            raise ConfigError("temperature: it is also set in extra_body. Keep one of the two.")
        try:
            check_no_key("extra_body", json.dumps(self._settings, allow_nan=False))
        except (TypeError, ValueError):
            raise ConfigError(
                "extra_body, temperature: JSON has no dates, inf or nan. Use text or a number."
            ) from None

    def write(self, request: Request, limit: int) -> dict[str, Any]:
        """The prompt and the output limit, in this API's format."""
        raise NotImplementedError

    def read(self, answer: dict[str, Any]) -> Reply:
        raise NotImplementedError

    def root(self, url: str) -> str:
        """The address that the API's path follows."""
        return url

    @cached_property
    def endpoint(self) -> Endpoint:
        url = (self.base_url or self.api.url).strip().rstrip("/").removesuffix(self.api.path)
        return Endpoint(self.root(url), self.api_key_env)

    @property
    def _settings(self) -> dict[str, Any]:
        temperature = {} if self.temperature is None else {"temperature": self.temperature}
        return temperature | self.extra_body

    @property
    def priced_as(self) -> tuple[str, str] | None:
        standard = all(self.extra_body.get(key, ok[0]) in ok for key, ok in _STANDARD_RATES.items())
        return self.endpoint.priced_as(self.model) if standard else None

    @property
    def secrets(self) -> Sequence[str]:
        return [self.endpoint.key] if self.endpoint.key else []

    @property
    def greedy(self) -> bool:
        sent = self._settings
        return sent.get("temperature") == 0 or sent.get("top_k") == 1 or "seed" in sent

    def output_limit(self, request: Request) -> int:
        return self.max_tokens or request.max_tokens + self.thinking_tokens

    def check(self) -> None:
        elsewhere = os.environ.get(self.api.url_variable, "").strip().rstrip("/")
        if (
            self.base_url is None
            and elsewhere
            and not f"{self.api.url}/".startswith(f"{elsewhere}/")
        ):
            raise ConfigError(
                f"base_url: it is not set, but {self.api.url_variable} names another server, so "
                f"the key might go to the wrong one. Set base_url to {self.api.url!r}, or to that "
                "server's address together with api_key_env."
            )
        self.endpoint.check_key()

    async def start(self) -> None:
        self._connection = Connection(self.api, self.endpoint)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def generate(self, request: Request) -> Reply:
        limit = self.output_limit(request)
        while True:
            try:
                return await self._ask(request, limit)
            except Rejection as rejection:
                # vLLM and others want the prompt and the whole limit to fit in the context. Room
                # that we added must not count against the prompt, and a rejection costs nothing.
                room = limit - (self.max_tokens or request.max_tokens)
                if not (room and rejection.blames(limit)):
                    refused = rejection
                    break
                limit -= room // 2 if room > _LEAST_THINKING else room
        return refused.outcome(self.endpoint, limit)

    async def _ask(self, request: Request, limit: int) -> Reply:
        assert self._connection, "start() comes before generate()"
        body = {"model": self.model, **self.write(request, limit), **self._settings}
        reply = self.reply_from(await self._connection.post(body))
        if reply.usage and self._cuts.was_cut(request.messages, reply.usage):
            return attrs.evolve(reply, stop_reason="prompt_cut")
        return reply

    def reply_from(self, answer: dict[str, Any]) -> Reply:
        try:
            reply = self.read(answer)
            text, inline = split_thinking(_encodable(reply.text))
            reasoning = "\n\n".join(filter(None, [_encodable(reply.reasoning), inline]))
        except (LookupError, TypeError, AttributeError):
            raise Outage(f"{self.endpoint.host} answered with JSON that holds no reply") from None
        return Reply(text, reply.usage, reply.stop_reason, reasoning)


def count(usage: Any, *path: str) -> int | None:
    """A token count from nested usage objects, any of which may be missing or null."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return int(usage) if type(usage) in (int, float) and 0 <= usage < 2**40 else None


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
