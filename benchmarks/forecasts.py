"""How often the cost interval from a pilot of 30 pairs holds what the study really costs.

Each benchmark is played once, in full, by a scripted model. Each case has a difficulty. On a trial
the model either knows a way through or wanders, for up to the whole budget, so costs are skewed as
real ones are. Each seed then gives another order, and `vrl plan`'s forecast is made from the first
30 pairs of it. It needs the data that VRL_REFERENCE_DATA names.

    python -m benchmarks.forecasts [--full]
"""

import asyncio
import gzip
import json
import os
import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.figures import show
from benchmarks.paper_miniwob import IDLE
from tests.envs.miniwob.play import play
from tests.studies import run, study
from vrl_core.runtime.evidence.evidence import Evidence
from vrl_core.runtime.evidence.history import StudyHistory
from vrl_core.runtime.run.prepared import prepare
from vrl_core.runtime.store import tallies
from vrl_core.runtime.store.reader import Run
from vrl_core.runtime.study.loading import load
from vrl_core.runtime.study.order import shuffled
from vrl_core.tools.plan.pilot import Extent, Pilot
from vrl_plugins_envs.miniwob import MiniWoB

PILOT = 30


def scripted(way_through, wander):
    """`way_through(opening)` gives a case's winning actions, and `wander` any other action."""

    def answer(request):
        if request.messages[0].role != "system":
            return "Try another way. " * 30
        opening, *turns = (message.content for message in request.messages[1:])
        opening = opening.rpartition("Task: ")[2]
        luck = random.Random(request.seed)
        chance = expit(random.Random(opening).gauss(0, 2.5))
        sure = "I know" in turns[0] if turns else luck.random() < chance
        actions = way_through(opening) if sure else []
        if len(turns) // 2 < len(actions):
            return f"Thought: I know this.\nAction: {actions[len(turns) // 2]}"
        page = turns[-1] if turns else opening
        return f"Thought: Let me see.\nAction: {wander(opening, page, luck, sure)}"

    return answer


def known(ways):
    return lambda opening: next((ways[start] for start in ways if start in opening), [])


def alfworld(data):
    with gzip.open(data / "alfworld/expected/valid_unseen.move.jsonl.gz") as file:
        games = list(map(json.loads, file))

    def way_through(opening):
        for game in games:
            room, task = game["intro"].split("\n\n")[-2:]
            if room in opening and task.partition(": ")[2].strip() in opening:
                return [step["command"] for step in game["win"]]
        return []

    def wander(opening, page, luck, sure):
        return f"go to {luck.choice(re.findall(r'a ([a-z]+ [0-9]+)', opening))}"

    return {"data": str(data / "alfworld/move")}, scripted(way_through, wander)


def hotpotqa(data):
    path = data / "hotpotqa/train_easy_medium_200.json"
    ways = {
        each["question"].strip(): ["Search[it]", f"Finish[{each['answer']}]"]
        for each in json.loads(path.read_bytes())
    }

    def wander(opening, page, luck, sure):
        return (
            "Finish[no idea]" if luck.random() < 0.2 else f"Search[{luck.choice(opening.split())}]"
        )

    return {"data": str(path)}, scripted(known(ways), wander)


def webshop(data):
    def wander(opening, page, luck, sure):
        """Where it is sure, it buys the first hit as it comes."""
        links = re.findall(r"\bB0\w{8}|Features|< Prev", page)
        if sure and "Buy Now" in page:
            return "click[Buy Now]"
        if links:
            return f"click[{links[0] if sure else luck.choice(links)}]"
        return f"search[{' '.join(re.findall('[a-z]+', opening)[:15])}]"

    options = {"data": str(data / "webshop"), "goals": "synthetic", "limit": 200}
    return options, scripted(lambda opening: [], wander)


def miniwob(data):
    options = {"episodes": "20-21", "reset": "fixed"}

    async def solutions():
        environment, ways = MiniWoB(**options), {}
        try:
            for case in environment.cases():
                played = await play(environment, case.id)
                ways["{}\n\nObservation 0: {}".format(*played.observations[:2])] = played.actions
        finally:
            await environment.close()
        return ways

    def wander(opening, page, luck, sure):
        return 'click_xpath("//button")' if luck.random() < 0.15 else IDLE

    return options | {"steps": 30}, scripted(known(asyncio.run(solutions())), wander)


def intervals(config, folder, seeds):
    """Yield each seed's interval for the whole study, as shares of its real cost."""
    [(label, cases)] = prepare(load(config)).cases.items()
    with Run(folder) as stored:
        record, calls, arms, pairs = (
            stored.study,
            tallies.calls(stored),
            stored.arms(),
            stored.pairs(),
        )
    extents = dict.fromkeys(record.conditions, Extent(len(pairs), len(pairs), len(pairs)))
    for seed in range(seeds):
        ordered = [pairs[ordinal] for ordinal in shuffled(cases, seed, None)]
        ids = [pair.id for pair in ordered[:PILOT]]
        played = {key: arm for key, arm in arms.items() if key[0] in ids}
        evidence = Evidence(record, ordered, played, StudyHistory(), {label: label})
        seen = calls[np.isin(calls["pair"], ids)]
        rest = Pilot.of(evidence, record.settings[0], {}).to_come(seen, seen["cost_usd"], extents)
        yield (seen["cost_usd"].sum() + np.array([rest.low, rest.high])) / calls["cost_usd"].sum()


def main(folder, data, seeds):
    for benchmark in (hotpotqa, webshop, alfworld, miniwob):
        name, (options, answer) = benchmark.__name__, benchmark(data)
        config = study(
            {"retry": {}, "reflexion": {}},
            answer=answer,
            model={"price": {"input": 0.2, "output": 1.25}},
            environment={"plugin": name, **options},
        )
        run(config, folder / name)
        low, high = np.array(list(intervals(config, folder / name, seeds))).T
        held = 100 * np.mean((low <= 1) & (high >= 1))
        show(f"{name}: the interval holds the real cost", held, "%", at_least=90)
        show("  its upper end over its lower, the median", np.median(high / low), "x")


if __name__ == "__main__":
    if "VRL_REFERENCE_DATA" not in os.environ:
        print("Skipped: VRL_REFERENCE_DATA does not name the benchmarks' data.")
        sys.exit()
    with tempfile.TemporaryDirectory() as name:
        main(
            Path(name),
            Path(os.environ["VRL_REFERENCE_DATA"]),
            2000 if "--full" in sys.argv else 400,
        )
