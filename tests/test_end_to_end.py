"""Real benchmarks, through the real `openai` SDK, judged by the requests that the server saw."""

import itertools
import json
import re
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.envs.alfworld.games import write_games
from tests.envs.hotpotqa.questions import write_questions
from tests.envs.webshop.catalogue import write_catalogue
from tests.loopback import Error, Loopback
from tests.studies import calls, is_actors, run, save, served_by, study, trials, vrl
from tests.sweeps import sized
from vrl_core import report
from vrl_core.testing import check

PAPER = ["retry", "reflexion", "dc-cu", "ace", "vex2"]
CASES = ["click-button/20", "click-button/21", "click-button/23"]
NOTE = re.compile(r"NOTE-\d+")
LOSING = {
    "miniwob": 'click_xpath("//nothing")',
    "webshop": "search[anything]",
    "alfworld": "look",
    "hotpotqa": "Finish[no idea]",
}


@pytest.fixture(scope="module")
def benchmarks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_games(folder / "games")
    return {
        "miniwob": {"families": ["click-button"], "episodes": "0-1"},
        "webshop": {"data": str(write_catalogue(folder / "shop")), "nouns": "words"},
        "alfworld": {"data": str(folder / "games")},
        "hotpotqa": {"data": str(write_questions(folder))},
    }


def scripted(act, numbers=None):
    """Each writer's reply holds a note of its own, in the form that its prompt asks for."""
    numbers = numbers or itertools.count()

    def answer(request):
        if is_actors(request):
            return f"Thought: Here goes.\nAction: {act(request)}"
        note = f"NOTE-{next(numbers)}"
        if '"operations"' in request.text:
            return json.dumps(
                {"operations": [{"type": "ADD", "section": "others", "content": note}]}
            )
        if "<cheatsheet>" in request.text:
            return f"<cheatsheet>{note}</cheatsheet>"
        return f"\n  {note} {{{{ é }}}} <b>\r\n\ttrailing  \n"

    return answer


@pytest.mark.slow
def test_the_papers_five_conditions_on_miniwob(tmp_path):
    """On a fixed instance, each case has its own task text. One is won at once, and one is won by
    whoever brings a note; the third is never won."""
    tasks = {}

    def task_of(request):
        return re.findall(r'Click on the "(\w+)" button', request.text)[-1]

    def act(request):
        target = task_of(request)
        order = tasks.setdefault(target, len(tasks))
        wins = order == 0 or (order == 1 and NOTE.search(request.text))
        return f"click_xpath(\"//button[text()='{target}']\")" if wins else LOSING["miniwob"]

    environment = {"plugin": "miniwob", "reset": "fixed", "steps": 1, "cases": CASES}
    with Loopback(scripted(act)) as server:
        config = study(
            {name: {} for name in PAPER}, model=served_by(server), environment=environment
        )
        assert vrl("run", save(config, tmp_path), "--out", tmp_path / "run").exit_code == 0
    assert len(tasks) == len(CASES)
    by_task = defaultdict(list)
    for request in server.requests:
        by_task[tasks[task_of(request)]].append(request)

    # One shared first trial, and no writer after a success or the last trial (1 + 1 + 2 + 1 a gap).
    counts = {order: Counter(map(is_actors, requests)) for order, requests in by_task.items()}
    assert counts == {0: {True: 1}, 1: {True: 1 + 2 + 4, False: 5}, 2: {True: 1 + 10, False: 10}}
    first, *later = (request for request in by_task[2] if is_actors(request))
    assert "<guidance>" not in first.text
    assert sum(request.body == first.body for request in later) == 2  # retry's separate calls

    for requests in by_task.values():
        written = [request for request in requests if not is_actors(request)]
        own = {note for request in written for note in NOTE.findall(request.reply)}
        assert {note for request in requests for note in NOTE.findall(request.text)} <= own
        for writer in (each for each in written if not each.text.startswith("You diagnose")):
            after = [each.text for each in requests[requests.index(writer) :] if is_actors(each)]
            memory = writer.reply if "R = " in writer.text else NOTE.search(writer.reply)[0]
            assert any(memory in text for text in after)
    assert vrl("verify", tmp_path / "run").exit_code == 0


