"""Whole studies whose plugins have clients of their own."""

import asyncio
import collections
import itertools
import multiprocessing
import runpy
import sys
import threading
import uuid
from pathlib import Path

import openai
import pytest

from tests.endpoint import agents
from tests.endpoint.agents import Diary, Planner, ask
from tests.endpoint.bills import billed, booked
from tests.loopback import Answer, Call, Error, Loopback
from tests.studies import calls, guess, run, served_by, study, trials, vrl
from vrl_core import Actor, ConfigError, CrossTaskMemory, Memory, report
from vrl_core.endpoint import stalls
from vrl_core.protocol.threads import call
from vrl_core.runtime.study.loading import load
from vrl_core.testing import ScriptedModel, check

EXAMPLE = Path(__file__).parents[2] / "examples/agents-sdk"
SDK_AGENT = f"{EXAMPLE}/agent.py:SdkAgent"
PLANNER = f"{agents.__file__}:Planner"
# A copy of this process has nothing to import, but only Linux can make one safely.
PROCESSES = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
each_agent = pytest.mark.parametrize("actor", [PLANNER, SDK_AGENT], ids=["client", "agents-sdk"])


def play(request):
    if request.tools:  # The second call may be one more than the budget allows.
        actions = [guess(request).removeprefix("Action: "), "open 9"]
        return Answer(None, tool_calls=[Call("act", {"action": each}) for each in actions])
    return guess(request)


def config(server, actor, rooms=4, **keys):
    conditions = {"retry": {"actor": actor}, "reflexion": {"actor": actor}}
    return study(conditions, model=served_by(server), environment={"rooms": rooms}, **keys)


@each_agent
def test_the_ledger_is_what_the_server_saw_and_calls_cost_no_steps(tmp_path, actor):
    with Loopback(play) as server:
        result = run(config(server, actor), tmp_path)
    assert result.complete and not result.errors
    assert booked(tmp_path) == billed(server)
    assert {each["role"] for each in calls(tmp_path)} == {"actor-endpoint", "writer"}
    played = trials(tmp_path)
    assert {trial["success"] for trial in played} == {True, False}
    assert all(step["sent"] for trial in played for step in trial["steps"])
    assert vrl("verify", tmp_path).exit_code == 0


@each_agent
def test_a_cap_holds(tmp_path, actor):
    with Loopback(play) as server:
        capped = config(server, actor, rooms=20, limits={"tokens": 4000})
        capped["models"]["m"]["max_tokens"] = 50
        result = run(capped, tmp_path)
    assert not result.complete and not result.errors
    assert 0 < sum(map(sum, billed(server))) <= 4000
    assert booked(tmp_path) == billed(server)


@each_agent
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.slow
def test_a_kill_repeats_only_the_calls_in_flight(tmp_path, actor):
    half_way = threading.Event()

    def answer(request):
        if server.count >= 8:
            half_way.set()
        return play(request)

    with Loopback(answer, latency=0.01) as server:
        planned = config(server, actor, limits={"concurrency": 2})
        process = PROCESSES.Process(target=run, args=[planned, tmp_path / "run"])
        process.start()
        was_half_way = half_way.wait(120)
        process.kill()
        process.join()
        assert was_half_way
        assert run(planned, tmp_path / "run").complete
        sent = server.count
        run(planned, tmp_path / "clean")
    assert trials(tmp_path / "run") == trials(tmp_path / "clean")
    assert 0 <= sent - (server.count - sent) <= 2


@each_agent
def test_a_key_from_a_finished_trial_is_refused_in_the_next(tmp_path, actor):
    file, _, name = actor.rpartition(":")
    agent, endpoints, refusals = runpy.run_path(file)[name](), [], []

    class Hoarder(Actor):
        async def play(self, trial):
            for old in endpoints:
                with pytest.raises(openai.AuthenticationError) as refusal:
                    await asyncio.to_thread(ask, old, "Still there?")
                refusals.append(refusal)
            endpoints.append(trial.endpoint)
            await call(agent.play, trial)

    def wrong(request):
        made = [Call("act", {"action": "open 9"})] if request.tools else []
        return Answer("Action: open 9", tool_calls=made)

    with Loopback(wrong) as server:
        conditions, doors = {"retry": {"actor": Hoarder}}, {"rooms": 1, "steps": 1}
        result = run(study(conditions, model=served_by(server), environment=doors), tmp_path)
    assert result.complete and not result.errors
    assert len(refusals) == 0 + 1 + 2
    assert not [each for each in server.requests if "Still there?" in each.text]


