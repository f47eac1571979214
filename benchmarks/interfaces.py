"""Every command on a small and a large study, from the command line and from Python.

The study plays a generated file of questions with retry, Reflexion, VEX² and a memory across tasks,
in two streams, on a scripted model that answers at once. The large one has 2,000 questions with
--full and otherwise 500; the small one has 20. A command is timed from its start to its exit. In
Python the imports have been paid for. This has no peer: it shows where a user waits longest, and
whether any time grows faster than the study.

Last, each benchmark is opened and stepped through `gymnasium.make`, on VRL_REFERENCE_DATA.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium

import vrl_core
from benchmarks.figures import show
from tests.processes import VRL
from tests.studies import save

COMMANDS = [
    "plan study.toml",
    "doctor study.toml",
    "run study.toml --pilot 10",
    "run study.toml",
    "run study.toml --out runs/study",  # The study is finished, so this only resumes.
    "report runs/study",
    "report runs/study -o report.html",
    "export runs/study",
    "export runs/study --calls --text",
    "export runs/study --outcomes --format csv",
    "report outcomes.csv",
    "show runs/study q7",
    "verify runs/study",
    "view runs/study --save site",
]
EPISODES = 20


def write_study(folder, questions):
    rows = [
        f"q{n},What is left of {n * 7919} when divided by 5?,{n * 7919 % 5}"
        for n in range(questions)
    ]
    (folder / "questions.csv").write_text("\n".join(["id,question,answer", *rows]))
    replies = [f"Thought: I divide.\nAction: Finish[{n}]" for n in range(5)]
    config = {
        "trials": 3,
        "repeats": 2,
        "environments": {"questions": {"data": "questions.csv", "scorer": "number"}},
        "models": {"scripted": {"replies": replies, "price": {"input": 1, "output": 4}}},
        "learning": {"embedder": "scripted"},
        "conditions": {"retry": {}, "reflexion": {}, "vex2": {}, "nearest": {"memory": "nearest"}},
    }
    return save(config, folder)


def timed(name, work):
    began = time.perf_counter()
    result = work()
    show(name, time.perf_counter() - began, "s")
    return result


def from_the_command_line(folder):
    for command in COMMANDS:
        began = time.perf_counter()
        done = subprocess.run([*VRL, *command.split()], cwd=folder, capture_output=True, check=True)
        show(f"vrl {command}", time.perf_counter() - began, "s")
        if "--outcomes" in command:
            (folder / "outcomes.csv").write_bytes(done.stdout)


def from_python(study, out):
    run = timed("vrl_core.run", lambda: vrl_core.run(study, out, progress=False))
    report = timed("vrl_core.report", lambda: vrl_core.report(run))
    timed("Report.render('html')", lambda: report.render("html"))
    frame = timed("vrl_core.outcomes", lambda: vrl_core.outcomes(run))
    timed("vrl_core.report, on that DataFrame", lambda: vrl_core.report(frame))


def through_gymnasium(name, **options):
    """Play the first action on offer, for five steps of each episode."""
    began = time.perf_counter()
    with gymnasium.make(f"vrl_plugins_envs:vrl/{name}-v0", **options) as env:
        env.reset(seed=0)
        show(f"{name}: gymnasium.make and the first reset", time.perf_counter() - began, "s")
        began, calls = time.perf_counter(), 0
        for seed in range(EPISODES):
            _, info = env.reset(seed=seed)
            calls += 1
            for _ in range(5):
                action = (info.get("actions") or ["search[blue]"])[0]
                _, _, terminated, truncated, info = env.step(action)
                calls += 1
                if terminated or truncated:
                    break
        show(f"{name}: a later reset or step", 1000 * (time.perf_counter() - began) / calls, "ms")


def main():
    for questions in (20, 2000 if "--full" in sys.argv else 500):
        print(f"\n{questions:,} questions")
        with tempfile.TemporaryDirectory() as name:
            study = write_study(Path(name), questions)
            from_the_command_line(Path(name))
            from_python(study, Path(name, "from-python"))
    print()
    through_gymnasium("MiniWoB")
    if data := os.environ.get("VRL_REFERENCE_DATA"):
        through_gymnasium("WebShop", data=Path(data, "webshop"))
        through_gymnasium("ALFWorld", data=Path(data, "alfworld/move"))
        through_gymnasium("HotPotQA", data=Path(data, "hotpotqa/reflexion_100.json"))


if __name__ == "__main__":
    main()
