"""Plays games on the original ALFWorld engine, for the benchmark and the optional comparison test.

`record` runs this file in the peer's own environment. There, one engine is reused for all games and
driven directly, which is the fastest way to use it. A walk follows its script, and then picks a
verb and one of its admissible commands at random; one time in five it sends an earlier state's
command, which may no longer be admissible.
"""

import json
import random
import subprocess
import sys
import time

PEER = "alfworld", "alfworld==0.4.2", "textworld==1.8.0"


def record(jobs):
    """For each job (`path`, `seed`, `steps`, `script`), its `states` and the CPU `seconds`."""
    from benchmarks.figures import peer_python

    command = [peer_python(*PEER), "-P", __file__]
    done = subprocess.run(command, input=json.dumps(jobs), stdout=subprocess.PIPE, text=True)
    done.check_returncode()
    return [json.loads(line) for line in done.stdout.splitlines()]


def walk(engine, path, seed, steps, script=()):
    rng, states, earlier = random.Random(seed), [], []

    def note(command, state):
        admissible = state["admissible_commands"]
        states.append([command, state.feedback, bool(state["won"]), admissible])
        earlier.extend(admissible)

    start = time.process_time()
    engine.load(path)
    note(None, engine.reset())
    for step in range(steps):
        admissible = states[-1][3]
        verb = rng.choice(sorted({each.split()[0] for each in admissible}))
        fitting = [each for each in admissible if each.split()[0] == verb]
        command = rng.choice(earlier if rng.random() < 0.2 else fitting)
        command = script[step] if step < len(script) else command
        note(command, engine.step(command)[0])
    return {"states": states, "seconds": time.process_time() - start}


if __name__ == "__main__":
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
    from textworld import EnvInfos
    from textworld.envs.pddl import PddlEnv

    engine = AlfredDemangler(PddlEnv(EnvInfos(won=True, admissible_commands=True)))
    for job in json.load(sys.stdin):
        print(json.dumps(walk(engine, **job)), flush=True)
