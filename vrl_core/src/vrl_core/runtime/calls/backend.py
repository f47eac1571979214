"""One attempt at a call, on a model plugin that cannot be trusted to behave."""

import traceback

import attrs

from vrl_core.contract.calls import Reply, Request
from vrl_core.contract.codec import decode, encode
from vrl_core.contract.errors import ConfigError, Halt, Outage
from vrl_core.contract.specs import Model
from vrl_core.contract.vectors import as_reply
from vrl_core.protocol.deadlines import deadline
from vrl_core.protocol.faults import plugins_error
from vrl_core.protocol.threads import PluginThread
from vrl_core.runtime.plugins.secrets import Secrets


class Refused(Halt):
    """The provider turned the request down for good, and did not bill it."""


@attrs.frozen
class Backend:
    """A model plugin, with its deadline. It redacts the model's keys from its replies."""

    model: Model
    seconds: float
    history_chars: int
    keys: Secrets = attrs.Factory(lambda self: Secrets(self.model.secrets), takes_self=True)

    async def generate(self, request: Request, encoded: bytes, thread: PluginThread) -> Reply:
        """Return the model's reply. Whatever else happens becomes an `Outage` or a `Halt`."""
        try:
            async with deadline(self.seconds):
                if request.embed:
                    texts = [message.content for message in request.messages]
                    return as_reply(await thread.call(self.model.embed, texts), len(texts))
                return self.as_stored(await thread.call(self.model.generate, request), encoded)
        except BaseException as raised:
            error = plugins_error(raised)
        raise self._as_fault(error)

    def _as_fault(self, error: Exception) -> Outage | Halt:
        if isinstance(error, Outage):
            return error
        if isinstance(error, TimeoutError):
            return Outage(f"no reply within {self.seconds:g} s")
        if isinstance(error, ConnectionError):
            return Outage(repr(error))
        if isinstance(error, Halt | ConfigError):
            refused = Refused(str(error))
            vars(refused).update(vars(error))  # This keeps a Halt's `outcome` and the like.
            return refused
        trace = "".join(traceback.format_exception(error))
        return Halt(f"the plugin raised an exception.\n{trace}")

    def as_stored(self, reply: object, encoded_request: bytes) -> Reply:
        """Pass a reply through the codec, so that it is now just as a resume will read it."""
        if not isinstance(reply, Reply):
            raise TypeError(f"generate() has to return a vrl_core.Reply, not {reply!r}")
        return decode(self.keys.redact_echo(encode(reply), encoded_request), Reply)
