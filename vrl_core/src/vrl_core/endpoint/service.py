"""What stands behind one key of the endpoint, and the ways in which a request is turned down."""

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
    """A sound request that cannot be served. It stops the study, as it is no method's failure."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code="unsupported")


class Service(Protocol):
    """The server calls the methods on `loop`. They raise nothing but `Refusal`."""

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
