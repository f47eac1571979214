"""A model provider on 127.0.0.1 that speaks OpenAI's and Anthropic's wire formats.

    with Loopback(lambda request: "Action: look", latency=0.1, faults=0.3) as server:
        ...  # base_url = server.url
    server.answered[0].text

`answer` gets a `Received` and returns a str, an `Answer`, an `Error` or a `Raw`. It runs on the
server's own thread, one call at a time unless it is a coroutine function, and is not called for a
request that meets an injected fault. If it raises, the client gets a 400 and `with` raises it too.
"""

import asyncio
import base64
import inspect
import json
import random
import socket
import threading
from functools import cached_property

import attrs
from aiohttp import web

_FINISH = {"end": "stop", "length": "length", "refusal": "content_filter"}
_STOP = {"end": "end_turn", "length": "max_tokens", "refusal": "refusal"}


@attrs.define
class Received:
    api: str
    """Either "openai" or "anthropic"."""
    path: str
    headers: object
    """A mapping that ignores letter case."""
    body: dict
    answer: object = None
    """The `Answer`, `Error` or `Raw` that was sent."""
    fault: str | None = None
    """The name of the injected fault that it met instead."""

    @cached_property
    def messages(self):
        """(role, text) pairs, the system prompt included."""
        return [
            (role, "".join(part.get("text", "") for part in parts)) for role, parts in self._parts()
        ]

    @cached_property
    def text(self):
        """The whole prompt."""
        return "\n".join(text for _, text in self.messages)

    @property
    def images(self):
        return [
            base64.b64decode(part["source"]["data"])
            if part["type"] == "image"
            else base64.b64decode(part["image_url"]["url"].partition(",")[2])
            for _, parts in self._parts()
            for part in parts
            if part["type"] != "text"
        ]

    @property
    def limit(self):
        """The output limit that was sent."""
        return self.body.get("max_tokens") or self.body.get("max_completion_tokens")

    @property
    def reply(self):
        """The text that was answered, or None after an error or a fault."""
        return self.answer.text if isinstance(self.answer, Answer) else None

    def _parts(self):
        system = [("system", self.body["system"])] if "system" in self.body else []
        for role, content in system + [(m["role"], m["content"]) for m in self.body["messages"]]:
            yield role, [{"type": "text", "text": content}] if isinstance(content, str) else content


