"""Scripted policies for the stand-in simulator."""

import contextlib
import socket

import numpy as np


def reach(observation):
    """Move along x if told to reach. The sixth action of a chunk must never be executed."""
    actions = np.zeros((10, 7), np.float32)
    actions[:5, 0] = "reach" in observation["prompt"]
    actions[:5, 1] = np.arange(5) / 10
    actions[5:] = -1
    return actions


def sampling(seed=0):
    """As on OpenPI's server, a reply depends on all the calls before it."""
    rng = np.random.default_rng(seed)

    def policy(observation):
        actions = reach(observation)
        actions[:, 2] = rng.uniform(-1, 1, 10)
        return actions

    return policy


@contextlib.contextmanager
def no_server():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{held.getsockname()[1]}"
