"""The paper's MiniWoB setting, end to end: 64 families, five conditions, T = 6.

`vrl run` plays it against a loopback server that takes 1 s a call. The scripted model takes three
calls a trial, and fails a quarter of first trials and 70% of later ones. It wins with the real
actions that the tests' solvers found beforehand, and fails by leaving out the last one. The command
is timed from start to exit, and the memory is that of it and its browser together.

--full plays the paper's ten episodes of each family, 640 cases. Without it there are two.
"""

import asyncio
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.figures import show
from benchmarks.scale import CONDITIONS
from benchmarks.studies import measured_run
from tests.envs.miniwob import paper_solvers  # noqa: F401 (it registers them)
from tests.envs.miniwob.play import play
from tests.loopback import Loopback
from tests.studies import served_by, study, trials
from vrl_core.runtime.plugins.digests import short_digest
from vrl_plugins_envs.miniwob import MiniWoB

IDLE = "movemouse(\"//div[@id='query']\")"
TRIALS = 6


async def solutions(episodes):
    """By the start of a trial: whether it is a first one, and the actions that win it."""
    environment, found = MiniWoB(episodes=episodes), {}
    cases = [case.id for case in environment.cases()]
    failing = set(random.Random(0).sample(cases, len(cases) // 4))
    jobs = iter([(c, t) for c in cases for t in range(1, TRIALS + 1) if t == 1 or c in failing])

    async def work():
        for case, trial in jobs:
            played = await play(environment, case, trial=trial)
            chance = 0.3 if trial > 1 else float(case not in failing)
            start = "{}\n\nObservation 0: {}".format(*played.observations[:2])
            found.setdefault(short_digest(start), (chance, played.actions))

    try:
        await asyncio.gather(*(work() for _ in range(4)))
    finally:
        await environment.close()
    return found


def scripted(known):
    rng = random.Random(0)

    def answer(request):
        if request.messages[0][0] != "system":
            return '<cheatsheet>Finish.</cheatsheet> {"operations": [{"content": "Finish."}]}'
        start = short_digest(request.messages[1][1].partition("Task: ")[2])
        chance, (*most, last) = known.get(start, (0, [IDLE]))
        turn = len(request.messages) // 2
        block = [[IDLE], most or [IDLE], [last if rng.random() < chance else IDLE]][turn - 1]
        return "Thought: On with it.\nAction: " + "\n".join(block)

    return answer


def main(full):
    episodes = "20-29" if full else "20-21"
    known = asyncio.run(solutions(episodes))
    with (
        tempfile.TemporaryDirectory() as name,
        Loopback(scripted(known), 1, record=False) as server,
    ):
        environment = {"plugin": "miniwob", "episodes": episodes, "turns": 3}
        config = study(CONDITIONS, model=served_by(server), environment=environment, trials=TRIALS)
        measured = measured_run({**config, "limits": {}}, Path(name))
        lines = trials(Path(name, "run"))
    for label, is_first in (("first", True), ("later", False)):
        failed = [not line["success"] for line in lines if (line["trial"] == 1) == is_first]
        show(
            f"{len(failed):,} {label} trials, of which failed", 100 * sum(failed) / len(failed), "%"
        )
    show(
        f"the study, with {server.count:,} calls",
        measured.seconds,
        "s",
        at_most=300 if full else None,
    )
    show("  peak memory", measured.peak_mb, "MB", at_most=3000)


if __name__ == "__main__":
    main("--full" in sys.argv)