@attrs.frozen
class Answer:
    text: str | None
    stop: str = "end"
    """One of "end", "length", "refusal" and "overflow", or a provider's own word."""
    usage: bool = True
    input_tokens: int | None = None
    """Cached ones included. By default a token is four characters."""
    output_tokens: int | None = None
    """Reasoning included. By default never more than the request's limit."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning: str = ""
    reasoning_tokens: int = 0

    def respond(self, request):
        if self.stop == "overflow":
            message = "prompt is too long for this model's maximum context length"
            return Error(400, message, "context_length_exceeded").respond(request)
        read, written = self.tokens(request)
        write = self._openai if request.api == "openai" else self._anthropic
        body, usage = write(read, written)
        body |= {"id": "loopback", "model": request.body.get("model")}
        return web.json_response(body | {"usage": usage} if self.usage else body)

    def tokens(self, request):
        """The input and output tokens that are reported for this request."""
        read, written = self.input_tokens, self.output_tokens
        if read is None:
            read = len(request.text) // 4 + 1
        if written is None:
            written = len(self.text or "") // 4 + 1 + self.reasoning_tokens
            written = min(written, request.limit or written)
        return read, written

    def _openai(self, read, written):
        message = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        finish = _FINISH.get(self.stop, self.stop)
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return {"object": "chat.completion", "created": 0, "choices": choices}, {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {
                "cached_tokens": self.cached_tokens,
                "cache_write_tokens": self.cache_write_tokens,
            },
            "completion_tokens_details": {"reasoning_tokens": self.reasoning_tokens},
        }

    def _anthropic(self, read, written):
        content = [{"type": "text", "text": self.text}] if self.text else []
        if self.reasoning:
            content.insert(0, {"type": "thinking", "thinking": self.reasoning, "signature": ""})
        stop = _STOP.get(self.stop, self.stop)
        return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}, {
            "input_tokens": read - self.cached_tokens - self.cache_write_tokens,
            "cache_read_input_tokens": self.cached_tokens,
            "cache_creation_input_tokens": self.cache_write_tokens,
            "output_tokens": written,
            "output_tokens_details": {"thinking_tokens": self.reasoning_tokens},
        }


@attrs.frozen
class Error:
    status: int
    message: str = "Something went wrong."
    code: object = None
    """OpenAI's `code`, Anthropic's `type`."""
    headers: dict = attrs.field(factory=dict)

    def respond(self, request):
        if request.api == "openai":
            body = {"error": {"message": self.message, "type": "error", "code": self.code}}
        else:
            kind = self.code or "api_error"
            body = {"type": "error", "error": {"message": self.message, "type": kind}}
        return web.json_response(body, status=self.status, headers=self.headers)


@attrs.frozen
class Raw:
    body: object
    """Bytes or text, sent as they are; anything else is sent as JSON."""
    status: int = 200
    content_type: str = "application/json"
    headers: dict = attrs.field(factory=dict)

    def respond(self, request):
        body = self.body if isinstance(self.body, str | bytes) else json.dumps(self.body)
        return web.Response(
            body=body.encode() if isinstance(body, str) else body,
            status=self.status,
            content_type=self.content_type,
            headers=self.headers,
        )


_PAGE = "<html><body><h1>Bad gateway</h1></body></html>"
_FAULTY_ANSWERS = {
    "429": Error(429, "Rate limit reached.", "rate_limit_exceeded", {"retry-after-ms": "20"}),
    "408": Error(408, "Request timed out."),
    "409": Error(409, "Conflict."),
    "500": Error(500, "Internal error."),
    "502": Raw(_PAGE, 502, "text/html"),
    "503": Error(503, "Service unavailable.", headers={"retry-after": "0"}),
    "529": Error(529, "Overloaded", "overloaded_error"),
    "error-body": Error(200, "The upstream provider failed."),
    "html": Raw(_PAGE, 200, "text/html"),
    "blank": Raw("\n\n"),
    "cut-json": Raw('{"id": "loopback", "choices": [{"message": {"content": "Act'),
}
_BROKEN_OFF = {"openai": "insufficient_system_resource", "anthropic": None}
FAULTS = (*_FAULTY_ANSWERS, "broken-off", "reset", "cut-body", "stall", "drip")
"""Every passing fault. "stall" and "drip" last until the client gives up."""


@attrs.frozen
class Faults:
    rate: float
    seed: int = 0
    kinds: tuple = FAULTS
    """They take turns, so that each is met."""


class Loopback:
    """`latency` is seconds, or a function of the request. `faults` is a rate or a `Faults`.

    `record=False` keeps no requests, for long benchmarks; `count` still counts them.
    """

    def __init__(self, answer="OK", latency=0, faults=0, *, port=0, record=True):
        self.answer = answer
        self.latency = latency
        self.faults = faults if isinstance(faults, Faults) else Faults(faults)
        self.requests = []
        self.count = self.in_flight = self.peak_in_flight = 0
        self._port, self._record = port, record
        self._rng = random.Random(self.faults.seed)
        self._faults_met = 0
        self._crash = None

    @property
    def answered(self):
        """The requests that got a model's reply."""
        return [request for request in self.requests if isinstance(request.answer, Answer)]

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", self._port), backlog=4096)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        started = threading.Event()
        serve = self._serve(listener, started)
        self._thread = threading.Thread(target=asyncio.run, args=[serve], daemon=True)
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        if self._crash:
            raise self._crash

    async def _serve(self, listener, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        started.set()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, http):
        if not http.path.endswith(("/v1/chat/completions", "/v1/messages")):
            return web.Response(status=404, text="404 page not found")
        api = "anthropic" if http.path.endswith("/messages") else "openai"
        request = Received(api, http.path_qs, http.headers, json.loads(await http.content.read()))
        self.count += 1
        if self._record:
            self.requests.append(request)
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            if self._rng.random() < self.faults.rate:
                request.fault = self.faults.kinds[self._faults_met % len(self.faults.kinds)]
                self._faults_met += 1
                return await _fail(http, request)
            if delay := self.latency(request) if callable(self.latency) else self.latency:
                await asyncio.sleep(delay)
            request.answer = await self._answer(request)
            return request.answer.respond(request)
        finally:
            self.in_flight -= 1

    async def _answer(self, request):
        try:
            answer = self.answer(request) if callable(self.answer) else self.answer
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as error:
            self._crash = self._crash or error
            return Error(400, f"The test's answer raised {error!r}")
        return Answer(answer) if isinstance(answer, str) else answer


async def _fail(http, request):
    if request.fault in _FAULTY_ANSWERS:
        return _FAULTY_ANSWERS[request.fault].respond(request)
    if request.fault == "broken-off":
        return Answer("Thought: I wi", stop=_BROKEN_OFF[request.api]).respond(request)
    if request.fault == "stall":
        await asyncio.Event().wait()
    response = web.StreamResponse(headers={"content-type": "application/json"})
    if request.fault != "reset":
        await response.prepare(http)
        await response.write(b"\n")
    try:
        while request.fault == "drip":
            await asyncio.sleep(0.05)
            await response.write(b"\n")
    except ConnectionError:
        return response
    if http.transport:
        http.transport.abort()
    return response
