"""How long a reader waits for `vrl view`, measured in Chromium against the real command.

A case is opened as a pasted link is: in a new page with an empty cache, timed from the start of
navigation to the first frame after its trials are in the document. Each generated run is opened
at its three cases with the most steps and at seven random ones, and the slowest counts. The
run of 17,000 trials is also saved with `--save`, and opened from its folder. Two stores stress one
dimension each: a case of 26 trials with 128 steps and 10 kB pages, and one setting with 25,000
cases. The run of 170,000 trials needs --full. There is no peer, since no other tool reads these
runs.
"""

import contextlib
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import attrs
from playwright.sync_api import sync_playwright

import vrl_core
from benchmarks.figures import show
from benchmarks.generated_run import RECOVERY, TRIAL_COLUMNS, TRIALS, generated_run
from vrl_core.runtime.store.files import FILE
from vrl_core.testing import Doors
from vrl_core.tools.view.saving import save
from vrl_plugins_envs.miniwob import find_browser

CASES = 25_000
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
SHOWN = f"""selector => new Promise(function look(done) {{
    document.querySelector(selector) ? done() : setTimeout(look, 2, done);
}}).then(() => {PAINTED}).then(() => performance.now() / 1000)"""
FILTERED = f"""async () => {{
    const [began, menu] = [performance.now(), document.getElementById("only")];
    menu.value = "disputed";
    menu.dispatchEvent(new Event("input"));
    await {PAINTED};
    return (performance.now() - began) / 1000;
}}"""
JUMPED = f"""async () => {{
    const [began, grid] = [performance.now(), document.getElementById("grid")];
    for (let jump = 1; jump <= 20; jump++) {{
        grid.scrollTop = grid.scrollHeight * jump / 21;
        await {PAINTED};
    }}
    return (performance.now() - began) / 20 / 1000;
}}"""


@contextlib.contextmanager
def viewing(run):
    command = [sys.executable, "-m", "vrl_core", "view", run, "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.stdout.readline().decode().strip()
        finally:
            process.terminate()


@contextlib.contextmanager
def opened(browser, url, selector):
    """The page, and the seconds until it showed `selector`."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.goto(url)
        yield page, page.evaluate(SHOWN, selector)


def open_case(browser, url, pair):
    address = urlencode(dict(zip(("environment", "model", "case"), pair, strict=True)))
    with opened(browser, f"{url}#{address}", ".card") as (_, seconds):
        return seconds


def time_cases(browser, url, run, name):
    with contextlib.closing(sqlite3.connect(run / FILE)) as db:
        pairs = db.execute(
            "SELECT environment, model, case_id FROM pairs JOIN trials ON pair = id"
            " GROUP BY id ORDER BY sum(steps) DESC"
        ).fetchall()
    chosen = pairs[:3] + random.Random(0).sample(pairs, 7)
    waits = [open_case(browser, url, pair) for pair in chosen]
    show(f"{name}: open a case, median", statistics.median(waits), "s")
    show(f"{name}: open a case, slowest", max(waits), "s", at_most=1)
    with opened(browser, url, "tr.case") as (_, seconds):
        show(f"{name}: open the grid", seconds, "s")


def time_generated(browser, trials):
    run = generated_run(trials)
    began = time.perf_counter()
    with viewing(run) as url:
        show(f"{trials:,} trials: command to printed address", time.perf_counter() - began, "s")
        time_cases(browser, url, run, f"{trials:,} trials")


def time_saved(browser, trials, folder):
    run, name = generated_run(trials), f"{trials:,} trials, saved"
    began = time.process_time()
    index = save(run, folder)
    show(f"{name}: CPU time to save", time.process_time() - began, "s")
    show(f"{name}: size", sum(file.stat().st_size for file in folder.rglob("*")) / 1e6, "MB")
    time_cases(browser, index.as_uri(), run, name)


class LongPage(vrl_core.Episode):
    task = observation = "Keep looking."
    steps = 0

    async def step(self, action):
        self.steps += 1
        return vrl_core.StepResult("<li>an item</li>" * 620 + f"<p>{self.steps}</p>")


@attrs.define
class LongPages(Doors):
    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield LongPage()


def scripted_run(folder, environment, **more):
    study = {
        "trials": TRIALS,
        "environments": {"doors": environment},
        "models": {"scripted": {"replies": ["Thought: Once more.\nAction: look"]}},
        "conditions": {label: {"actor": {"plugin": "react", "window": 0}} for label in RECOVERY},
    }
    return vrl_core.run(study | more, out=folder, progress=False).path


def time_long_case(browser, folder):
    with viewing(scripted_run(folder, {"plugin": LongPages, "rooms": 1, "steps": 128})) as url:
        waits = [open_case(browser, url, ("doors", "scripted", "0")) for _ in range(3)]
    show("26 trials of 128 steps: open the case, slowest", max(waits), "s", at_most=1)


def time_long_grid(browser, folder):
    """The run stops at its manifest. Every case then gets 4 trials in each condition."""
    run = scripted_run(folder, {"rooms": CASES}, limits={"tokens": 0})
    with contextlib.closing(sqlite3.connect(run / FILE)) as db, db:
        db.execute("""INSERT INTO blobs VALUES (-1, '{"played": {"task": "A task."}}')""")
        for turn, label in enumerate(RECOVERY, 2):
            solved = f"CASE WHEN id % {turn} THEN 4 END"
            db.execute(f"REPLACE INTO arms SELECT id, ?, NULL, {solved}, 1 FROM pairs", (label,))
            db.execute(
                f"INSERT INTO trials ({TRIAL_COLUMNS})"
                " SELECT pairs.id, ?, value, 'ended', 0, '{}', 1, 1, 0, 1, 1,"
                " '[]', NULL, 0, 0, 0, NULL, -1, '', '', 1 FROM pairs, json_each('[1, 2, 3, 4]')",
                (label,),
            )
    with viewing(run) as url, opened(browser, url, "tr.case") as (page, seconds):
        show(f"{CASES:,} cases by 5 conditions: open the grid", seconds, "s")
        show(f"{CASES:,} cases by 5 conditions: jump to other rows", page.evaluate(JUMPED), "s")
        show(f"{CASES:,} cases by 5 conditions: filter", page.evaluate(FILTERED), "s")


def main():
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=find_browser(), args=[offline, "--disable-gpu"]
        )
        for trials in (17_000, 170_000) if "--full" in sys.argv else (17_000,):
            time_generated(browser, trials)
        time_saved(browser, 17_000, Path(folder, "saved"))
        time_long_case(browser, Path(folder, "case"))
        time_long_grid(browser, Path(folder, "grid"))


if __name__ == "__main__":
    main()
