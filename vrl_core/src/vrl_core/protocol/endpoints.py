"""Opens the endpoint for one turn of a plugin, and leads its requests to that plugin's model."""

import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence

from vrl_core.contract.calls import Embeddings, Endpoint, Reply, Request
from vrl_core.contract.errors import ConfigError
from vrl_core.contract.specs import MeteredModel
from vrl_core.endpoint.service import MODEL_NAME, Refusal
from vrl_core.protocol.faults import Interrupted, TrialOver
from vrl_core.protocol.guard import Guard

Embed = Callable[[Sequence[str], str], Awaitable[Embeddings]]
"""Takes the texts, and the role to book their calls under."""

_SUFFIX = "-endpoint"


def is_endpoint_role(role: str) -> bool:
    return role.endswith(_SUFFIX)


class EndpointService:
    """Implements `endpoint.service.Service`. Make it on the thread that runs the event loop."""

    def __init__(self, model: MeteredModel, embed: Embed, guard: Guard, role: str) -> None:
        self.loop, self.thread = guard.loop, threading.get_ident()
        self._model, self._embed, self._guard = model, embed, guard
        self._role = role + _SUFFIX
        self._opening = threading.Lock()
        self._endpoint: Endpoint | None = None

    @property
    def is_over(self) -> bool:
        return self._guard.has_ended

    def endpoint(self) -> Endpoint:
        """Return the address and the key, from any thread. The first use starts the server."""
        from vrl_core.endpoint.server import running_server

        with self._opening:
            if not self._endpoint:
                server = running_server()
                key = server.admit(self)
                self._endpoint = Endpoint(server.base_url, key, MODEL_NAME)
                self._guard.when_ended(lambda: server.revoke(key))
            return self._endpoint

    async def complete(self, request: Request) -> Reply:
        with self._as_refusals():
            return await self._model.complete(
                request.messages,
                max_tokens=request.max_tokens,
                role=self._role,
                tools=request.tools,
                tool_choice=request.tool_choice,
                output_format=request.output_format,
            )

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        with self._as_refusals():
            return await self._guard.serve(lambda: self._embed(texts, "embedder" + _SUFFIX))

    def stop_study(self, reason: str) -> None:
        self._guard.not_the_plugins(ConfigError(f"its endpoint refused a request: {reason}"))
        self._guard.end()

    @contextlib.contextmanager
    def _as_refusals(self) -> Iterator[None]:
        """End the plugin's turn where `complete` would, since no exception can cross a socket.

        Whatever the plugin's library then makes of the error, it is too late to be scored.
        """
        try:
            yield
        except TrialOver:
            self._guard.end()
            raise Refusal("the trial is over.", code="trial_over") from None
        except Interrupted as fault:
            self._guard.not_the_plugins(fault)
            self._guard.end()
            raise Refusal("the model cannot be called now.", code="interrupted") from None
        except ConfigError as error:
            self.stop_study(str(error))
            raise Refusal(str(error), code="unsupported") from None
        except (RuntimeError, TypeError, ValueError) as error:
            raise Refusal(str(error)) from None