@pytest.mark.parametrize("name", LOSING)
def test_every_update_runs_on_every_benchmark_and_its_memory_reaches_the_next_prompt(
    tmp_path, benchmarks, name
):
    environment = {"plugin": name, "steps": 2, "limit": 2, **benchmarks[name]}
    conditions = {label: {} for label in (*PAPER, "recent-failures")}
    with Loopback(scripted(lambda request: LOSING[name])) as server:
        result = run(study(conditions, model=served_by(server), environment=environment), tmp_path)
    assert (result.complete, result.errors) == (True, {})
    prompts = {request.text for request in server.requests if is_actors(request)}
    guided = [line for line in trials(tmp_path) if line["condition"] not in (None, "retry")]
    assert len(guided) == 2 * 5 * 2
    for line in guided:
        memory = LOSING[name] if line["condition"] == "recent-failures" else "NOTE-"
        assert memory in line["guidance"]
        assert any(line["guidance"] in text for text in prompts)
    assert vrl("verify", tmp_path).exit_code == 0


# Each check starts a browser for MiniWoB, whose own tests pin the same properties in one.
@pytest.mark.parametrize("name", sized(["webshop", "alfworld", "hotpotqa"], LOSING))
def test_every_benchmark_keeps_the_contract(benchmarks, name):
    check("environment", name, **benchmarks[name])


def test_the_gymnasium_environment_keeps_the_contract():
    options = tomllib.loads(Path("examples/gymnasium.toml").read_text(encoding="utf-8"))
    (table,) = options["environments"].values()
    shared = ("plugin", "steps", "turns", "cases", "limit")
    check("environment", "gymnasium", **{k: v for k, v in table.items() if k not in shared})


@pytest.mark.parametrize("name", ["alfworld", "hotpotqa"])
def test_the_replay_sweep_is_coupled_and_survives_a_resume(tmp_path, benchmarks, name):
    grid = [0, 0.25, 0.5, 0.75, 1]
    gate = {"update": "reflexion", "scheduler": {"plugin": "epsilon", "epsilon": {"sweep": grid}}}
    conditions = {"retry": {}, "reflexion": {}, "gate": gate}
    answer = scripted(lambda request: LOSING[name], itertools.repeat(7))
    with Loopback(lambda r: answer(r) if server.count != 60 else Error(402, "No credit")) as server:
        environment = {"plugin": name, "steps": 1, **benchmarks[name]}
        config = study(conditions, model=served_by(server), environment=environment, trials=6)
        assert [run(config, tmp_path / "resumed").complete for _ in range(2)] == [False, True]
        run(config, tmp_path / "clean")
    assert trials(tmp_path / "resumed") == trials(tmp_path / "clean")

    asked = defaultdict(list)
    for call in calls(tmp_path / "resumed"):
        asked[call["condition"], call["role"]].append(call["messages"])
    assert asked["gate[epsilon=0]", "actor"] == asked["reflexion", "actor"]
    assert (
        asked["gate[epsilon=1]", "actor"] == asked["retry", "actor"] != asked["reflexion", "actor"]
    )
    assert asked["gate[epsilon=1]", "writer"] == asked["reflexion", "writer"] != []
    withheld = [
        {
            (line["case"], line["trial"])
            for line in trials(tmp_path / "resumed")
            if line["condition"] == f"gate[epsilon={epsilon}]" and not line["guidance"]
        }
        for epsilon in grid
    ]
    assert all(less <= more for less, more in itertools.pairwise(withheld))
    assert set() == withheld[0] < withheld[2] < withheld[4]


def test_direct_against_react_against_react_with_a_verifier_on_alfworld(tmp_path):
    winning = write_games(tmp_path)
    script = max(winning.values(), key=len)

    def answer(request):
        if not is_actors(request):
            return "Evidence: observation 1.\nVerdict: on course"
        turn = len(request.messages) // 2 - 1
        return f"Action: {script[turn % len(script)] if 'Thought:' in request.text else 'look'}"

    conditions = {
        "direct": {"actor": "direct"},
        "react": {"actor": "react"},
        "verified": {"actor": {"plugin": "react", "verifier": {"every": 2}}},
    }
    environment = {"plugin": "alfworld", "data": str(tmp_path), "steps": 12}
    with Loopback(answer) as server:
        config = study(conditions, model=served_by(server), environment=environment, trials=1)
        result = report(run(config, tmp_path / "run"))
    rows = result["settings"][0]["conditions"]
    assert [row["sr"] for row in rows.values()] == [0, 0.25, 0.25]
    assert rows["verified"]["vs_baseline"]["wins"] == 1
    assert re.search(
        r"steps +turns +actor\+verifier calls +tokens +dollars +seconds", result.render(full=True)
    )
