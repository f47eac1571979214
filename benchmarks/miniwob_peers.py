"""The peers' side of `benchmarks.miniwob`. It runs in the peer's own environment.

Usage: miniwob_peers.py miniwob|browsergym BROWSER TRIALS FAMILY...
Prints the mean seconds of a trial: a reset and three clicks on the task's text.
"""

import os
import shutil
import sys
import time

QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


def package(browser, trials, family):
    os.environ["MINIWOB_CHROME_BINARY"] = browser
    os.environ["MINIWOB_CHROMEDRIVER"] = shutil.which("chromedriver")
    os.environ["SE_AVOID_STATS"] = os.environ["SE_OFFLINE"] = "true"
    import gymnasium
    import miniwob
    import numpy
    from miniwob.action import ActionTypes
    from selenium import webdriver

    class QuietOptions(webdriver.chrome.options.Options):
        def __init__(self):
            super().__init__()
            for flag in QUIET:
                self.add_argument(flag)

    webdriver.ChromeOptions = QuietOptions
    gymnasium.register_envs(miniwob)
    env = gymnasium.make(f"miniwob/{family}-v1", refresh_freq=1, disable_env_checker=True).unwrapped
    click = env.create_action(ActionTypes.CLICK_COORDS, coords=numpy.array([2.0, 2.0]))

    def trial(seed):
        env.reset(seed=seed, options={"record_screenshots": False})
        for _ in range(3):
            env.step(click)

    return timed(trial, trials, env)


def browsergym(browser, trials, family):
    import importlib.util
    from pathlib import Path

    pages = Path(importlib.util.find_spec("miniwob").origin).with_name("html") / "miniwob"
    os.environ["MINIWOB_URL"] = pages.as_uri() + "/"
    import browsergym.miniwob  # noqa: F401
    import gymnasium
    from browsergym.core.action.highlevel import HighLevelActionSet
    from playwright.sync_api import BrowserType

    launch = getattr(BrowserType.launch, "__wrapped__", BrowserType.launch)

    def launch_ours(self, *, args=(), **options):  # its chat window takes no launch options
        return launch(self, executable_path=browser, args=[*args, *QUIET], **options)

    launch_ours.__wrapped__ = launch
    BrowserType.launch = launch_ours
    actions = HighLevelActionSet(subsets=["coord"]).to_python_code
    env = gymnasium.make(f"browsergym/miniwob.{family}", action_mapping=actions).unwrapped

    def trial(seed):
        env.reset(seed=seed)
        for _ in range(3):
            observation, *_ = env.step("mouse_click(2, 2)")
            if observation["last_action_error"]:
                raise RuntimeError(observation["last_action_error"])

    return timed(trial, trials, env)


def timed(trial, trials, env):
    """The first trial warms it up, and is not counted."""
    try:
        trial(0)
        start = time.perf_counter()
        for seed in range(trials):
            trial(100 + seed)
        return (time.perf_counter() - start) / trials
    finally:
        env.close()


if __name__ == "__main__":
    peer, browser, trials, *families = sys.argv[1:]
    play = {"miniwob": package, "browsergym": browsergym}[peer]
    print(sum(play(browser, int(trials), family) for family in families) / len(families))
