"""What the Gymnasium adapter adds to a step.

Plays the same HotPotQA episodes twice, on the worked examples that ship with the benchmark: by
awaiting the environment directly, and through `gymnasium.make`. The difference in CPU time is the
adapter's. Each figure is the best of five rounds.
"""

import asyncio
import time

import gymnasium

from benchmarks.figures import show
from vrl_plugins_envs.hotpotqa.environment import EXAMPLES

EPISODES = 200
ACTIONS = ["Search[Quillmere]", "Lookup[river]"] * 25


async def directly(environment, case):
    resets = steps = 0
    for _ in range(EPISODES):
        began = time.process_time()
        async with environment.open(case, 1) as episode:
            opened = time.process_time()
            for action in ACTIONS:
                await episode.step(action)
                await episode.actions()
            resets, steps = resets + opened - began, steps + time.process_time() - opened
    return resets, steps


def adapted(env, case):
    resets = steps = 0
    for _ in range(EPISODES):
        began = time.process_time()
        env.reset(options={"case": case.id})
        opened = time.process_time()
        for action in ACTIONS:
            env.step(action)
        resets, steps = resets + opened - began, steps + time.process_time() - opened
    return resets, steps


def best(play):
    resets, steps = map(min, zip(*(play() for _ in range(5)), strict=True))
    return 1e6 * resets / EPISODES, 1e6 * steps / EPISODES / len(ACTIONS)


def main():
    options = {"data": EXAMPLES, "steps": len(ACTIONS)}
    with gymnasium.make("vrl_plugins_envs:vrl/HotPotQA-v0", **options) as env:
        environment, case = env.unwrapped.environment, env.unwrapped.cases[0]
        own_reset, own_step = best(lambda: asyncio.run(directly(environment, case)))
        reset, step = best(lambda: adapted(env, case))
    show("HotPotQA's own step", own_step, "µs")
    show("The adapter adds to a step", step - own_step, "µs")
    show("The adapter adds to a reset", reset - own_reset, "µs")


if __name__ == "__main__":
    main()
