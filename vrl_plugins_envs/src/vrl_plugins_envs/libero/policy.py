"""A connection to an OpenPI policy server. It makes one attempt at a call; the run retries."""

import ipaddress
import json
import os
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import websockets
from websockets.asyncio.client import ClientConnection, connect

from vrl_core import Halt, Outage, ServiceReply
from vrl_plugins_envs.libero import openpi

ACTION_SIZE = 7
MAX_FRAME_BYTES = 16 * 2**20
SHOWN_CHARS = 2000
ERRORS_IN_A_ROW = 3
"""After this many errors on one request, the study stops, since retrying does not help."""


class PolicyClient:
    """Connects at its first call, so that an episode that is replayed needs no server.

    `chunk` is how many actions of each reply are used.
    """

    def __init__(self, url: str, key_variable: str | None, chunk: int) -> None:
        self._url, self._key_variable, self._chunk = url, key_variable, chunk
        self._key = os.environ.get(key_variable or "", "").strip()
        self._connection: ClientConnection | None = None
        self._served = ""
        self._errors = 0

    async def infer(self, request: bytes) -> ServiceReply:
        """Return, as JSON, the actions that are to be executed before the next call."""
        try:
            if self._connection is None:
                self._connection = await self._connect()
                self._served = self._identity(await self._receive(self._connection))
            await self._connection.send(request)
            actions = self._actions(await self._receive(self._connection))
        except BaseException as error:
            await self._abort_connection()  # a late reply on it would be taken for the next call's
            if isinstance(error, OSError | websockets.WebSocketException):
                raise Outage(f"the policy at {self._url} does not answer: {error}") from None
            raise
        self._errors = 0
        return ServiceReply(json.dumps(actions), self._served)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _abort_connection(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.transport.abort()
            await connection.wait_closed()

    async def _connect(self) -> ClientConnection:
        if self._key_variable and not (self._key and self._key.isprintable()):
            raise Halt(f"api_key_env: set {self._key_variable} to the policy server's key.")
        try:
            return await connect(
                self._url,
                additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else None,
                compression=None,
                max_size=MAX_FRAME_BYTES,
                # OpenPI's server answers nothing, not even a handshake, while it computes.
                open_timeout=None,
                ping_interval=None,
                proxy=None if _is_this_machine(self._url) else True,
                close_timeout=1,
            )
        except websockets.InvalidStatus as refusal:
            status = refusal.response.status_code
            if status in (408, 429) or status >= 500:
                raise
            raise Halt(
                f"policy: {self._url} answers with status {status}. Check that it is an OpenPI "
                "server and, if it wants a key, that `api_key_env` names it."
            ) from None

    async def _receive(self, connection: ClientConnection) -> dict[Any, Any]:
        frame = await connection.recv()
        if isinstance(frame, str):
            self._errors += 1
            fault = Halt if self._errors >= ERRORS_IN_A_ROW else Outage
            text = frame.replace(self._key, "[key]") if self._key else frame
            raise fault(f"the policy at {self._url} raised an error:\n{text[-SHOWN_CHARS:]}")
        try:
            message = openpi.unpack(frame)
        except ValueError:
            message = None
        if not isinstance(message, dict):
            raise Halt(f"policy: {self._url} does not speak OpenPI's protocol. Check the address.")
        return message

    def _identity(self, metadata: dict[Any, Any]) -> str:
        """Return what tells this policy from another: its metadata or, with none, its address."""
        if not metadata:
            return f"no metadata, at {self._url}"
        return json.dumps(_plain(metadata), sort_keys=True, default=repr, ensure_ascii=False)

    def _actions(self, reply: dict[Any, Any]) -> Any:
        try:
            actions = np.asarray(reply["actions"], np.float64)
        except (KeyError, TypeError, ValueError):
            raise Halt(f"policy: {self._url} replies with no array of `actions`.") from None
        if actions.ndim != 2 or actions.shape[1] != ACTION_SIZE or len(actions) < self._chunk:
            raise Halt(
                f"policy: {self._url} gives actions of shape {actions.shape}, and LIBERO needs "
                f"({self._chunk} or more, {ACTION_SIZE}). Serve a LIBERO policy, or lower "
                "`replan_steps`."
            )
        if not np.isfinite(actions[: self._chunk]).all():
            raise Halt(
                f"policy: {self._url} gives actions that are not numbers. Check its weights."
            )
        return actions[: self._chunk].tolist()


def _is_this_machine(url: str) -> bool:
    """Return whether an address is local, and so must not be reached through a proxy."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value
