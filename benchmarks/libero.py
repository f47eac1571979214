"""An episode of LIBERO of 220 steps, with a policy call every five, against OpenPI's loop.

Both sides play the same case against one scripted server, after a short episode that loads the
scene. Each is timed from its reset to its last step. Our CPU time is that of this process, which
also holds the server, and of the worker; the peer's is its own alone. All 44 requests are compared.
"""

import asyncio
import time

import psutil

from benchmarks import libero_peer
from benchmarks.figures import show
from vrl_core import build_environment
from vrl_plugins_envs.libero import Libero
from vrl_plugins_envs.libero.scripted import fetch_the_soup, policy_server

STEPS = 220
WARM_UP = 5
SUITE = "libero_object"


def never_lets_go(observation):
    """Carry the can to the basket and hold it there, so that the episode has its full length."""
    actions = fetch_the_soup(observation)
    if observation["observation/state"][1] > 0.1:
        actions[:, [2, 6]] = 0, 1
    return actions


def cpu_seconds():
    workers = (child.cpu_times() for child in psutil.Process().children())
    return time.process_time() + sum(each.user + each.system for each in workers)


async def ours(environment, case):
    try:
        for steps in (WARM_UP, STEPS):
            began = cpu_seconds(), time.perf_counter()
            async with environment.open(case, 1) as episode:
                result = await episode.step(f"run({episode.task!r}, {steps})")
            cpu, clock = cpu_seconds() - began[0], time.perf_counter() - began[1]
    finally:
        await environment.close()
    return {"steps": result.cost, "cpu": cpu, "clock": clock, "prompt": episode.task}


def main():
    frames = []
    with policy_server(never_lets_go, frames=frames) as url:
        options = {"python": libero_peer.libero_python(), "suite": SUITE, "policy": url}
        environment, [case], _ = build_environment(Libero, options | {"cases": ["0/0"]})
        mine = asyncio.run(ours(environment, case))
        sent = len(frames)
        episode = {"suite": SUITE, "name": case.family, "state": 0, "prompt": mine["prompt"]}
        _, peer = libero_peer.play(url, [episode | {"steps": n} for n in (WARM_UP, STEPS)])
    assert mine["steps"] == peer["steps"] == STEPS
    assert frames[:sent] == frames[sent:], "the two sides sent different requests"
    show("requests that equal openpi-client's, byte for byte", sent)
    for measure, name in (("cpu", "CPU time"), ("clock", "time by the clock")):
        show(f"{name}, OpenPI's loop", peer[measure], "s")
        show(f"{name}, ours", mine[measure], "s")
        show(f"{name}, ours over OpenPI's", mine[measure] / peer[measure], at_most=0.25)


if __name__ == "__main__":
    main()
