import contextlib
import gc
import subprocess
import sys
import threading
import warnings

import attrs
import gymnasium
import psutil
import pytest
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from gymnasium.utils.env_checker import check_env

from tests.envs.alfworld.games import write_games
from tests.envs.hotpotqa.questions import write_questions
from tests.envs.hotpotqa.wiki import serve_wiki
from tests.envs.webshop import catalogue
from vrl_core import Case, ConfigError, Environment, Episode, Halt, Outage, StepResult
from vrl_plugins_envs import player
from vrl_plugins_envs.adapter import Adapter
from vrl_plugins_envs.chromium import find_browser

needs_browser = pytest.mark.skipif(not find_browser(), reason="there is no Chromium")


def make(name, **options):
    return gymnasium.make(f"vrl_plugins_envs:vrl/{name}-v0", **options)


def hotpotqa(folder):
    return {"data": str(write_questions(folder))}, "q-bridge", ["Search[Tarn]", "Finish[Durnwick]"]


def webshop(folder):
    case = catalogue.KETTLE
    return {"data": catalogue.write_catalogue(folder)}, int(case), catalogue.SOLUTIONS[case]


def miniwob(folder):
    options = {"families": ["click-test", "click-button"]}
    return options, "click-test/20", ['click_xpath("//button")']


def alfworld(folder):
    return {"data": folder}, *write_games(folder).popitem()


BENCHMARKS = {"HotPotQA": hotpotqa, "ALFWorld": alfworld, "WebShop": webshop, "MiniWoB": miniwob}


@pytest.fixture(params=[*BENCHMARKS])
def benchmark(request, tmp_path):
    if request.param == "MiniWoB" and not find_browser():
        pytest.skip("there is no Chromium")
    return request.param, *BENCHMARKS[request.param](tmp_path)


@pytest.fixture
def questions(tmp_path):
    return write_questions(tmp_path)


@attrs.define
class Tally(Environment, Episode):
    """Adds up its actions. Each of `faults` strikes one step, after that has taken effect."""

    faults: list = attrs.field(factory=list, init=False)
    start_at: int = attrs.field(default=0, init=False)
    total: int = attrs.field(default=0, init=False)
    events: list = attrs.field(factory=list, init=False)
    task, observation = "Add.", "ready"

    def cases(self):
        return [Case("only")]

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        self.total = self.start_at
        yield self
        self.events.append("left")

    async def step(self, action):
        self.total += int(action)
        if self.faults and (fault := self.faults.pop(0)):
            raise fault
        return StepResult(str(self.total), reward=self.total)

    async def close(self):
        self.events.append("closed")


@pytest.fixture(params=[True, False], ids=["in memory", "on the loop"])
def tally(request, monkeypatch):
    monkeypatch.setattr(player, "RETRIES", attrs.evolve(player.RETRIES, first_wait=0))
    with Adapter(f"{__name__}:Tally", in_memory=request.param, steps=3) as env:
        env.reset()
        yield env


def test_gymnasiums_checker_passes_without_a_warning(benchmark):
    name, options, _, _ = benchmark
    with make(name, **options) as env, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(env.unwrapped)


async def test_a_case_is_won_under_a_running_loop(benchmark):
    name, options, case, solution = benchmark
    with make(name, **options) as env:
        _, first = env.reset(options={"case": case, "trial": 1})
        assert (first["case"], first["success"]) == (str(case), False)
        assert first["task"] and env.unwrapped.rules
        assert bool(first["actions"]) == (name != "HotPotQA")
        *before, (_, reward, terminated, truncated, info) = map(env.step, solution)
        assert not any(step[1] or step[2] or step[3] for step in before)
        assert (reward, terminated, truncated, info["success"]) == (1, True, False, True)
        with pytest.raises(ResetNeeded):
            env.step(solution[0])


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.slow
def test_vector_environments_show_what_a_single_one_does(benchmark, mode):
    name, options, case, solution = benchmark
    with make(name, **options) as env:
        alone = [env.reset(options={"case": case})[0], *(env.step(a)[0] for a in solution)]
    many = gymnasium.make_vec(f"vrl_plugins_envs:vrl/{name}-v0", 2, mode, **options)
    with contextlib.closing(many):
        first, _ = many.reset(options={"case": case})
        steps = [many.step((action, "nonsense")) for action in solution]
        assert [first[0], *(step[0][0] for step in steps)] == alone
        assert steps[-1][4]["success"].tolist() == [True, False]
        assert not many.step(("nonsense", "nonsense"))[2].any()  # the first was reset


def test_any_unicode_crosses_to_spawned_workers_and_back(questions):
    workers = {"context": "spawn"}
    many = gymnasium.make_vec(
        "vrl_plugins_envs:vrl/HotPotQA-v0", 1, "async", workers, data=questions
    )
    with contextlib.closing(many):
        many.reset()
        assert "[東京 🙂]" in many.step(("Search[東京 🙂]",))[0][0]


