"""The harness's CPU time per model call, against inspect_ai's.

Both hold the same ten-turn conversations, 64 at a time, through the `openai` SDK, with one
loopback server that answers at once. vrl runs a study through `vrl_core.run`, journal on, and
inspect_ai runs an eval, log on, that replays the prompts which vrl sent. Neither shows progress.

Each harness has a process of its own, apart from the server's. The figure is that process's CPU
time, on all its threads, over one whole run, divided by the calls that the server counted. A short
run before it pays for the imports, which are shown apart. The two take turns, and the best round
of each counts.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.figures import peer_python, show
from benchmarks.overhead_vrl import TURNS
from tests.loopback import Loopback

HERE = Path(__file__).parent
REPLY = "Thought: The next room may hold the key, so I will go on.\nAction: go forward"


def measure(python, script, server, conversations, *more):
    before = server.count
    with tempfile.TemporaryDirectory() as folder:
        command = [python, HERE / script, server.url, folder, str(conversations), *more]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=folder).stdout
    assert server.count - before == (1 + conversations) * TURNS
    start_up, run = json.loads(output.splitlines()[-1])
    return 1000 * run / (conversations * TURNS), start_up


def main(full):
    conversations, rounds = (1024, 3) if full else (256, 2)
    peer = peer_python("inspect_ai", "inspect_ai", "openai")
    with Loopback(REPLY) as server:
        measure(sys.executable, "overhead_vrl.py", server, 1)
    script = json.dumps(
        [text for role, text in server.requests[-1].messages if role != "assistant"]
    )
    ours, theirs = [], []
    with Loopback(REPLY, record=False) as server:
        for _ in range(rounds):
            ours.append(measure(sys.executable, "overhead_vrl.py", server, conversations))
            theirs.append(measure(peer, "overhead_peer.py", server, conversations, script))
    for name, (per_call, start_up) in {"vrl": min(ours), "inspect_ai": min(theirs)}.items():
        show(f"{name}: CPU for imports and the first conversation", start_up, "s")
        show(f"{name}: CPU per model call", per_call, "ms")
    show("CPU per model call, vrl / inspect_ai", min(ours)[0] / min(theirs)[0], "x", at_most=0.2)


if __name__ == "__main__":
    main("--full" in sys.argv)
