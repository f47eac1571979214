"""A model provider on 127.0.0.1 that speaks OpenAI's and Anthropic's wire formats.

It serves Chat Completions, Responses, embeddings and Anthropic's Messages.

    with Loopback(lambda request: "Action: look", latency=0.1, faults=0.3) as server:
        ...  # base_url = server.url
    server.answered[0].text

`answer` gets a `Received` and returns a str, an `Answer`, an `Error` or a `Raw`. It runs on the
server's own thread, one call at a time unless it is a coroutine function, and is not called for a
request that meets an injected fault. If it raises, the client gets a 400 and `with` raises it too.

    Answer(None, tool_calls=[Call("act", {"action": "look"})])    # in whichever API was called
    request.tools, request.tool_calls, request.tool_results       # what the client sent

A request for embeddings gets `embedding_of` each text, unless `answer` returns an `Error` or a
`Raw`; its `text` is those texts. Tool calls and their results have to pair up, as at a provider.
"""

import asyncio
import base64
import inspect
import json
import math
import random
import socket
import threading
import zlib
from functools import cached_property

import attrs
from aiohttp import web

_FINISH = {"end": "stop", "length": "length", "refusal": "content_filter"}
_STOP = {"end": "end_turn", "length": "max_tokens", "refusal": "refusal"}
_INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}
_APIS = {
    "/v1/chat/completions": "openai",
    "/v1/responses": "responses",
    "/v1/embeddings": "embeddings",
    "/v1/messages": "anthropic",
}


def embedding_of(text, size=32):
    """A unit vector that counts the text's words, so that texts which share words are close."""
    counts = [0.0] * size
    for word in text.lower().split() or [""]:
        counts[zlib.crc32(word.encode()) % size] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]


@attrs.frozen
class Call:
    """A tool call."""

    name: str
    arguments: object = attrs.field(factory=dict)
    """A dict, or text that is sent as it is."""
    id: str | None = attrs.field(default=None, eq=False)
    """By default it follows from the call's place in the conversation."""

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def _parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _as_parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text_of(parts):
    return "".join(part.get("text", "") for part in parts)


@attrs.frozen
class _Turn:
    role: str
    parts: list
    calls: list = attrs.field(factory=list)
    result_of: str | None = None


def _chat_turns(body):
    for message in body["messages"]:
        calls = [
            Call(call["function"]["name"], _parsed(call["function"]["arguments"]), call["id"])
            for call in message.get("tool_calls") or ()
        ]
        parts = _as_parts(message.get("content"))
        yield _Turn(message["role"], parts, calls, message.get("tool_call_id"))


def _anthropic_turns(body):
    if "system" in body:
        yield _Turn("system", _as_parts(body["system"]))
    for message in body["messages"]:
        parts, calls = [], []
        for block in _as_parts(message["content"]):
            if block["type"] == "tool_result":
                yield _Turn("tool", _as_parts(block["content"]), [], block["tool_use_id"])
            elif block["type"] == "tool_use":
                calls.append(Call(block["name"], block["input"], block["id"]))
            else:
                parts.append(block)
        if parts or calls:
            yield _Turn(message["role"], parts, calls)


def _responses_turns(body):
    turns = [_Turn("system", _as_parts(body["instructions"]))] if body.get("instructions") else []
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        if item.get("type") == "function_call":
            if turns[-1].role != "assistant":
                turns.append(_Turn("assistant", []))
            turns[-1].calls.append(Call(item["name"], _parsed(item["arguments"]), item["call_id"]))
        elif item.get("type") == "function_call_output":
            turns.append(_Turn("tool", _as_parts(item["output"]), [], item["call_id"]))
        elif "role" in item:
            turns.append(_Turn(item["role"], _as_parts(item["content"])))
    return turns


def _embedding_turns(body):
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    return [_Turn("user", _as_parts(text)) for text in texts]


_TURNS = {
    "openai": _chat_turns,
    "anthropic": _anthropic_turns,
    "responses": _responses_turns,
    "embeddings": _embedding_turns,
}


