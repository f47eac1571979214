"""How much of the Actor's input repeats the start of an earlier request, as caches need.

The paper's five conditions play three trials at each benchmark's own step budget, with a scripted
model that wanders. A request's repeated part is its longest common prefix, in characters, with any
request that the server received before it. It uses the real games and catalogue where
VRL_REFERENCE_DATA names them, and else the tests' small ones.
"""

import bisect
import os
import random
import re
import tempfile
from pathlib import Path

from benchmarks.figures import show
from benchmarks.scale import CONDITIONS
from tests.envs.alfworld.games import write_games
from tests.envs.webshop.catalogue import write_catalogue
from tests.loopback import Loopback
from tests.studies import run, served_by, study

rng = random.Random(0)


def wander(request):
    if request.messages[0][0] != "system":
        lesson = " ".join(f"lesson{rng.randrange(1000)}" for _ in range(100))
        return f'<cheatsheet>{lesson}</cheatsheet> {{"operations": [{{"content": "{lesson}"}}]}}'
    opening, page = request.messages[1][1], request.messages[-1][1]
    if "WebShop" in opening:
        words = re.findall(r"[a-z]+", opening.rpartition("Task:")[2])
        links = [f"click[{link}]" for link in re.findall(r"\bB0\w{8}|Next >|Features|< Prev", page)]
        actions = links or [f"search[{' '.join(rng.sample(words, 5))}]"]
    else:
        actions = [f"go to {place}" for place in re.findall(r"\ba (\w+ \d+)", opening)]
    return f"Thought: I will try option {rng.randrange(1000)} next.\nAction: {rng.choice(actions)}"


def repeated_share(texts):
    seen, repeated = [""], 0
    for text in texts:
        place = bisect.bisect(seen, text)
        neighbours = seen[place - 1 : place + 1]
        repeated += max(len(os.path.commonprefix([text, other])) for other in neighbours)  # noqa: RUF071
        seen.insert(place, text)
    return repeated / sum(map(len, texts))


def main(folder):
    if reference := os.environ.get("VRL_REFERENCE_DATA"):
        data = {"alfworld": Path(reference, "alfworld/move"), "webshop": Path(reference, "webshop")}
    else:
        write_games(folder)
        data = {"alfworld": folder, "webshop": write_catalogue(folder / "shop")}
    for name, path in data.items():
        with Loopback(wander) as server:
            environment = {"plugin": name, "data": str(path), "limit": 4}
            run(study(CONDITIONS, model=served_by(server), environment=environment), folder / name)
        texts = [each.text for each in server.requests if each.messages[0][0] == "system"]
        share = 100 * repeated_share(texts)
        show(
            f"{name}: Actor input that repeats a prefix, {len(texts):,} calls",
            share,
            "%",
            at_least=70,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
