"""A server that speaks OpenPI's protocol, with a script where the policy would be.

    python -m vrl_plugins_envs.libero.scripted --port 8000

It tries a study's plumbing on a machine with no GPU. Its scores say nothing about any policy, and
its metadata, which reports print, says so.
"""

import argparse
import contextlib
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any

import numpy as np
import websockets
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from vrl_plugins_envs.libero import openpi

METADATA = {"policy": "scripted, for tests; not a trained policy"}
HORIZON = 10
OPEN, CLOSE = -1.0, 1.0
CAN = np.array([-0.12, -0.24, 0.045])
"""Where the first task of `libero_object` always has its can of soup."""
BASKET = np.array([0.0, 0.255, 0.2])
CARRYING_HEIGHT = 0.24
GAIN = 15.0
"""The command, held for five steps, that moves the hand about one metre."""


def fetch_the_soup(observation: Mapping[str, Any]) -> Any:
    """Put the can in the basket if the prompt names the soup. It never looks at the images."""
    state = observation["observation/state"]
    hand, gap = state[:3], state[6] - state[7]
    if "soup" not in observation["prompt"]:
        goal, grip = hand, OPEN
    elif 0.02 < gap < 0.07:
        goal, grip = _carry(hand)
    elif np.linalg.norm((CAN - hand)[:2]) > 0.015:
        goal, grip = np.array([*CAN[:2], BASKET[2]]), OPEN
    else:
        is_around_the_can = hand[2] < CAN[2] + 0.015 and gap > 0.02
        goal = CAN
        grip = CLOSE if is_around_the_can else OPEN
    move = np.clip(GAIN * (goal - hand), -1, 1)
    return np.tile([*move, 0, 0, 0, grip], (HORIZON, 1))


def _carry(hand: Any) -> tuple[Any, float]:
    if np.linalg.norm((BASKET - hand)[:2]) < 0.02:
        return BASKET, OPEN
    towards = BASKET if hand[2] > BASKET[2] else hand
    return np.array([*towards[:2], CARRYING_HEIGHT]), CLOSE


@contextlib.contextmanager
def policy_server(
    policy: Callable[[Mapping[str, Any]], Any] = fetch_the_soup,
    *,
    port: int = 0,
    metadata: Mapping[str, Any] = METADATA,
    frames: list[bytes] | None = None,
) -> Iterator[str]:
    """Serve on loopback from a thread, and give the address. `frames` collects the requests."""

    def converse(connection: ServerConnection) -> None:
        with contextlib.suppress(websockets.ConnectionClosed):
            connection.send(openpi.pack(metadata))
            while True:
                frame = connection.recv(decode=False)
                if frames is not None:
                    frames.append(frame)
                try:
                    actions = policy(openpi.unpack(frame))
                except Exception:
                    connection.send(traceback.format_exc())
                    connection.close(websockets.CloseCode.INTERNAL_ERROR)
                    return
                connection.send(openpi.pack({"actions": actions, "server_timing": {"infer_ms": 0}}))

    def health(connection: ServerConnection, request: Request) -> Response | None:
        return connection.respond(HTTPStatus.OK, "OK\n") if request.path == "/healthz" else None

    with serve(converse, "127.0.0.1", port, compression=None, process_request=health) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a scripted stand-in for a LIBERO policy.")
    parser.add_argument("--port", type=int, default=8000)
    with policy_server(port=parser.parse_args().port) as url:
        print(f"Serving a scripted policy at {url}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
