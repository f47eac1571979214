"""The server, and the faults that it can inject."""

import asyncio
import inspect
import json
import random
import socket
import threading

import attrs
from aiohttp import web

from tests.loopback.answers import (
    Answer,
    Error,
    Raw,
)
from tests.loopback.received import (
    Received,
)

_APIS = {
    "/v1/chat/completions": "openai",
    "/v1/responses": "responses",
    "/v1/embeddings": "embeddings",
    "/v1/messages": "anthropic",
}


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