def test_the_step_budget_truncates_unless_the_last_step_ends_the_episode(questions):
    with make("HotPotQA", data=questions, steps=2) as env:
        for last, ending in [("Search[Tarn]", (False, True)), ("Finish[x]", (True, False))]:
            env.reset()
            assert env.step("nonsense")[2:4] == (False, False)
            assert env.step(last)[2:4] == ending
            with pytest.raises(ResetNeeded):
                env.step(last)


def test_a_seed_draws_from_the_configured_cases(questions):
    for options, ids in [({"limit": 2}, {"q-bridge", "q-cafe"}), ({"cases": "q-tarn"}, {"q-tarn"})]:
        with make("HotPotQA", data=questions, **options) as env:
            assert {env.reset(seed=seed)[1]["case"] for seed in range(20)} == ids


def test_misuse_is_explained(questions):
    with pytest.raises(ConfigError, match="Did you mean 'corpus'"):
        make("HotPotQA", data=questions, corpos="wikipedia")
    with make("HotPotQA", data=questions) as env:
        with pytest.raises(ResetNeeded):
            env.step("Finish[x]")
        for options, message in [
            ({"cases": "q-tarn"}, "Did you mean 'case'"),
            ({"case": "q-tan"}, "Did you mean 'q-tarn'"),
            ({"trial": 0}, "from 1 on"),
        ]:
            with pytest.raises(ConfigError, match=message):
                env.reset(options=options)
        env.reset()
        with pytest.raises(TypeError, match="An action is a str"):
            env.step(0)
    with pytest.raises(ClosedEnvironmentError):
        env.reset()


def test_rewards_sum_to_the_score(tally):
    assert [tally.step(action)[1] for action in "231"] == [2, 3, 1]


def test_an_outage_is_replayed_and_costs_no_step(tally):
    tally.environment.faults += [None, Outage("once"), OSError("in the replay too")]
    steps = [tally.step(action) for action in "123"]
    assert [(step[0], step[3]) for step in steps] == [("1", False), ("3", False), ("6", True)]


@pytest.mark.parametrize("faults", [[Outage("down")] * 4, [Outage("", retry_after=99)], [Halt()]])
def test_a_step_that_raised_can_be_taken_again(tally, faults):
    tally.step("1")
    tally.environment.faults += faults
    with pytest.raises(type(faults[0])):
        tally.step("2")
    assert tally.step("2")[0] == "3"


def test_a_replay_that_differs_is_not_passed_off_as_the_same_episode(tally):
    tally.step("1")
    tally.environment.faults.append(Outage("once"))
    tally.environment.start_at = 10
    with pytest.raises(ResetNeeded, match="replay differs"):
        tally.step("2")


def test_a_forgotten_environment_is_closed():
    before = set(threading.enumerate())
    env = Adapter(f"{__name__}:Tally")
    env.reset()
    events = env.environment.events
    del env
    gc.collect()
    assert events == ["left", "closed"]
    assert set(threading.enumerate()) <= before


def test_wikipedia_is_searched_through_an_outage(questions):
    with serve_wiki() as wiki:
        wiki.faults.append((503, {"Retry-After": "0"}, ""))
        options = {"corpus": "wikipedia", "api_url": wiki.url, "requests_per_second": 1000}
        with make("HotPotQA", data=questions, **options) as env:
            env.reset()
            assert env.step("Search[Old Bridge]")[0].startswith("[Kelmar Bridge]")


def browsers(parent, earlier=()):
    found = []
    for process in set(psutil.Process(parent).children(recursive=True)) - set(earlier):
        with contextlib.suppress(psutil.Error):
            found += [process] * any(word in process.name() for word in ("chrom", "headless"))
    return found


def assert_gone(processes):
    assert processes
    _, alive = psutil.wait_procs(processes, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@needs_browser
def test_a_killed_browser_is_replaced_in_mid_episode_and_closed_at_the_end():
    earlier = psutil.Process().children(recursive=True)
    with make("MiniWoB", cases="enter-text/20", screenshots=True) as env:
        _, info = env.reset()
        assert info["picture"].startswith(b"\x89PNG")
        env.step('click_xpath("//input")')
        env.step("type({!r})".format(info["task"].split('"')[1]))
        for process in browsers(None, earlier):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        assert env.step('click_xpath("//button")')[4]["success"]
        replacement = browsers(None, earlier)
    assert_gone(replacement)


@needs_browser
def test_the_rules_have_the_actions_of_the_open_case():
    with make("MiniWoB", families="all") as env:
        for case in ("drag-box/20", "click-test/20", "drag-box/20"):
            env.reset(options={"case": case})
        assert "drag(x1, y1, x2, y2)" in env.unwrapped.rules


@needs_browser
def test_no_browser_outlives_a_script_that_never_closes():
    script = (
        "import gymnasium; env = gymnasium.make('vrl_plugins_envs:vrl/MiniWoB-v0');"
        "env.reset(); print(flush=True); input()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        process.stdout.readline()
        started = browsers(process.pid)
        assert process.communicate("\n") == ("", "")
    assert_gone(started)
