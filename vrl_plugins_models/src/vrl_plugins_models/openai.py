"""OpenAI's APIs, and the many servers that copy them."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import ge

from vrl_core import NEUTRAL, Embeddings, Halt, Outage, Reply, Request, hookimpl
from vrl_plugins_models.hosted import chat, responses, turns
from vrl_plugins_models.hosted.connection import Sdk
from vrl_plugins_models.hosted.faults import Rejection
from vrl_plugins_models.hosted.model import HostedModel
from vrl_plugins_models.hosted.usage import embedding_usage, served_by

_AZURE_RESOURCE = re.compile(r"(https://[^/]+\.azure\.com)(/openai)?", re.IGNORECASE)


@attrs.frozen
class MaxPrice:
    input: float = attrs.field(validator=ge(0))
    output: float = attrs.field(validator=ge(0))


@attrs.define(kw_only=True)
class OpenAI(HostedModel):
    """OpenAI, or a compatible server: Azure, Gemini, DeepSeek, OpenRouter, vLLM, Ollama."""

    requires: ClassVar[tuple[str, ...]] = ("openai", "aiohttp")
    sdk: ClassVar[Sdk] = Sdk(
        module="openai",
        client="AsyncOpenAI",
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
    )

    api: Literal["chat", "responses"] | None = attrs.field(default=None, metadata=NEUTRAL)
    """Chat Completions or Responses. By default "chat", except for those of OpenAI's models that
    exist on the Responses API alone."""
    limit_field: Literal["max_tokens", "max_completion_tokens"] | None = attrs.field(
        default=None, metadata=NEUTRAL
    )
    """The field for the output limit in Chat Completions. By default OpenAI's models get
    "max_completion_tokens", and others "max_tokens"."""
    max_price: MaxPrice | None = attrs.field(default=None, metadata=NEUTRAL)
    """On OpenRouter, the most that a provider may charge, as `{ input = 0.3, output = 1.2 }` in
    dollars per million tokens. Under `limits.cost_usd` the default is twice the listed price."""

    _price_bound: MaxPrice | None = attrs.field(default=None, init=False, repr=False, eq=False)
    _was_sent_to_responses: bool = attrs.field(default=False, init=False, repr=False, eq=False)

    @cached_property
    def _is_openais_model(self) -> bool:
        provider, _ = self.address.priced_as(self.model) or (None, None)
        return provider in ("openai", "azure")

    @property
    def _uses_responses(self) -> bool:
        return self._was_sent_to_responses or self._starts_on_responses

    @cached_property
    def _starts_on_responses(self) -> bool:
        if self.api:
            return self.api == "responses"
        if (self.base_url or "").strip().rstrip("/").endswith(responses.PATH):
            return True
        return self._is_openais_model and responses.is_needed_by(self.model)

    @property
    def path(self) -> str:
        return responses.PATH if self._uses_responses else chat.PATH

    def root(self, url: str) -> str:
        url = url.removesuffix(chat.PATH).removesuffix(responses.PATH).removesuffix("/embeddings")
        # Azure's portal shows the address without a path.
        resource = _AZURE_RESOURCE.fullmatch(url)
        return f"{resource[1]}/openai/v1" if resource else url

    @property
    def settings(self) -> dict[str, Any]:
        settings = super().settings
        if bound := self._price_bound or self.max_price:
            routing = settings.get("provider", {})
            most = routing.get("max_price", {}) | {
                "prompt": bound.input,
                "completion": bound.output,
            }
            settings["provider"] = routing | {"max_price": most}
        return responses.translated(settings) if self._uses_responses else settings

    def bound_price(self, offer: tuple[float, float]) -> tuple[float, float] | None:
        if not (self.address.is_openrouter or self.max_price):
            return None
        given = self.extra_body.get("provider", {}).get("max_price", {})
        self._price_bound = self.max_price or MaxPrice(
            float(given.get("prompt", offer[0])), float(given.get("completion", offer[1]))
        )
        return self._price_bound.input, self._price_bound.output

    async def ask(self, request: Request) -> Reply:
        may_switch_api = self.api is None and not self._uses_responses
        try:
            return await super().ask(request)
        except Rejection as rejection:
            if not (may_switch_api and rejection.status < 500 and "v1/responses" in rejection.text):
                raise
        self._was_sent_to_responses = True
        return await super().ask(request)

    def output_limit(self, request: Request) -> int:
        least = responses.LEAST_OUTPUT_LIMIT if self._uses_responses else 1
        return max(least, super().output_limit(request))

    def write(self, request: Request, limit: int) -> dict[str, Any]:
        # OpenAI refuses to write an object with no schema unless the prompt has the word "JSON".
        wants_any_object = request.output_format and request.output_format.schema is None
        if wants_any_object and not _mentions_json(request):
            request = turns.asking_for_json(request)
        if self._uses_responses:
            return {**responses.write(request), "max_output_tokens": limit}
        # OpenAI's reasoning models refuse the old field; DeepSeek and Ollama ignore the new one.
        usual_field = "max_completion_tokens" if self._is_openais_model else "max_tokens"
        return {**chat.write(request), self.limit_field or usual_field: limit}

    def read(self, answer: dict[str, Any], request: Request) -> tuple[Reply, object]:
        # The API may have changed while this call was in flight.
        is_response = self._uses_responses and "choices" not in answer
        return responses.read(answer) if is_response else chat.read(answer)

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        if not texts:
            return Embeddings(())
        inputs = [text or " " for text in texts]  # OpenAI refuses an empty text.
        body = {**self.extra_body, "model": self.model, "input": inputs, "encoding_format": "float"}
        try:
            answer = await self.connection.post("/embeddings", body)
        except Rejection as rejection:
            reply = rejection.outcome(self.address, 0)
            raise Halt(reply.detail, outcome=reply) from None
        try:
            vectors = _vectors(answer["data"], len(texts))
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Outage(f"{self.address.host} did not send a vector for each text") from None
        return Embeddings(vectors, embedding_usage(answer.get("usage")), served_by(answer))


def _mentions_json(request: Request) -> bool:
    return any("json" in message.content.lower() for message in request.messages)


def _vectors(rows: list[dict[str, Any]], wanted: int) -> tuple[tuple[float, ...], ...]:
    rows = sorted(rows, key=lambda row: row.get("index") or 0)  # Gemini leaves out an index of 0.
    vectors = tuple(tuple(map(float, row["embedding"])) for row in rows)
    is_sound = all(vector and math.isfinite(sum(vector)) for vector in vectors)
    if len(vectors) != wanted or len(set(map(len, vectors))) != 1 or not is_sound:
        raise ValueError("these are not one vector for each text")
    return vectors


@hookimpl
def vrl_models() -> dict[str, type[OpenAI]]:
    return {"openai": OpenAI}