@attrs.define
class Received:
    api: str
    """One of "openai" (Chat Completions), "responses", "embeddings" and "anthropic"."""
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
        """(role, text) pairs, with the system prompt, and each tool result as role "tool"."""
        return [(turn.role, _text_of(turn.parts)) for turn in self._turns]

    @cached_property
    def text(self):
        """The whole prompt."""
        return "\n".join(text for _, text in self.messages)

    @property
    def images(self):
        found = []
        for part in (part for turn in self._turns for part in turn.parts):
            if part["type"] == "image":
                found.append(part["source"]["data"])
            elif part["type"] == "image_url":
                found.append(part["image_url"]["url"].partition(",")[2])
            elif part["type"] == "input_image":
                found.append(part["image_url"].partition(",")[2])
        return [base64.b64decode(data) for data in found]

    @property
    def tools(self):
        """The schema of each tool on offer, by its name."""
        tools = [tool.get("function", tool) for tool in self.body.get("tools", ())]
        return {tool["name"]: tool.get("parameters") or tool.get("input_schema") for tool in tools}

    @property
    def tool_calls(self):
        """The `Call`s in the history."""
        return [call for turn in self._turns for call in turn.calls]

    @property
    def tool_results(self):
        """The texts of the tool results in the history."""
        return [text for role, text in self.messages if role == "tool"]

    @property
    def has_unpaired_calls(self):
        """Whether some tool call is not followed at once by its result, or the other way round."""
        awaited = []
        for turn in self._turns:
            if turn.role == "tool" and turn.result_of in awaited:
                awaited.remove(turn.result_of)
            elif turn.role == "tool" or awaited:
                return True
            else:
                awaited = [call.id for call in turn.calls]
        return bool(awaited)

    @property
    def limit(self):
        """The output limit that was sent."""
        fields = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[field] for field in fields if field in self.body), None)

    @property
    def reply(self):
        """The text that was answered, or None after an error or a fault."""
        return self.answer.text if isinstance(self.answer, Answer) else None

    @cached_property
    def _turns(self):
        return list(_TURNS[self.api](self.body))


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
    tool_calls: tuple = ()
    signature: str = ""
    """It signs the reasoning, in the place where each API has that."""
    fields: dict = attrs.field(factory=dict)
    """Further fields of the response, such as `model`, `system_fingerprint` and `provider`."""

    def respond(self, request):
        if self.stop == "overflow":
            message = "prompt is too long for this model's maximum context length"
            return Error(400, message, "context_length_exceeded").respond(request)
        read, written = self.tokens(request)
        calls = [
            attrs.evolve(call, id=call.id or f"call_{len(request.messages)}_{index}")
            for index, call in enumerate(self.tool_calls)
        ]
        if request.api == "embeddings":
            body, usage = _embeddings(request, read)
        else:
            body, usage = getattr(self, f"_{request.api}")(calls, read, written)
        body |= {"id": "loopback", "model": request.body.get("model"), **self.fields}
        return web.json_response(body | {"usage": usage} if self.usage else body)

    def tokens(self, request):
        """The input and output tokens that are reported for this request."""
        read, written = self.input_tokens, self.output_tokens
        if read is None:
            read = len(request.text) // 4 + 1
        if request.api == "embeddings":
            return read, 0
        if written is None:
            text = (self.text or "") + "".join(call.text for call in self.tool_calls)
            written = len(text) // 4 + 1 + self.reasoning_tokens
            written = min(written, request.limit or written)
        return read, written

    def _openai(self, calls, read, written):
        message = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        finish = _FINISH.get(self.stop, self.stop)
        if calls:
            finish = "tool_calls" if finish == "stop" else finish
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.text}}
                for c in calls
            ]
        if self.signature:
            signed = message["tool_calls"][0] if calls else message
            signed["extra_content"] = {"google": {"thought_signature": self.signature}}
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

    def _responses(self, calls, read, written):
        output = []
        if self.reasoning or self.signature:
            summary = [{"type": "summary_text", "text": self.reasoning}]
            thought = {"type": "reasoning", "id": "rs_1", "summary": summary}
            output.append(thought | {"encrypted_content": self.signature})
        if self.text:
            content = [{"type": "output_text", "text": self.text, "annotations": []}]
            output.append({"type": "message", "id": "m_1", "role": "assistant", "content": content})
        for call in calls:
            function = {"name": call.name, "arguments": call.text}
            output.append({"type": "function_call", "call_id": call.id, **function})
        body = {"object": "response", "status": "completed", "output": output, "error": None}
        if self.stop != "end":
            reason = _INCOMPLETE.get(self.stop, self.stop)
            body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return body, {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {
                "cached_tokens": self.cached_tokens,
                "cache_write_tokens": self.cache_write_tokens,
            },
            "output_tokens_details": {"reasoning_tokens": self.reasoning_tokens},
        }

    def _anthropic(self, calls, read, written):
        content = [{"type": "text", "text": self.text}] if self.text else []
        if self.reasoning or self.signature:
            thought = {"type": "thinking", "thinking": self.reasoning, "signature": self.signature}
            content.insert(0, thought)
        for call in calls:
            arguments = _parsed(call.text)
            content.append(
                {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
            )
        stop = "tool_use" if calls and self.stop == "end" else _STOP.get(self.stop, self.stop)
        return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}, {
            "input_tokens": read - self.cached_tokens - self.cache_write_tokens,
            "cache_read_input_tokens": self.cached_tokens,
            "cache_creation_input_tokens": self.cache_write_tokens,
            "output_tokens": written,
            "output_tokens_details": {"thinking_tokens": self.reasoning_tokens},
        }


def _embeddings(request, read):
    size = request.body.get("dimensions", 32)
    rows = [
        {"object": "embedding", "index": index, "embedding": embedding_of(text, size)}
        for index, (_, text) in enumerate(request.messages)
    ]
    return {"object": "list", "data": rows}, {"prompt_tokens": read, "total_tokens": read}


@attrs.frozen
class Error:
    status: int
    message: str = "Something went wrong."
    code: object = None
    """OpenAI's `code`, Anthropic's `type`."""
    headers: dict = attrs.field(factory=dict)

    def respond(self, request):
        if request.api != "anthropic":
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
_BROKEN_OFF = {"openai": "insufficient_system_resource", "responses": "steered", "anthropic": None}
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
        api = next((api for path, api in _APIS.items() if http.path.endswith(path)), None)
        if api is None:
            return web.Response(status=404, text="404 page not found")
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
        if request.has_unpaired_calls:
            return Error(400, "Each tool call has to be followed by its result.")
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
    if request.fault == "broken-off" and request.api in _BROKEN_OFF:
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