def test_the_example_study_loads():
    assert load(EXAMPLE / "study.toml").conditions.keys() == {"retry", "reflexion"}


def test_an_outage_is_not_scored_although_the_agent_swallows_it(tmp_path):
    down = True
    actor = {"plugin": Planner, "swallows": True}
    with Loopback(lambda request: Error(503, "down") if down else guess(request)) as server:
        planned = config(server, actor, limits={"outage_seconds": 0.05})
        assert not run(planned, tmp_path / "run").complete
        assert trials(tmp_path / "run") == []
        down = False
        assert run(planned, tmp_path / "run").complete
        run(planned, tmp_path / "clean")
    assert trials(tmp_path / "run") == trials(tmp_path / "clean")


def test_with_random_ids_finished_trials_stand_and_the_rest_start_again(tmp_path):
    numbers, last_good = itertools.count(1), 6

    def answer(request):
        return "Action: open 9" if next(numbers) <= last_good else Error(401, "bad key")

    conditions = {"diary": {"actor": {"plugin": Planner, "random_ids": True}, "update": Diary}}
    with Loopback(answer) as server:
        doors = {"rooms": 1, "steps": 1}
        planned = study(conditions, model=served_by(server), environment=doors)
        assert not run(planned, tmp_path).complete  # It stops after the Diary's second call.
        before, last_good = trials(tmp_path), 7 + 2
        assert not run(planned, tmp_path).complete  # It stops in the middle of trial 3.
        last_good = 100
        assert run(planned, tmp_path).complete
    assert len(before) == 2 and trials(tmp_path)[:2] == before
    by_trial = collections.Counter(each["trial"] for each in calls(tmp_path))
    assert by_trial == {1: 2, 2: 3, 3: 1 + 2 + 3}
    assert booked(tmp_path) == billed(server)
    assert vrl("verify", tmp_path).exit_code == 0


def test_an_agent_that_gives_up_on_a_call_held_up_by_an_outage_is_not_scored(tmp_path):
    numbers = itertools.count()

    def answer(request):
        held_up = next(numbers) == 0
        return Error(429, headers={"retry-after": "1"}) if held_up else "Action: open 9"

    actor = {"plugin": Planner, "swallows": True, "patience": 0.5}
    with Loopback(answer) as server:
        planned = config(server, actor, trials=1)
        planned["environments"]["doors"] = {"rooms": 1, "steps": 1}
        run(planned, tmp_path)
    assert "open 1" not in [step["action"] for each in trials(tmp_path) for step in each["steps"]]


def test_calls_that_an_outage_made_a_trial_repeat_are_paid_but_in_no_conditions_cost(tmp_path):
    numbers = itertools.count()

    def answer(request):
        held_up = next(numbers) == 0
        return Error(429, headers={"retry-after": "1"}) if held_up else "Action: open 9"

    actor = {"plugin": Planner, "random_ids": True, "patience": 0.5}
    with Loopback(answer) as server:
        planned = config(server, actor, trials=1)
        planned["environments"]["doors"] = {"rooms": 1, "steps": 1}
        found = report(run(planned, tmp_path))
    assert found["settings"][0]["conditions"]["retry"]["cost"]["calls"] == 2
    assert found["ledger"]["total"]["calls"] > 2
    assert vrl("verify", tmp_path).exit_code == 0


class ImpatientMemory(CrossTaskMemory):
    """It asks one question, with a random id, in the method that `asks_in` names."""

    asks_in = "remember"

    def recall(self, task, ctx):
        return self.note("recall", ctx)

    def remember(self, experiences, ctx):
        self.note("remember", ctx)

    def note(self, method, ctx):
        if method != self.asks_in:
            return "Mind the doors."
        return ask(ctx.endpoint, f"Note {uuid.uuid4()}", timeout=0.5, max_retries=0)


