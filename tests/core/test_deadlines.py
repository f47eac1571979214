"""Plugins that hang, or that answer after their deadline."""

import asyncio
import contextlib
import itertools
import sys
import threading
import time
from collections import Counter

import pytest

from tests.core.stand_ins import slow_when_asked
from tests.studies import calls, run, study, trials
from vrl_core import (
    Actor,
    CrossTrialUpdate,
    Model,
    Reply,
    StepResult,
    Usage,
)
from vrl_core.testing import Doors


async def waits_for_ever():
    await asyncio.Event().wait()


async def ignores_cancellation():
    for _ in range(3):
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(60)


async def sleeps():
    time.sleep(60)


async def spins():
    while True:
        with contextlib.suppress(Exception):
            pass


@pytest.mark.skipif(sys.platform == "win32", reason="a blocked loop needs a signal")
@pytest.mark.parametrize("hang", [waits_for_ever, ignores_cancellation, sleeps, spins, None])
def test_a_method_that_hangs_is_an_outcome_and_loses_no_other_reply(tmp_path, hang):
    released = threading.Event()

    class Hangs(CrossTrialUpdate):
        async def advise(self, ctx):
            if "room 1" in ctx.task:
                await hang()
            return (await ctx.model.complete("slowly")).text

    class HangsOnItsThread(CrossTrialUpdate):
        def advise(self, ctx):
            if "room 1" in ctx.task:
                released.wait()
            return ctx.model.complete("slowly").text

    paid = []
    config = study(
        {"h": {"update": Hangs if hang else HangsOnItsThread}},
        model={"plugin": slow_when_asked(0.05, paid)},
        limits={"plugin_seconds": 1, "call_seconds": 1},
        trials=2,
    )
    result = run(config, tmp_path)
    released.set()
    assert result.complete
    assert [("plugin_seconds" in error, n) for error, n in result.errors.items()] == [(True, 1)]
    assert len(paid) == len(calls(tmp_path))


def test_an_actor_that_swallows_every_refusal_still_ends(tmp_path):
    class Stubborn(Actor):
        def play(self, trial):
            while not stop.is_set():
                with contextlib.suppress(BaseException):
                    trial.step("look")

    stop = threading.Event()
    run(study({"retry": {"actor": Stubborn}}, environment={"rooms": 1}, trials=1), tmp_path)
    stop.set()
    assert [line["ending"] for line in trials(tmp_path)] == ["steps"]


def test_a_plain_def_that_is_late_keeps_its_slot_and_its_reply_is_booked(tmp_path):
    at_once, lock, numbers = Counter(), threading.Lock(), itertools.count()

    class Late(Model):
        def generate(self, request):
            with lock:
                at_once["now"] += 1
                at_once["most"] = max(at_once["most"], at_once["now"])
            time.sleep(1.2 if next(numbers) < 2 else 0)
            with lock:
                at_once["now"] -= 1
            return Reply("Action: open 1", Usage(1, 1))

    limits = {"concurrency": 2, "call_seconds": 0.3}
    assert run(study(model={"plugin": Late}, limits=limits), tmp_path).complete
    assert at_once["most"] == 2
    assert any(call["void"] for call in calls(tmp_path))


def test_a_plain_episode_that_is_late_keeps_its_slot_and_is_closed(tmp_path):
    episodes, steps = Counter(), itertools.count()

    class Room:
        task, observation = "task", "start"

        def step(self, action):
            time.sleep(1 if next(steps) == 0 else 0)
            return StepResult("seen", done=True)

    class Slow(Doors):
        @contextlib.contextmanager
        def open(self, case, trial):
            episodes["open"] += 1
            episodes["most"] = max(episodes["most"], episodes["open"])
            try:
                yield Room()
            finally:
                episodes["open"] -= 1

    limits = {"episodes": 1, "step_seconds": 0.3}
    assert run(study(environment={"plugin": Slow, "rooms": 2}, limits=limits), tmp_path).complete
    assert episodes == {"open": 0, "most": 1}
