"""Each check passes on the built-in plugins, and catches a plugin that is faulty on purpose."""

import contextlib
import itertools
import random
import time

import attrs
import pytest

from tests.loopback import Loopback
from tests.studies import vrl
from tests.sweeps import sampled
from vrl_core import (
    Actor,
    Case,
    CrossTaskMemory,
    CrossTrialUpdate,
    Reply,
    Scheduler,
    StepResult,
    Usage,
)
from vrl_core.runtime.plugins.registry import Registry
from vrl_core.testing import Doors, ScriptedModel, check
from vrl_core.testing.contract import CHECKS, configured, results

REGISTRY = Registry()
COUNTER = itertools.count()


BUILT_IN = [
    (kind, name)
    for kind in ("update", "scheduler", "memory", "actor")
    for name in REGISTRY.names(kind)
] + [("environment", "doors"), ("model", "scripted")]


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_a_built_in_plugin_passes(kind, name):
    """Only a plugin that is given by name is also replayed in a new process."""
    if (kind, name) in sampled(BUILT_IN, 5):
        result = vrl("check", kind, name)
        assert result.exit_code == 0, result.output
    else:
        check(kind, REGISTRY.find(kind, name).cls)


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_hosted_backend_passes(name):
    with Loopback("Hello.") as server:
        result = vrl("check", "model", name, "--set", "model=x", "--set", f"base_url={server.url}")
    assert result.exit_code == 0


class Undecorated(CrossTrialUpdate):
    lessons: list = attrs.field(factory=list)


class Misspelt(CrossTrialUpdate):
    async def advice(self, ctx):
        return "never called"


class SharedMemory(CrossTrialUpdate):
    lessons = []  # noqa: RUF012

    async def learn(self, failure, ctx):
        self.lessons.append(failure.task)

    async def advise(self, ctx):
        return "\n".join(self.lessons)


LESSONS = []


class ModuleMemory(CrossTrialUpdate):
    async def advise(self, ctx):
        LESSONS.append(ctx.task)
        return "\n".join(LESSONS[-2:])


class Unseeded(CrossTrialUpdate):
    async def advise(self, ctx):
        return str(random.random())


class Trusting(CrossTrialUpdate):
    async def advise(self, ctx):
        return (await ctx.model.complete("Advise.")).text.split()[0]


class NeedsAFailure(CrossTrialUpdate):
    async def advise(self, ctx):
        return ctx.failures[-1].task


class Sleeper(CrossTrialUpdate):
    async def advise(self, ctx):
        time.sleep(0.05 * (ctx.trial == 2))


class Coin(Scheduler):
    async def expose(self, advice, ctx):
        return advice[: random.randrange(50)]


def actor(*, prompt=lambda trial: trial.guidance, action=lambda reply: "look"):
    class Faulty(Actor):
        async def play(self, trial):
            if chosen := action(await trial.model.complete(prompt(trial) or "Go.")):
                await trial.step(chosen)

    return Faulty


def hoarding(trial, seen=[]):  # noqa: B006
    seen.append(trial.guidance)
    return " ".join(seen)


def model(reply, picks=False):
    class Faulty(ScriptedModel):
        picks_choices = picks

        async def generate(self, request):
            return reply()

    return Faulty


def doors(*, start=lambda: "start", step=None, **members):
    class Faulty(Doors):
        @contextlib.asynccontextmanager
        async def open(self, case, trial):
            self.taken = 0
            environment = self

            class Episode:
                task, observation, actions = "task", start(), ("a", "b")

                async def step(self, action):
                    environment.taken += 1
                    return step(action, environment.taken) if step else StepResult("x")

            yield Episode()

    return type("Faulty", (Faulty,), members)


def ending_once(action, taken):
    return StepResult("x", done=taken == 1, success=taken == 2)


def memory(note=lambda experience: experience.task, recalled=lambda notes, task: "", notes=list):
    class Faulty(CrossTaskMemory):
        def __init__(self):
            self.notes = notes()

        async def remember(self, experiences, ctx):
            self.notes += map(note, experiences)

        async def recall(self, task, ctx):
            return recalled(self.notes, task) or " ".join(map(str, self.notes))

    return Faulty


class TrustingMemory(CrossTaskMemory):
    async def remember(self, experiences, ctx):
        (await ctx.model.complete("A tip?")).text.split()[0]


def sleep_in_the_first_room(experience):
    if experience.task.endswith("room 1."):
        time.sleep(0.05)


ALL_NOTES = []