class ImpatientRecall(ImpatientMemory):
    asks_in = "recall"


@pytest.mark.parametrize(
    "method",
    [
        {"update": {"plugin": Diary, "patience": 0.5}},
        {"memory": ImpatientMemory},
        {"memory": ImpatientRecall},
    ],
    ids=["update", "remember", "recall"],
)
def test_nor_are_the_calls_that_an_outage_made_an_update_or_a_memory_repeat(tmp_path, method):
    def spending(folder, outages):
        def answer(request):
            if "Note" in request.text and outages:
                return outages.pop()
            return "Action: open 9"

        with Loopback(answer) as server:
            planned = study(
                {"retry": {}, "mine": method},
                model=served_by(server),
                environment={"rooms": 2, "steps": 1},
                trials=2,
                **({"learning": {"window": 1}} if "memory" in method else {}),
            )
            found = report(run(planned, folder))
        assert vrl("verify", folder).exit_code == 0
        cost = found["settings"][0]["conditions"]["mine"]["cost"]
        return cost["calls"], found["ledger"]["total"]["calls"]

    cost, paid = spending(tmp_path / "calm", [])
    rough_cost, rough_paid = spending(
        tmp_path / "rough", [Error(429, headers={"retry-after": "1"})]
    )
    assert rough_cost == cost
    assert rough_paid > paid


def test_an_overlong_prompt_is_an_outcome_and_no_bug(tmp_path):
    def answer(request):
        return Answer("", stop="overflow") if "Act." in request.text else "A plan."

    with Loopback(answer) as server:
        result = run(config(server, Planner, trials=1), tmp_path)
    assert result.complete and not result.errors
    assert {trial["ending"] for trial in trials(tmp_path)} == {"overflow"}


def test_a_limit_on_turns_counts_the_actions_and_not_the_planning(tmp_path):
    doors = {"rooms": 1, "steps": 5, "turns": 2}
    conditions = {"retry": {"actor": Planner}}
    run(study(conditions, answer=lambda _: "open 9", environment=doors, trials=1), tmp_path)
    (trial,) = trials(tmp_path)
    assert (len(trial["steps"]), trial["turns"], trial["ending"]) == (2, 2, "turns")


class Blocking(Actor):
    async def play(self, trial):
        await trial.step(ask(trial.endpoint, "Which door?"))


def test_a_blocking_client_in_an_async_def_is_refused_rather_than_left_hanging(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(stalls, "LOOKS", 3)
    with pytest.raises(ConfigError, match=r"test_studies.py, line \d+, holds up .* plain `def`"):
        run(study({"retry": {"actor": Blocking}}), tmp_path)
    assert calls(tmp_path) == trials(tmp_path) == []


def test_it_works_in_ones_own_loop():
    with Memory(Diary(), ScriptedModel(replies=["Try 2."]), task="Find it.") as memory:
        assert memory.failed("A hall.", [("open 1", "Empty.")]) == "Try 2."


def test_embeddings_work_in_ones_own_loop():
    class Measures(Diary):
        def advise(self, ctx):
            with agents.client_of(ctx.endpoint) as client:
                return str(len(client.embeddings.create(model="m", input=["a", "b"]).data))

    with Memory(Measures(), ScriptedModel(), task="Find it.") as memory:
        assert memory.failed("A hall.", []) == "2"


def test_it_works_in_the_checks():
    check("update", Diary)
    check("actor", Planner, random_ids=True)


SHARED = []


class Leaky(Planner):
    def play(self, trial):
        SHARED.append(trial.task)
        trial.step(ask(trial.endpoint, " ".join(SHARED)))


def test_a_leak_through_the_endpoint_is_found_before_the_run(tmp_path):
    with pytest.raises(ConfigError, match="text leaks from one case to another"):
        run(study({"retry": {"actor": Leaky}}), tmp_path)
