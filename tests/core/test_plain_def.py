import contextlib
import gc
import threading

import attrs
import pytest

from tests.studies import run, study, trials
from vrl_core import (
    Actor,
    Case,
    CrossTrialUpdate,
    Environment,
    Halt,
    Memory,
    Model,
    Reply,
    Scheduler,
    StepResult,
)
from vrl_core.testing import ScriptedModel
from vrl_plugins_updates import Reflexion

CASES = 40


def test_plain_methods_of_every_kind_block_without_stalling_other_cases(tmp_path):
    barrier, begun = threading.Barrier(CASES, timeout=60), threading.Event()

    def everyone():
        if begun.is_set():  # The rehearsal before the run has fewer cases.
            barrier.wait()

    class Room:
        task, observation = "task", "start"

        def __init__(self):
            self.thread = threading.get_ident()

        def step(self, action):
            everyone()
            assert threading.get_ident() == self.thread
            return StepResult("seen", done=True, success=action == "ADVICE")

    class World(Environment):
        rules = "rules"

        def cases(self):
            return [Case(str(number)) for number in range(CASES)]

        @contextlib.contextmanager
        def open(self, case, trial):
            begun.set()
            everyone()
            yield Room()

    class Echo(Model):
        def generate(self, request):
            everyone()
            return Reply(request.messages[0].content)

    class Agent(Actor):
        def play(self, trial):
            everyone()
            assert trial.step(trial.model.complete(trial.guidance or "guess").text) == "seen"

    @attrs.define
    class Update(CrossTrialUpdate):
        lesson: str = attrs.field(default="", init=False)

        def learn(self, failure, ctx):
            everyone()
            self.lesson = ctx.model.complete("advice").text

        def advise(self, ctx):
            return self.lesson

    class Shout(Scheduler):
        def expose(self, advice, ctx):
            everyone()
            return advice.upper()

    conditions = {"plain": {"update": Update, "scheduler": Shout, "actor": Agent}}
    result = run(study(conditions, model={"plugin": Echo}, environment={"plugin": World}), tmp_path)
    assert (result.complete, result.errors) == (True, {})
    assert [line["success"] for line in trials(tmp_path)] == [False, True] * CASES


async def test_an_update_works_with_no_orchestrator_even_under_a_running_loop():
    asked = []
    model = ScriptedModel(answer=lambda request: asked.append(request) or "Try the other door.")
    with Memory(Reflexion(), model, task="Find the prize.", trials=2) as memory:
        assert memory.guidance == ""
        assert "Try the other door." in memory.failed("Two doors.", [("open 1", "A wall.")])
        memory.failed("Two doors.", [("open 1", "A wall.")])
    (request,) = asked
    assert "Action: open 1\nObservation 1: A wall." in request.messages[0].content


def test_in_ones_own_loop_a_backends_fault_arrives_as_itself():
    def answer(request):
        raise Halt("Bad key.")

    memory = Memory(Reflexion(), ScriptedModel(answer=answer), task="Find the prize.")
    with memory, pytest.raises(Halt, match="Bad key"):
        memory.failed("Two doors.", [("open 1", "A wall.")])


def test_a_thread_that_outlives_its_run_leaves_no_unawaited_coroutine(tmp_path, recwarn):
    run_ended, threads = threading.Event(), []

    class Late(Actor):
        def play(self, trial):
            if "prize" in trial.task:
                threads.append(threading.current_thread())
                run_ended.wait()
                trial.step("look")

    keys = {"environment": {"rooms": 1}, "limits": {"plugin_seconds": 0.05}, "trials": 1}
    assert run(study({"retry": {"actor": Late}}, **keys), tmp_path).errors
    run_ended.set()
    for thread in threads:
        thread.join()
    gc.collect()
    assert not [each for each in recwarn if "never awaited" in str(each.message)]
