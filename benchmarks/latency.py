"""How close a study comes to the time that the model's latency alone requires.

`vrl run` plays ALFWorld games against a loopback server that takes 1 s a call, with 256 calls in
flight. The limit is calls / 256 seconds, and the study is sized so that its longest chain of calls
is a tenth of that. The command is timed from start to exit, its report included.
"""

import tempfile
from pathlib import Path

from benchmarks.figures import show
from benchmarks.studies import measured_run
from tests.envs.alfworld.games import write_games
from tests.loopback import Loopback
from tests.studies import served_by, study

IN_FLIGHT, STEPS = 256, 2
CHAIN = STEPS + 1 + STEPS
CALLS_PER_PAIR = STEPS + STEPS + 2 * (1 + STEPS)


def main():
    with tempfile.TemporaryDirectory() as name, Loopback("Action: look", 1, record=False) as server:
        folder = Path(name)
        games = len(write_games(folder))
        config = study(
            {"retry": {}, "reflexion": {}, "vex2": {}},
            model=served_by(server, model="gpt-5.4-nano"),
            environment={"plugin": "alfworld", "data": name, "steps": STEPS},
            limits={"concurrency": IN_FLIGHT},
            trials=2,
            repeats=10 * CHAIN * IN_FLIGHT // CALLS_PER_PAIR // games,
        )
        seconds = measured_run(config, folder).seconds
    limit = server.count / IN_FLIGHT
    show(f"{server.count:,} calls of 1 s, {server.peak_in_flight} in flight", seconds, "s")
    show("  against the time that latency alone requires", seconds / limit, "x", at_most=1.15)


if __name__ == "__main__":
    main()
