"""WebShop: the cost of a step, agreement with the original, and a catalogue of the real size.

    VRL_REFERENCE_DATA=... python -m benchmarks.webshop [--full]

Steps. The original needs Java and Python 3.8 and is not run here, so the peer's figures are CPU
times recorded from it on the same 1,000 products, on another day: the low end of each range. Ours
are the median CPU times of 500 episodes, each with another goal and a real instruction as query.

Agreement. Every recorded purchase is scored again with each noun rule. So are substitutes, where
the rule matters most: the other products on the first page of results for an instruction, against
the score that the original's recorded nouns give.

Size. A generated catalogue (see webshop_catalogue.py) of a tenth of the real size, or with --full
of the real size, which takes 9 GB under .peers/. One fresh process builds the index, and others
open it and search with 500 real instructions. Opening is timed from before Python starts until the
first page. Private memory is resident memory that no file backs. This part needs Linux.
"""

import asyncio
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles

from benchmarks.figures import PEERS, show
from vrl_plugins_envs.webshop import WebShop

ORIGINAL_CPU_MS = {"reset": 4, "search": 34, "open item": 24, "sub-page": 9, "buy": 23}
FULL_SIZE = 1_181_430


def real_data():
    if not (folder := os.environ.get("VRL_REFERENCE_DATA")):
        sys.exit("Set VRL_REFERENCE_DATA to the folder of reference data.")
    return Path(folder).resolve() / "webshop"


def queries():
    texts = json.loads((real_data() / "human_goals.json").read_bytes())[:500]
    return [f"{text}, and price lower than 40.00 dollars" for text in texts]


async def play(env, clock):
    """The milliseconds that each kind of step took, over one episode for each query."""
    took = defaultdict(list)

    async def timed(name, awaitable):
        start = clock()
        result = await awaitable
        took[name].append((clock() - start) * 1000)
        return result

    cases = env.cases()
    for number, query in enumerate(queries()):
        opening = env.open(cases[number % len(cases)], 1)
        episode = await timed("reset", opening.__aenter__())
        await timed("search", episode.step(f"search[{query}]"))
        await timed("open item", episode.step((await episode.actions())[2]))
        for option in (await episode.actions())[6:][-1:]:
            await episode.step(option)
        await timed("sub-page", episode.step("click[features]"))
        await episode.step("click[< prev]")
        assert (await timed("buy", episode.step("click[buy now]"))).done
        await opening.__aexit__(None, None, None)
    return took


def steps():
    took = asyncio.run(play(WebShop(data=real_data(), goals="synthetic"), time.thread_time))
    for name, theirs in ORIGINAL_CPU_MS.items():
        ours = median(took[name])
        show(f"1,000 products, {name}: CPU", ours, "ms")
        least = 1 if name == "buy" else 30  # A purchase runs the same tagger as the original.
        show("  the original's recorded CPU time over ours", theirs / ours, "x", at_least=least)


def agreement():
    from tests.envs.webshop.recorded import purchases, recorded_nouns, score, substitutes
    from vrl_plugins_envs.webshop.nouns import MODEL, Tagger, plain_words

    data = real_data()
    shop = WebShop(data=data)._shop
    original = recorded_nouns(data, shop)
    sets = {
        "recorded purchases": list(purchases(data, shop)),
        "substitutes": [row | {"reward": score(row, original)} for row in substitutes(data)],
    }
    rules = {"spacy": Tagger(MODEL), "words": plain_words}
    for (rule, nouns), (name, rows) in itertools.product(rules.items(), sets.items()):
        pairs = [(score(row, nouns), row["reward"]) for row in rows]
        gained = sum(ours == 1 != theirs for ours, theirs in pairs)
        lost = sum(ours != 1 == theirs for ours, theirs in pairs)
        agreed = 100 * (1 - (gained + lost) / len(pairs))
        show(f"nouns = {rule}, {len(rows):,} {name}: equal verdicts", agreed, "%", at_least=98)
        show("  successes in the original", sum(theirs == 1 for _, theirs in pairs))
        show("  successes gained", gained)
        show("  successes lost", lost)
        show("  rewards that differ", sum(ours != theirs for ours, theirs in pairs))


async def child(task, data, goals, launched):
    import resource

    env = WebShop(data=Path(data), goals=goals, nouns="words")  # The index alone is measured.
    env.check()
    async with env.open(env.select(["0"])[0], 1):
        figures = {"wall": time.time() - float(launched), "cpu": time.process_time()}
    figures["notes"] = env.notes
    figures["peak"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    if task == "search":
        import psutil

        figures["search"] = (await play(env, time.perf_counter))["search"]
        figures["search CPU"] = (await play(env, time.thread_time))["search"]
        memory = psutil.Process().memory_info()
        figures["private"] = memory.rss - memory.shared
    print(json.dumps(figures))


def in_child(task, data, goals="human"):
    command = [sys.executable, "-m", "benchmarks.webshop", task, data, goals, str(time.time())]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def size(count):
    from benchmarks.webshop_catalogue import generate

    data = generate(real_data(), PEERS / "webshop" / str(count), count)
    os.environ["VRL_CACHE"] = str(cache := data / "cache")
    shutil.rmtree(cache, ignore_errors=True)
    built, label = in_child("build", data), f"{count:,} products"
    show(f"{label}, index: wall", built["wall"] / 60, "min", at_most=15)
    show(f"{label}, index: CPU", built["cpu"] / 60, "min")
    show(f"{label}, index: peak memory", built["peak"] / 1e9, "GB", at_most=4)
    on_disk = sum(path.stat().st_size for path in cache.rglob("*"))
    show(f"{label}, index: on disk", on_disk / 1e9, "GB")
    for goals in ("human", "synthetic"):
        ran, label = in_child("search", data, goals), f"{count:,} products, {goals} goals"
        show(f"{label}, open: wall", ran["wall"], "s", at_most=2)
        show(f"{label}, open: CPU", ran["cpu"], "s")
        show(f"{label}, private memory", ran["private"] / 1e9, "GB", at_most=1)
        show(f"{label}, search: median", median(ran["search"]), "ms", at_most=30)
        show(f"{label}, search: median CPU", median(ran["search CPU"]), "ms")
        show(f"{label}, search: 95th percentile", quantiles(ran["search"], n=20)[-1], "ms")


if __name__ == "__main__":
    if sys.argv[1:2] in (["build"], ["search"]):
        asyncio.run(child(*sys.argv[1:]))
    else:
        os.environ["VRL_CACHE"] = str(PEERS / "webshop" / "cache")
        steps()
        agreement()
        size(FULL_SIZE if "--full" in sys.argv else FULL_SIZE // 10)
