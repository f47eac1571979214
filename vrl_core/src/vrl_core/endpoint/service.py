"""What the server calls to answer a request, and the errors with which it turns one down."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

from vrl_core.contract.calls import Embeddings, Reply, Request

MODEL_NAME = "vrl"
"""Whichever name a client sends, it is the study's model that answers."""


class Refusal(Exception):
    """Becomes an error response that a client does not retry."""

    def __init__(self, message: str, status: int = 400, code: str = "invalid_request") -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Unsupported(Refusal):
    """A valid request that this server cannot serve.

    It stops the study, since it must not be scored as a failure of the method.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message, code="unsupported")


class Service(Protocol):
    """The model behind one key. The server calls its methods on `loop`.

    They raise nothing but `Refusal`.
    """

    @property
    def loop(self) -> asyncio.AbstractEventLoop: ...

    @property
    def thread(self) -> int:
        """The id of the thread that runs `loop`."""

    @property
    def is_over(self) -> bool:
        """The key's time has passed, so `loop` may no longer be running."""

    async def complete(self, request: Request) -> Reply: ...

    async def embed(self, texts: Sequence[str]) -> Embeddings: ...

    def stop_study(self, reason: str) -> None:
        """Keep the plugin's turn from being scored, whatever its library makes of the error."""
