"""A trial of ALFWorld (load, reset, 30 steps), against the original engine.

The original plays a random walk on each of 12 valid_seen games (all 140 with --full, which takes
a quarter of an hour). We then play the same commands through the public interface, each game cold:
a new environment object, and a file that this process has never read. Both sides are timed in CPU
seconds, without their imports. The original always lists the admissible commands and we do so only
when asked, so that is timed apart. Every state is compared. Last, 256 trials are run at once.

The games come from $VRL_REFERENCE_DATA/alfworld/put, or else from `vrl data fetch alfworld`.
Installing the original compiles two packages, once, and needs Linux and a C++ compiler.
"""

import asyncio
import gc
import json
import os
import random
import sys
import time
from pathlib import Path

from benchmarks.alfworld_peer import record
from benchmarks.figures import show
from vrl_core import cache_folder
from vrl_plugins_envs.alfworld import ALFWorld

STEPS = 30
AT_ONCE = 256


async def play(environment, case, commands, *, listing):
    """The states of a trial, in the form that the peer gives them."""
    async with environment.open(case, 1) as episode:
        states = [[None, episode.observation, False, listing and await episode.actions()]]
        for command in commands:
            result = await episode.step(command)
            admissible = listing and await episode.actions()
            states.append([command, result.observation, result.success, admissible])
            await asyncio.sleep(0)
    return states


async def main(full):
    reference = os.environ.get("VRL_REFERENCE_DATA")
    data = Path(reference, "alfworld/put") if reference else cache_folder("alfworld")
    paths = sorted(data.glob("json_2.1.1/valid_seen/*/*/game.tw-pddl"))
    paths = [path for path in paths if json.loads(path.read_bytes()).get("solvable")]
    if not paths:
        sys.exit(f"There are no games in {data}. Run `vrl data fetch alfworld`.")
    rng = random.Random()
    paths = rng.sample(paths, len(paths) if full else 12)
    theirs = record([{"path": str(x), "seed": rng.random(), "steps": STEPS} for x in paths])

    gc.freeze()  # the peer's transcripts are not ours to scan

    cold, listings, trials, differing = [], 0.0, [], 0
    for path, walk in zip(paths, theirs, strict=True):
        commands = [state[0] for state in walk["states"][1:]]
        start = time.process_time()
        environment = ALFWorld(data=data, split="valid_seen")
        (case,) = environment.select(["/".join(path.parts[-4:-1])])
        await play(environment, case, commands, listing=False)
        cold.append((middle := time.process_time()) - start)
        states = await play(environment, case, commands, listing=True)
        listings += time.process_time() - middle
        differing += sum(a != b for a, b in zip(states, walk["states"], strict=True))
        trials.append((case, commands, walk["states"]))

    original, count = sum(walk["seconds"] for walk in theirs), len(paths)
    show("ALFWorld trial, original", original / count * 1e3, "ms")
    show("ALFWorld trial, from a cold game", sum(cold) / count * 1e3, "ms")
    show("  times faster", original / sum(cold), "x", at_least=300)
    show(
        "  the first of the process, which compiles the rules", theirs[0]["seconds"] / cold[0], "x"
    )
    show(
        "  with a second play that lists admissible commands",
        original / (sum(cold) + listings),
        "x",
    )
    show(f"States that differ, of {count * (STEPS + 1)}", differing, at_most=0)

    crowd = [trials[index % count] for index in range(AT_ONCE)]
    start = time.process_time()
    played = await asyncio.gather(*(play(environment, *x[:2], listing=True) for x in crowd))
    show(f"{AT_ONCE} concurrent trials, with admissible commands", time.process_time() - start, "s")
    wrong = sum(ours != trial[2] for ours, trial in zip(played, crowd, strict=True))
    show("  trials that differ from the original", wrong, at_most=0)


if __name__ == "__main__":
    asyncio.run(main(full="--full" in sys.argv))
