"""Answers the requests that come with one key."""

import json
import uuid
from collections.abc import Callable
from typing import TypeVar

import attrs
from aiohttp import web

from vrl_core.contract.calls import Message, Reply, Request
from vrl_core.endpoint import chat, embeddings, responses
from vrl_core.endpoint.parsing import Json
from vrl_core.endpoint.service import Refusal, Service
from vrl_core.endpoint.stalls import StallWatch

T = TypeVar("T")


class KeyHandler:
    """Serves one key, and keeps what later requests with that key may refer to.

    A streamed reply is sent all at once, since it has to be in the journal before it is used.
    """

    def __init__(self, service: Service, watch: StallWatch) -> None:
        self.service, self._watch = service, watch
        self._conversations: dict[str, list[Message]] = {}
        self._continuations: dict[tuple[str, ...], str] = {}
        """Signed thinking by the ids of its tool calls. Clients do not know to send it back."""

    async def chat(self, content: bytes) -> web.Response:
        body, request = _parse(content, chat.read)
        completion = chat.write(body, await self._complete(body, request), _new_id())
        if not body.get("stream"):
            return web.json_response(completion)
        lines = [f"data: {json.dumps(chunk)}" for chunk in chat.chunks(body, completion)]
        return _stream([*lines, "data: [DONE]"])

    async def responses(self, content: bytes) -> web.Response:
        body, request = _parse(content, lambda body: responses.read(body, self._conversations))
        reply = await self._complete(body, request)
        response = responses.write(body, reply, _new_id())
        if body.get("store") is not False:
            self._conversations[response["id"]] = responses.conversation(body, request, reply)
        if not body.get("stream"):
            return web.json_response(response)
        events = responses.events(response)
        return _stream([f"event: {each['type']}\ndata: {json.dumps(each)}" for each in events])

    async def embeddings(self, content: bytes) -> web.Response:
        body, texts = _parse(content, embeddings.read)
        embedded = await self._watch.run(self.service, lambda: self.service.embed(texts))
        return web.json_response(embeddings.write(body, embedded))

    async def _complete(self, body: Json, request: Request) -> Reply:
        messages = tuple(self._with_thinking(message) for message in request.messages)
        request = attrs.evolve(request, messages=messages)
        reply = await self._watch.run(self.service, lambda: self.service.complete(request))
        if reply.stop_reason in ("overflow", "prompt_cut"):
            raise Refusal(
                "the input exceeds this model's maximum context length. Reduce the length of the "
                "messages.",
                code="context_length_exceeded",
            )
        if body.get("parallel_tool_calls") is False:
            reply = attrs.evolve(reply, tool_calls=reply.tool_calls[:1])
        if reply.tool_calls and reply.continuation:
            self._continuations[tuple(call.id for call in reply.tool_calls)] = reply.continuation
        return reply

    def _with_thinking(self, message: Message) -> Message:
        """Return a message with the signed thinking that came with its tool calls, if any did."""
        continuation = self._continuations.get(tuple(call.id for call in message.tool_calls))
        return attrs.evolve(message, continuation=continuation) if continuation else message


def _new_id() -> str:
    """Return an id that is unique across keys, since a library may keep replies by their ids."""
    return uuid.uuid4().hex


def _parse(content: bytes, read: Callable[[Json], T]) -> tuple[Json, T]:
    """Return a request's JSON and what `read` makes of it. Raise `Refusal` if it is malformed."""
    try:
        body = json.loads(content, parse_constant=_not_json)
        return body, read(body)
    except KeyError as error:
        raise Refusal(f"{error} is missing from the request, or is an unknown value.") from None
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise Refusal(f"the request is malformed: {error}.") from None


def _not_json(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _stream(events: list[str]) -> web.Response:
    text = "".join(f"{event}\n\n" for event in events)
    return web.Response(text=text, content_type="text/event-stream")
