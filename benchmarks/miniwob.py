"""MiniWoB against the `miniwob` package on Selenium and BrowserGym, and its memory.

A trial is a clean reset and three real clicks on the task's text, with an observation after each
and no screenshot where one can be declined. Trials run one after another. Ours go round the
families, so that none follows its own family. A peer gets a warmed-up environment for each family,
and its start is not counted. The package reloads its page at every reset.

Memory is that of this process and the browser together: proportional set sizes on Linux, unique
ones elsewhere.

The package needs `chromium` and `chromedriver` on PATH. By default every eighth family is timed and
1,000 trials are run for memory. `--full` takes all 64 and 5,000.
"""

import asyncio
import contextlib
import itertools
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from benchmarks.figures import peer_python, show
from vrl_plugins_envs.miniwob import MiniWoB, find_browser

CLICK = "click_xpath(\"//*[@id='query']\")"


async def trial(env, case, number, latency=0):
    async with env.open(case, number) as episode:
        for _ in range(3):
            if latency:
                await asyncio.sleep(latency)
            result = await episode.step(CLICK)
            assert result.valid, result.observation


async def run(env, trials, width=1, latency=0):
    """Seconds for that many trials, `width` at a time."""
    rounds = ((case, number) for number in itertools.count(1) for case in env.cases())
    queue = itertools.islice(rounds, trials)

    async def worker():
        for case, number in queue:
            await trial(env, case, number, latency)

    start = time.perf_counter()
    await asyncio.gather(*(worker() for _ in range(width)))
    return time.perf_counter() - start


@contextlib.asynccontextmanager
async def started(families="paper"):
    env = MiniWoB(families=families, episodes=100)
    try:
        yield env
    finally:
        await env.close()


def peer_seconds(name, browser, trials, families, *requirements):
    script = Path(__file__).with_name("miniwob_peers.py")
    command = [
        peer_python(name, *requirements),
        "-P",
        script,
        name,
        browser,
        str(trials),
        *families,
    ]
    return float(subprocess.check_output(command, text=True).split()[-1])


async def compare(name, browser, trials, families, *requirements, at_least):
    """Ours is timed before and after the peer, in case the machine's load changes."""
    async with started(families) as env:
        count = max(100, 4 * len(families))
        await run(env, count)
        before = await run(env, count) / count
        theirs = peer_seconds(name, browser, trials, families, *requirements)
        ours = (before + await run(env, count) / count) / 2
    show(f"trial, {name}, {len(families)} families", 1000 * theirs, "ms")
    show("trial, ours, the same families", 1000 * ours, "ms")
    show(f"times as fast as {name}", theirs / ours, "x", at_least=at_least)


def megabytes():
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total / 1e6


async def sampled(job):
    """Its result, and the memory every second while it ran."""
    task, samples = asyncio.create_task(job), []
    while not task.done():
        samples.append(await asyncio.to_thread(megabytes))
        await asyncio.wait([task], timeout=1)
    return task.result(), samples


async def memory(trials):
    async with started() as env:
        show("first trial, with the browser's start", 1000 * await run(env, 1), "ms")
        await run(env, 256)
        alone = megabytes()
        _, samples = await sampled(run(env, trials))
        fifth = max(1, len(samples) // 5)
        early, late = statistics.mean(samples[fifth : 2 * fifth]), statistics.mean(samples[-fifth:])
        show("memory, one trial at a time", early, "MB")
        show(
            f"memory, last fifth of {trials:,} trials over the second",
            late / early,
            "x",
            at_most=1.1,
        )
    async with started() as env:
        _, samples = await sampled(run(env, 320, width=33, latency=0.2))
        show(
            "memory per further concurrent trial, at the peak",
            (max(samples) - alone) / 32,
            "MB",
            at_most=25,
        )


async def main(full):
    families = [case.family for case in MiniWoB(episodes=0).cases()][:: 1 if full else 8]
    if (chromium := shutil.which("chromium")) and shutil.which("chromedriver"):
        await compare("miniwob", chromium, 5, families, "miniwob==1.1.0", at_least=4)
    else:
        print("The miniwob package is left out: it needs chromium and chromedriver on PATH.")
    gym = "browsergym-miniwob==0.14.3", "miniwob==1.1.0"
    await compare("browsergym", find_browser(), 1, families[:: 8 if full else 4], *gym, at_least=60)
    await memory(5000 if full else 1000)


if __name__ == "__main__":
    asyncio.run(main("--full" in sys.argv))