FAULTY = [
    ("memory", "keeps_streams_apart", memory(notes=lambda: ALL_NOTES)),
    ("memory", "recall_changes_nothing", memory(recalled=lambda notes, task: notes.append(task))),
    ("memory", "recall_changes_nothing", memory(recalled=lambda notes, task: notes.append(1))),
    ("memory", "behaves_the_same_on_replay", memory(note=lambda _: time.time_ns())),
    ("memory", "survives_bad_replies", TrustingMemory),
    ("memory", "survives_unknown_outcomes", memory(note=lambda each: int(each.success))),
    ("memory", "leaves_the_event_loop_free", memory(note=sleep_in_the_first_room)),
    ("update", "fits_its_spec", Undecorated),
    ("update", "fits_its_spec", Misspelt),
    ("update", "keeps_cases_apart", SharedMemory),
    ("update", "keeps_cases_apart", ModuleMemory),
    ("update", "behaves_the_same_on_replay", Unseeded),
    ("update", "survives_bad_replies", Trusting),
    ("update", "survives_an_empty_history", NeedsAFailure),
    ("update", "leaves_the_event_loop_free", Sleeper),
    ("scheduler", "behaves_the_same_on_replay", Coin),
    ("actor", "acts", actor(action=lambda reply: None)),
    ("actor", "shows_the_guidance", actor(prompt=lambda trial: trial.task)),
    ("actor", "keeps_cases_apart", actor(prompt=hoarding)),
    ("actor", "behaves_the_same_on_replay", actor(prompt=lambda trial: str(time.time_ns()))),
    ("actor", "survives_bad_replies", actor(action=lambda reply: reply.text.split("Action:")[1])),
    ("actor", "leaves_the_event_loop_free", actor(prompt=lambda trial: time.sleep(0.05))),
    ("model", "returns_a_reply", model(lambda: "just text")),
    ("model", "keeps_to_its_output_limit", model(lambda: Reply("long", Usage(5, 500)))),
    ("model", "picks_among_choices", model(lambda: Reply("a blue door"), picks=True)),
    ("model", "leaves_the_event_loop_free", model(lambda: time.sleep(0.05) or Reply("hi"))),
    ("environment", "states_its_rules", doors(rules="")),
    ("environment", "has_stable_ids", doors(cases=lambda self: [Case(str(next(COUNTER)))])),
    ("environment", "has_stable_ids", doors(cases=lambda self: [Case("same"), Case("same")])),
    ("environment", "resets_alike", doors(start=lambda: str(random.random()))),
    ("environment", "keeps_episodes_apart", doors(step=lambda _, taken: StepResult(str(taken)))),
    ("environment", "answers_bad_actions", doors(step=lambda a, _: StepResult(str("ab".index(a))))),
    ("environment", "stays_ended", doors(step=ending_once)),
    ("environment", "leaves_the_event_loop_free", doors(start=lambda: time.sleep(0.05) or "x")),
]


@pytest.mark.parametrize(("kind", "name", "plugin"), FAULTY)
def test_a_faulty_plugin_is_caught_and_told_why(kind, name, plugin):
    result = next(each for each in results(configured(kind, plugin, {})) if each.name == name)
    assert result.status == "FAILED"
    assert not result.detail.startswith("it raised an exception.")


def test_every_check_has_a_faulty_plugin():
    tried = {(kind, name) for kind, name, _ in FAULTY}
    kinds = CHECKS.keys() - {"scheduler"}  # a scheduler's checks are an update's
    assert {(kind, each.__name__) for kind in kinds for each in CHECKS[kind]} <= tried


def test_pytest_gets_the_failures_as_an_assertion():
    with pytest.raises(AssertionError, match=r"behaves_the_same_on_replay: .*ctx\.rng"):
        check("update", Unseeded)


def test_an_order_that_differs_only_between_processes_is_caught(tmp_path):
    (tmp_path / "sets.py").write_text(
        "from vrl_core import CrossTrialUpdate\n"
        "class Sets(CrossTrialUpdate):\n"
        "    async def advise(self, ctx):\n"
        "        return ' '.join({step.action for f in ctx.failures for step in f.steps})\n"
    )
    result = vrl("check", "update", f"{tmp_path / 'sets.py'}:Sets")
    assert result.exit_code == 1
    assert "in a new process" in result.output


def test_a_tool_that_raises_is_explained_once(tmp_path):
    source = """
from vrl_core import Actor, Tool

class Adding(Actor):
    async def play(self, trial):
        add = Tool("add", "Add one.", {"properties": {"number": {"type": "string"}}})
        reply = await trial.model.complete(trial.guidance, tools=[add])
        for call in reply.tool_calls:
            int(call.arguments)
"""
    (tmp_path / "adding.py").write_text(source, encoding="utf-8")
    output = vrl("check", "actor", f"{tmp_path / 'adding.py'}:Adding").output
    assert output.count("called with made-up arguments") < output.count("FAILED") - 1
    assert "called with made-up arguments" in output
    assert "for the same reason as acts." in output
