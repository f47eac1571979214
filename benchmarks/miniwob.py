"""MiniWoB against the `miniwob` package on Selenium and BrowserGym, and its memory.

A trial is a clean reset and three real clicks on the task's text, with an observation after each
and no screenshot where one can be declined. Trials run one after another. Ours go round the
families, so that none follows its own family. A peer gets a warmed-up environment for each family,
and its start is not counted. The package reloads its page at every reset. Ours is timed as a study
plays it, and through `gymnasium.make`, which also lists `info["actions"]` every time.

Memory is that of this process, Playwright and the browser together: proportional set sizes on
Linux, unique ones elsewhere.

The package needs `chromium` and `chromedriver` on PATH. By default every eighth family is timed and
1,000 trials are run for memory. `--full` takes all 64 and 5,000.
"""

import asyncio
import contextlib
import functools
import itertools
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import psutil

from benchmarks.figures import peer_python, show
from vrl_plugins_envs.miniwob import MiniWoB, find_browser

CLICK = "click_xpath(\"//*[@id='query']\")"
PACKAGE = "miniwob==1.1.0"
BROWSERGYM = "browsergym-miniwob==0.14.3"
ROUND = 64
"""We play this many trials after each of a peer's turns."""


async def trial(env, case, number, latency=0):
    async with env.open(case, number) as episode:
        for _ in range(3):
            if latency:
                await asyncio.sleep(latency)
            result = await episode.step(CLICK)
            assert result.valid, result.observation


def schedule(cases, trials):
    """That many pairs of a case and a trial number, going round the cases."""
    rounds = ((case, number) for number in itertools.count(1) for case in cases)
    return itertools.islice(rounds, trials)


async def run(env, trials, width=1, latency=0):
    """Seconds for that many trials, `width` at a time."""
    queue = schedule(env.cases(), trials)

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


def peer_seconds(name, browser, trials, requirements, families):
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


@contextlib.contextmanager
def in_a_study(families):
    """Gives a function that plays one round of trials, and returns its seconds."""
    env = MiniWoB(families=families, episodes=100)
    with asyncio.Runner() as runner:
        try:
            yield lambda: runner.run(run(env, ROUND))
        finally:
            runner.run(env.close())


@contextlib.contextmanager
def through_gymnasium(families):
    """The same, through Gymnasium."""
    name = "vrl_plugins_envs:vrl/MiniWoB-v0"
    with gymnasium.make(name, families=families, episodes=100) as env:

        def play():
            start = time.perf_counter()
            for case, number in schedule(env.unwrapped.cases, ROUND):
                env.reset(options={"case": case.id, "trial": number})
                for _ in range(3):
                    observation, *_, info = env.step(CLICK)
                    assert info["valid"], observation
            return time.perf_counter() - start

        yield play


def compare(name, families, time_peer, targets):
    """The peer and ours take turns, since a shared machine's speed changes within a minute."""
    ways = {"in a study": in_a_study, "through Gymnasium": through_gymnasium}
    turns = min(8, len(families))
    theirs, ours = 0, dict.fromkeys(targets, 0)
    with contextlib.ExitStack() as stack:
        players = {way: stack.enter_context(ways[way](families)) for way in targets}
        for warm_up in 2 * list(players.values()):
            warm_up()
        for turn in range(turns):
            theirs += time_peer(families[turn::turns]) / turns
            for way, play in players.items():
                ours[way] += play() / ROUND / turns
    show(f"trial, {name}, {len(families)} families", 1000 * theirs, "ms")
    for way, target in targets.items():
        show(f"trial, ours {way}", 1000 * ours[way], "ms")
        show(f"  times as fast as {name}", theirs / ours[way], "x", at_least=target)


def against_the_package(families):
    chromium = shutil.which("chromium")
    if not chromium or not shutil.which("chromedriver"):
        print("The miniwob package is left out: it needs chromium and chromedriver on PATH.")
        return
    time_peer = functools.partial(peer_seconds, "miniwob", chromium, 5, [PACKAGE])
    compare("miniwob", families, time_peer, {"in a study": 5, "through Gymnasium": 4})


def against_browsergym(families):
    time_peer = functools.partial(
        peer_seconds, "browsergym", find_browser(), 1, [BROWSERGYM, PACKAGE]
    )
    compare("browsergym", families, time_peer, {"in a study": 60})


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
            # Memory is given back every 1,000 trials, so a shorter run shows only the rise.
            at_most=1.1 if trials >= 5000 else None,
        )
    async with started() as env:
        _, samples = await sampled(run(env, 320, width=33, latency=0.2))
        show(
            "memory per further concurrent trial, at the peak",
            (max(samples) - alone) / 32,
            "MB",
            at_most=25,
        )


def main(full):
    families = [case.family for case in MiniWoB(episodes=0).cases()]
    against_the_package(families if full else families[::8])
    against_browsergym(families[::8] if full else families[::32])
    asyncio.run(memory(5000 if full else 1000))


if __name__ == "__main__":
    main("--full" in sys.argv)
