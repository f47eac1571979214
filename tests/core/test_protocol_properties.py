"""The protocol over random outcomes, budgets, conditions and interruption points."""

import asyncio
import contextlib
import itertools
import random
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import attrs
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.studies import calls, prompt, run, study, trials
from tests.sweeps import sized
from vrl_core import (
    Actor,
    Case,
    CrossTrialUpdate,
    Environment,
    Halt,
    Model,
    Outage,
    Reply,
    StepResult,
    Usage,
    report,
)

REPLIES = ["win", "lose", "wait", "wait wait wait wait", "wait win wait", "lose win", ""]


class Spendthrift(Actor):
    """Ignores `done`, asks twice for one action, and sends whole blocks at once."""

    async def play(self, trial):
        while True:
            with contextlib.suppress(Exception):
                reply = await trial.model.complete(f"{trial.guidance}|{trial.observation}")
                if trial.rng.random() < 0.8:
                    await asyncio.gather(*map(trial.step, reply.text.split()))


@attrs.define
class Notes(CrossTrialUpdate):
    notes: list = attrs.field(factory=list, init=False)

    async def learn(self, failure, ctx):
        self.notes.append(f"{failure.trial}:{(await ctx.model.complete(failure.transcript)).text}")

    async def advise(self, ctx):
        return ";".join(self.notes)


async def fan_out(model, text):
    async with asyncio.TaskGroup() as group:
        for part in "abc":
            group.create_task(model.complete(part + text))


async def fail_in_a_child(model, text):
    async def fail():
        await model.complete(text)
        raise ValueError("a child failed")

    async with asyncio.TaskGroup() as group:
        group.create_task(fail())
        group.create_task(model.complete(f"slowly {text}"))


async def cancel_a_call(model, text):
    call = asyncio.ensure_future(model.complete(f"slowly {text}"))
    await asyncio.sleep(0)
    call.cancel()


async def cancel_itself(model, text):
    asyncio.current_task().cancel()
    await model.complete(text)


async def time_out(model, text):
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(model.complete(f"slowly {text}"), 0.002)


async def leave_a_call_behind(model, text):
    call = asyncio.ensure_future(model.complete(f"slowly {text}"))
    call.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.sleep(0)


async def block(model, text):
    call = asyncio.ensure_future(model.complete(text))
    await asyncio.sleep(0)
    time.sleep(0.01)
    await call


async def hang(model, text):
    await asyncio.Event().wait()


async def exit_in_a_child(model, text):
    async def leave():
        raise SystemExit

    await asyncio.create_task(leave())


ANTICS = [
    fan_out,
    fail_in_a_child,
    cancel_a_call,
    cancel_itself,
    time_out,
    leave_a_call_behind,
    block,
    hang,
    exit_in_a_child,
]


def world(interrupt, episodes):
    class World(Environment):
        rules = "win, lose or wait"

        def cases(self):
            return [Case(str(number), f"family {number % 2}") for number in range(3)]

        @contextlib.asynccontextmanager
        async def open(self, case, trial):
            episodes.append(received := [])

            class Episode:
                task, observation = f"task {case.id}", f"start {trial}"

                async def step(self, action):
                    interrupt()
                    received.append(action)
                    return StepResult(action, done=action != "wait", success=action == "win")

            yield Episode()

    return World


CONDITIONS = [
    {"update": "retry"},
    {"update": Notes},
    {"update": "vex2"},
    {"update": Notes, "scheduler": {"plugin": "epsilon", "epsilon": 0.5}},
    {"update": Notes, "actor": "react"},
]


