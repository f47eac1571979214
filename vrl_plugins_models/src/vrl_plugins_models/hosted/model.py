"""The options of a hosted model, and one attempt at a call."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
from attrs.validators import ge, min_len, optional

from vrl_core import (
    NEUTRAL,
    ConfigError,
    Model,
    Outage,
    Reply,
    Request,
    StopReason,
    ToolCall,
    Usage,
    split_thinking,
)
from vrl_plugins_models.hosted.address import Address, check_no_key, check_url, check_variable
from vrl_plugins_models.hosted.connection import Connection, Sdk
from vrl_plugins_models.hosted.endings import stop_reason_of
from vrl_plugins_models.hosted.extra_body import check_fields, may_raise_the_price
from vrl_plugins_models.hosted.faults import Rejection, broken_off
from vrl_plugins_models.hosted.usage import at_flex_rates, served_by

FLEX_CALL_SECONDS = 1800.0
"""A call in the flex tier may wait in a queue, and one that is given up may still be billed."""


@attrs.define(kw_only=True)
class HostedModel(Model):
    """A model behind an HTTP API. A subclass supplies `path`, `root`, `write` and `read`."""

    sdk: ClassVar[Sdk]
    calls_tools: ClassVar[bool] = True
    needs_controls: ClassVar[bool] = True
    sees_images: ClassVar[bool] = True

    model: str = attrs.field(validator=min_len(1))
    """The model's name at its provider."""
    base_url: str | None = attrs.field(default=None, metadata=NEUTRAL)
    """The address of a compatible server, such as "http://localhost:8000/v1"."""
    api_key_env: str | None = attrs.field(default=None, metadata=NEUTRAL)
    """The environment variable that holds the key. By default OpenAI, Anthropic, Gemini, DeepSeek,
    Z.ai and OpenRouter each get their own, and any other server gets no key."""
    max_tokens: int | None = attrs.field(default=None, validator=optional(ge(1)))
    """The exact output limit of every call, thinking included. By default it is what the Actor or
    update asks for, plus `thinking_tokens`."""
    thinking_tokens: int = attrs.field(default=8192, validator=ge(0))
    """Room for thinking, unless `max_tokens` is set. Only tokens that are used are paid for."""
    temperature: float | None = attrs.field(default=None, validator=optional(ge(0)))
    """Sent only if set."""
    extra_body: dict[str, Any] = attrs.field(factory=dict)
    """Further fields for every request, such as `{ reasoning_effort = "low" }`."""
    normal_ends: list[str] = attrs.field(factory=list, metadata=NEUTRAL)
    """This server's own finish reasons for a whole reply, if they are not the usual ones."""

    _connection: Connection | None = attrs.field(default=None, init=False, repr=False, eq=False)
    _gives_finish_reasons: bool = attrs.field(default=False, init=False, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        check_no_key("model", self.model)
        if self.base_url is not None:
            check_url(self.base_url.strip())
        if self.api_key_env:
            check_variable(self.api_key_env)
        check_fields(self.extra_body)
        if self.temperature is not None and "temperature" in self.extra_body:
            raise ConfigError("temperature: it is also set in extra_body. Keep one of the two.")
        try:
            check_no_key(
                "extra_body", json.dumps([self.temperature, self.extra_body], allow_nan=False)
            )
        except (TypeError, ValueError):
            raise ConfigError(
                "extra_body, temperature: JSON has no dates, inf or nan. Use text or a number."
            ) from None

    @property
    def path(self) -> str:
        """The API's path below the address."""
        raise NotImplementedError

    def root(self, url: str) -> str:
        """Return the address that `path` follows, given one as a provider prints it."""
        raise NotImplementedError

    def write(self, request: Request, limit: int) -> dict[str, Any]:
        """Return the request and the output limit in this API's format."""
        raise NotImplementedError

    def read(self, answer: dict[str, Any], request: Request) -> tuple[Reply, object]:
        """Return the reply, and the server's word for why it ended."""
        raise NotImplementedError

    @cached_property
    def address(self) -> Address:
        url = (self.base_url or self.sdk.url).strip().rstrip("/")
        return Address(self.root(url), self.api_key_env)

    @property
    def connection(self) -> Connection:
        assert self._connection, "start() comes before the first call"
        return self._connection

    @property
    def settings(self) -> dict[str, Any]:
        """The fields that the config adds to every request."""
        temperature = {} if self.temperature is None else {"temperature": self.temperature}
        return temperature | self.extra_body

    @property
    def priced_as(self) -> tuple[str, str] | None:
        if may_raise_the_price(self.extra_body):
            return None
        return self.address.priced_as(self.model)

    @property
    def secrets(self) -> Sequence[str]:
        return [self.address.key] if self.address.key else []

    @property
    def greedy(self) -> bool:
        sent = self.settings
        return sent.get("temperature") == 0 or sent.get("top_k") == 1 or "seed" in sent

    @cached_property
    def may_cut_prompts(self) -> bool:
        """The known providers refuse a prompt that is too long. Any other server may cut it."""
        return self.address.usual_variable is None or self.address.is_openrouter

    @property
    def default_call_seconds(self) -> float:
        is_flex = self.extra_body.get("service_tier") == "flex"
        return FLEX_CALL_SECONDS if is_flex else super().default_call_seconds

    def output_limit(self, request: Request) -> int:
        if self.max_tokens:
            return self.max_tokens
        limit = request.max_tokens + self.thinking_tokens
        if request.output_ceiling is None:
            return limit
        return max(request.max_tokens, min(limit, request.output_ceiling))

    def check(self) -> None:
        elsewhere = os.environ.get(self.sdk.url_variable, "").strip().rstrip("/")
        is_another_server = elsewhere and not f"{self.sdk.url}/".startswith(f"{elsewhere}/")
        if self.base_url is None and is_another_server:
            raise ConfigError(
                f"base_url: it is not set, but {self.sdk.url_variable} names another server, so "
                f"the key might go to the wrong one. Set base_url to {self.sdk.url!r}, or to that "
                "server's address together with api_key_env."
            )
        self.address.check_key()

    async def start(self) -> None:
        self._connection = Connection(self.sdk, self.address)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def generate(self, request: Request) -> Reply:
        try:
            return await self.ask(request)
        except Rejection as rejection:
            refused = rejection  # It may hold the key, so it must not be another error's context.
        return refused.outcome(self.address, self.output_limit(request))

    async def ask(self, request: Request) -> Reply:
        """Send the request, and raise `Rejection` if the response holds no reply."""
        call = {"model": self.model, **self.write(request, self.output_limit(request))}
        answer = await self.connection.post(self.path, _merged(self.settings, call))
        return self.reply_from(answer, request)

    def reply_from(self, answer: dict[str, Any], request: Request) -> Reply:
        """Return the reply in a response, with its thinking apart and its tool calls checked."""
        try:
            reply, finish = self.read(answer, request)
            usage = self._with_flex_cost(reply.usage, answer)
            reply = attrs.evolve(reply, usage=usage, served=served_by(answer))
            stop_reason = self._stop_reason(reply, finish, request)
            written = _encodable(reply.text)
            text, inline = split_thinking(written)
            reasoning = "\n\n".join(filter(None, [_encodable(reply.reasoning), inline]))
            calls = _whole_calls(reply.tool_calls, stop_reason, len(request.messages))
        except (LookupError, TypeError, AttributeError):
            message = f"{self.address.host} answered with JSON that holds no reply"
            raise Outage(message, outcome=Reply("", None, "rejected", detail=message)) from None
        # Providers want thinking back only in a conversation with tools.
        continuation = reply.continuation if request.tools else None
        return attrs.evolve(
            reply,
            text=text,
            stop_reason=stop_reason,
            reasoning=reasoning,
            tool_calls=calls,
            continuation=self.address.redact(continuation) if continuation else None,
            thinking_was_open=_began_in_thinking(written, inline),
        )

    def _stop_reason(self, reply: Reply, finish: object, request: Request) -> StopReason:
        """Return why the reply ended. Raise `Outage` if the model may not have ended it."""
        stop_reason: StopReason | None = (
            "end" if finish in self.normal_ends else stop_reason_of(finish)
        )
        if stop_reason:
            self._gives_finish_reasons = True
            return stop_reason
        if finish or self._gives_finish_reasons or (reply.is_blank and not reply.reasoning):
            raise broken_off(reply, finish)
        # Some proxies never give a finish reason.
        is_full = reply.usage and reply.usage.output_tokens >= self.output_limit(request)
        return "length" if is_full else "end"

    def _with_flex_cost(self, usage: Usage | None, answer: dict[str, Any]) -> Usage | None:
        """Add the cost of a call that was served in the flex tier. The core prices all others."""
        tier = answer.get("service_tier") or self.extra_body.get("service_tier")
        if tier == "flex" and usage and usage.cost_usd is None and (listing := self.priced_as):
            return at_flex_rates(usage, *listing)
        return usage


def _merged(settings: dict[str, Any], call: dict[str, Any]) -> dict[str, Any]:
    """Join the config's fields with a call's own, also within a table that both of them set."""
    body = settings | call
    for field in settings.keys() & call.keys():
        if isinstance(settings[field], dict) and isinstance(call[field], dict):
            body[field] = settings[field] | call[field]
    return body


def _began_in_thinking(written: str, thinking: str) -> bool:
    """Tell whether a reply was thinking from its first word, with no tag to open that."""
    start = written.lstrip()
    return start.startswith(thinking[:40]) if thinking else start.startswith("</think>")


def _whole_calls(
    written: Sequence[ToolCall], stop_reason: StopReason, turn: int
) -> tuple[ToolCall, ...]:
    """Return the tool calls that the model finished writing, each with an id of its own."""
    # Servers close the JSON of a call that was cut off, so it can look whole when it is not.
    finished = written if stop_reason == "end" else written[:-1]
    calls: dict[str, ToolCall] = {}
    for index, call in enumerate(finished):
        call_id = _encodable(call.id)
        if not call_id or call_id in calls:
            call_id = f"call_{turn}_{index}"
        calls[call_id] = ToolCall(call_id, _encodable(call.name), _encodable(call.arguments))
    return tuple(calls.values())


def _encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
