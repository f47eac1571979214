"""Opens the endpoint for one call of a plugin, and passes its requests to that plugin's model."""

import contextlib
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path

from vrl_core.contract.calls import Embeddings, Endpoint, Reply, Request
from vrl_core.contract.errors import ConfigError
from vrl_core.contract.specs import MeteredModel
from vrl_core.endpoint.lapses import Lapse, misuse_since
from vrl_core.endpoint.service import MODEL_NAME, Refusal
from vrl_core.protocol.faults import Interrupted, TrialOver
from vrl_core.protocol.guard import Guard

Embed = Callable[[Sequence[str], str], Awaitable[Embeddings]]
"""It takes the texts, and the role to book their calls under."""

_SUFFIX = "-endpoint"
_CORE = Path(__file__).parent.parent


def is_endpoint_role(role: str) -> bool:
    return role.endswith(_SUFFIX)


class EndpointService:
    """Implements `endpoint.service.Service`. Make it on the thread that runs the event loop."""

    def __init__(self, model: MeteredModel, embed: Embed, guard: Guard, role: str) -> None:
        self.loop, self.thread = guard.loop, threading.get_ident()
        self._model, self._embed, self._guard = model, embed, guard
        self._role, self._is_actor = role, role == "actor"
        self._opening = threading.Lock()
        self._endpoint: Endpoint | None = None
        self._lapse: Lapse | None = None
        self._began = time.perf_counter()
        if not self._is_actor:  # An Actor's library often asks once more after its trial's end.
            guard.when_ended(self._require_no_lost_request)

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
                self._lapse = Lapse(self._role, _plugins_line(), self.loop)
                self._guard.when_ended(lambda: server.revoke(key, self._lapse_to_note()))
            return self._endpoint

    async def complete(self, request: Request) -> Reply:
        with self._as_refusals():
            return await self._model.complete(
                request.messages,
                max_tokens=request.max_tokens,
                role=self._role + _SUFFIX,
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

    def _lapse_to_note(self) -> Lapse | None:
        """Return where to note a late use of the key, or None if the plugin is not to blame.

        An update or a memory that vrl itself has cut short could not know that it had to stop.
        """
        return self._lapse if self._is_actor or self._guard.ended_by_itself else None

    def _require_no_lost_request(self) -> None:
        if misuse := misuse_since(self._began, self._role, self.loop):
            self._guard.not_the_plugins(ConfigError(misuse))

    @contextlib.contextmanager
    def _as_refusals(self) -> Iterator[None]:
        """Turn an exception into an HTTP refusal, and end the plugin's call where it would have.

        Whatever the plugin's library then makes of the error, it is too late to be scored.
        """
        try:
            yield
        except TrialOver:
            if self.is_over and (lapse := self._lapse_to_note()):
                lapse.note_use()  # The turn ended while this request was under way.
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


def _plugins_line() -> str:
    """Name the line of the plugin's code that is running: the innermost outside the core."""
    for frame, line in traceback.walk_stack(None):
        if not Path(frame.f_code.co_filename).is_relative_to(_CORE):
            return f"{frame.f_code.co_filename}, line {line},"
    return "an unknown line"