@settings(max_examples=sized(15, 60))
@given(
    seed=st.integers(0, 10**6),
    most=st.integers(1, 4),
    steps=st.integers(1, 5),
    turns=st.none() | st.integers(1, 3),
    arms=st.lists(st.sampled_from(CONDITIONS), min_size=1, max_size=3),
    concurrency=st.sampled_from([1, 3, 64]),
    faults=st.dictionaries(st.integers(0, 60), st.sampled_from([Halt, Outage]), max_size=4),
)
def test_the_protocol_holds_whatever_happens(seed, most, steps, turns, arms, concurrency, faults):
    def play(out, faults):
        events, episodes, paid = itertools.count(), [], []

        def interrupt():
            if fault := faults.get(next(events)):
                raise fault("planted")

        def answer(request):
            interrupt()
            paid.append(request.seed)
            return random.Random(request.seed).choice(REPLIES)

        config = study(
            {f"c{n}": {"actor": Spendthrift, **arm} for n, arm in enumerate(arms)},
            answer=answer,
            environment={"plugin": world(interrupt, episodes), "steps": steps, "turns": turns},
            limits={"concurrency": concurrency},
            trials=most,
            seed=seed,
        )
        assert any(run(config, out).complete for _ in range(len(faults) + 1))
        return episodes, paid

    with tempfile.TemporaryDirectory() as folder:
        clean, broken = Path(folder, "clean"), Path(folder, "broken")
        _, needed = play(clean, {})
        episodes, paid = play(broken, faults)
        lines, journal = trials(broken), calls(broken)
        assert lines == trials(clean)

    assert sorted(paid) == sorted(needed)
    assert len(set(paid)) == len(paid) == len(journal)
    for received in episodes:
        assert len(received) <= steps
        assert all(action == "wait" for action in received[:-1])

    histories = defaultdict(list)
    for line in lines:
        assert line["turns"] <= min(len(line["steps"]), turns or steps)
        assert len(line["steps"]) <= steps
        assert line["success"] == any(step["action"] == "win" for step in line["steps"])
        for label in line.get("shared_by") or [line["condition"]]:
            histories[line["case"], label].append(line)
    assert len(histories) == 3 * len(arms)
    written = Counter((c["case"], c["condition"]) for c in journal if c["role"] == "writer")
    for (case, label), history in histories.items():
        assert [line["trial"] for line in history] == list(range(1, len(history) + 1))
        assert not history[0]["guidance"]
        assert not any(line["success"] for line in history[:-1])
        assert len(history) == most or (history[-1]["success"] and len(history) < most)
        expected = {
            "retry": 0,
            "vex2": len(history) - 1,
            Notes: sum(line["eligible"] for line in history[:-1]),
        }
        assert written[case, label] == expected[arms[int(label[1:])]["update"]]


@settings(max_examples=sized(10, 30))
@given(
    seed=st.integers(0, 10**6),
    in_update=st.lists(st.sampled_from(ANTICS), max_size=2),
    in_actor=st.lists(st.sampled_from(ANTICS), max_size=2),
    concurrency=st.sampled_from([1, 64]),
    faults=st.dictionaries(st.integers(0, 40), st.sampled_from([Halt, Outage]), max_size=3),
)
def test_whatever_plugins_do_no_case_and_no_paid_reply_is_lost(
    seed, in_update, in_actor, concurrency, faults
):
    events, paid = itertools.count(), []

    def interrupt():
        if fault := faults.get(next(events)):
            raise fault("planted")

    async def misbehave(antics, model, task, text):
        if task != "task 0" and task.startswith("task"):
            for antic in antics:
                await antic(model, text)
        interrupt()

    class Backend(Model):
        async def generate(self, request):
            interrupt()
            paid.append(request.seed)
            await asyncio.sleep(0.03 if "slowly" in prompt(request) else 0)
            return Reply(random.Random(request.seed).choice(["win", "lose", "lose"]), Usage(1, 1))

    class Update(CrossTrialUpdate):
        async def advise(self, ctx):
            await misbehave(in_update, ctx.model, ctx.task, "advise")
            return "advice"

    class Agent(Actor):
        async def play(self, trial):
            await misbehave(in_actor, trial.model, trial.task, "act")
            await trial.step((await trial.model.complete(f"Go. {trial.guidance}")).text)

    config = study(
        {"retry": {}, "unruly": {"update": Update, "actor": Agent}},
        model={"plugin": Backend},
        environment={"plugin": world(interrupt, []), "steps": 9},
        limits={"concurrency": concurrency, "plugin_seconds": 0.2},
        trials=2,
        seed=seed,
    )
    with tempfile.TemporaryDirectory() as folder:
        assert any(run(config, folder).complete for _ in range(len(faults) + 1))
        assert report(folder)["settings"][0]["analysed"] == 3
        assert len(calls(folder)) == len(paid)
        assert not any("planted" in (line["error"] or "") for line in trials(folder))
