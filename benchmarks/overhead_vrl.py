"""vrl's side of `benchmarks.overhead`. Arguments: the server, a folder, how many conversations."""

import contextlib
import sys
import time
from pathlib import Path

import attrs

import vrl_core
from vrl_core import Case, Environment, Episode, StepResult

TURNS = 10
ROOM = "You see a desk, two shelves, a locked cabinet and a door that leads further on. " * 5


@attrs.define
class Walk(Episode):
    task: str
    observation: str = f"Room 0. {ROOM}"
    room: int = 0

    async def step(self, action):
        self.room += 1
        return StepResult(f"Room {self.room}. {ROOM}", success=self.room == TURNS)


@attrs.define
class Corridors(Environment):
    count: int
    rules = "Walk through the rooms, one action a turn. The only action is: go forward. " * 10

    def cases(self):
        return [Case(str(number)) for number in range(self.count)]

    def open(self, case, trial):
        return contextlib.nullcontext(Walk(f"Reach the end of corridor {case.id}."))


def run(url, out, conversations):
    study = {
        "trials": 1,
        "environments": {"corridors": {"plugin": Corridors, "count": conversations}},
        "models": {"openai": {"model": "gpt-4.1-mini", "base_url": url}},
        "conditions": {"retry": {}},
        "limits": {"concurrency": 64, "episodes": 64},
    }
    vrl_core.run(study, out=out, progress=False)


if __name__ == "__main__":
    url, folder, conversations = sys.argv[1:]
    run(url, Path(folder, "warm-up"), 1)
    start_up = time.process_time()
    run(url, Path(folder, "run"), int(conversations))
    print([start_up, time.process_time() - start_up])
