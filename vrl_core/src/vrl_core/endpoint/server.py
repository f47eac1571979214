"""One server for the whole process, on loopback and on a thread of its own.

Its address never changes, so a library may keep its client. Only the keys come and go.
"""

import asyncio
import functools
import os
import secrets
import socket
import threading
import urllib.request
from collections.abc import Awaitable, Callable

from aiohttp import web

from vrl_core.endpoint.handler import KeyHandler
from vrl_core.endpoint.lapses import Lapse
from vrl_core.endpoint.service import MODEL_NAME, Refusal, Service, Unsupported
from vrl_core.endpoint.stalls import StallWatch

Route = Callable[[KeyHandler, bytes], Awaitable[web.Response]]

HOST = "127.0.0.1"
MAX_REQUEST_MB = 64
EXPIRED = (
    "this key is not valid. A key lasts for one trial, or for one call of a plugin, so take it "
    "from trial.endpoint or ctx.endpoint each time."
)
_starting = threading.Lock()


async def _models(handler: KeyHandler, content: bytes) -> web.Response:
    model = {"id": MODEL_NAME, "object": "model", "created": 0, "owned_by": "vrl"}
    return web.json_response({"object": "list", "data": [model]})


_ROUTES: dict[tuple[str, str], Route] = {
    ("POST", "/v1/chat/completions"): KeyHandler.chat,
    ("POST", "/v1/responses"): KeyHandler.responses,
    ("POST", "/v1/embeddings"): KeyHandler.embeddings,
    ("GET", "/v1/models"): _models,
}


class Server:
    def __init__(self) -> None:
        self._handlers: dict[str, KeyHandler] = {}
        self._lapses: dict[str, Lapse] = {}
        self._watch = StallWatch()
        listener = socket.create_server((HOST, 0), backlog=socket.SOMAXCONN)
        self.base_url = f"http://{HOST}:{listener.getsockname()[1]}/v1"
        serving = self._serve(listener)
        threading.Thread(target=asyncio.run, args=(serving,), name="endpoint", daemon=True).start()

    def admit(self, service: Service) -> str:
        """Return a new key that leads to `service`."""
        key = f"vrl-{secrets.token_urlsafe(24)}"
        self._handlers[key] = KeyHandler(service, self._watch)
        return key

    def revoke(self, key: str, lapse: Lapse | None) -> None:
        """Refuse the key from now on, and note any use of it in `lapse`."""
        if lapse:
            self._lapses[key] = lapse
        self._handlers.pop(key, None)

    async def _serve(self, listener: socket.socket) -> None:
        application = web.Application(client_max_size=MAX_REQUEST_MB * 10**6)
        application.router.add_route("*", "/{path:.*}", self._handle)
        # A client that hangs up cancels its call, so the journal knows that it gave up.
        runner = web.AppRunner(application, access_log=None, handler_cancellation=True)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=socket.SOMAXCONN).start()
        await asyncio.Event().wait()

    async def _handle(self, request: web.Request) -> web.Response:
        key = _key_of(request)
        handler = self._handlers.get(key)
        if not handler:
            if lapse := self._lapses.get(key):
                lapse.note_use()
            return _error(Refusal(EXPIRED, 401, "invalid_api_key"))
        try:
            return await _route(request)(handler, await request.read())
        except Unsupported as refusal:
            handler.service.loop.call_soon_threadsafe(handler.service.stop_study, str(refusal))
            return _error(refusal)
        except Refusal as refusal:
            return _error(refusal)


def _key_of(request: web.Request) -> str:
    """Return a request's key. Anthropic's and Azure's headers count too, for a clearer error."""
    for header in ("x-api-key", "api-key", "Authorization"):
        if header in request.headers:
            return request.headers[header].removeprefix("Bearer ")
    return ""


def _route(request: web.Request) -> Route:
    if route := _ROUTES.get((request.method, request.path)):
        return route
    served = ", ".join(path for _, path in _ROUTES)
    problem = f"the path {request.path!r:.80} is not supported. Use OpenAI's {served}."
    if request.method == "POST":  # It wants a model's reply, and is not merely looking around.
        raise Unsupported(problem)
    raise Refusal(problem, 404, "not_found")


def _error(refusal: Refusal) -> web.Response:
    error = {
        "message": f"vrl's endpoint: {refusal}",
        "type": "invalid_request_error",
        "param": None,
        "code": refusal.code,
    }
    headers = {"x-should-retry": "false"}
    return web.json_response({"error": error}, status=refusal.status, headers=headers)


def running_server() -> Server:
    """Return this process's server, and start it if this is its first use."""
    with _starting:
        return _server_of(os.getpid())


@functools.cache
def _server_of(process: int) -> Server:
    """Return the server of a process. A forked child inherits no thread, so it starts its own."""
    _bypass_proxies()
    return Server()


def _bypass_proxies() -> None:
    """Add loopback to `no_proxy`, or HTTP clients would send our requests to the user's proxy."""
    proxies = urllib.request.getproxies_environment()
    bypassed = proxies.get("no", "")
    if proxies.keys() & {"http", "all"} and bypassed != "*" and HOST not in bypassed:
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{bypassed},{HOST}".lstrip(",")
