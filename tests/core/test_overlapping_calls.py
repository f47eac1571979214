"""Plugins that make calls side by side, give up on them, or keep their model."""

import asyncio
import contextlib
import itertools

import pytest

from tests.core.stand_ins import LOOK, is_hard, never_solved, slow_when_asked
from tests.studies import calls, prompt, run, study, trials, vrl
from vrl_core import (
    Actor,
    CrossTrialUpdate,
    Halt,
    Outage,
    report,
)


@pytest.mark.parametrize("together", ["TaskGroup", "gather"])
def test_an_update_whose_child_task_fails_keeps_its_hard_cases(tmp_path, together):
    class FansOut(CrossTrialUpdate):
        async def advise(self, ctx):
            async def child(number):
                await ctx.model.complete(f"Part {number}")
                if number == 0 and is_hard(ctx.task):
                    raise ValueError("hard")

            if together == "gather":
                await asyncio.gather(*map(child, range(3)))
            else:
                async with asyncio.TaskGroup() as group:
                    for number in range(3):
                        group.create_task(child(number))
            return "advice"

    config = study({"f": {"update": FansOut}}, answer=never_solved, environment={"rooms": 20})
    result = run(config, tmp_path)
    assert (result.complete, sum(result.errors.values())) == (True, 10 * 2)
    assert report(tmp_path)["settings"][0]["analysed"] == 20


def test_a_cap_that_is_reached_inside_a_task_group_stops_the_run_resumably(tmp_path):
    class FansOut(CrossTrialUpdate):
        async def advise(self, ctx):
            async with asyncio.TaskGroup() as group:
                for number in range(8):
                    group.create_task(ctx.model.complete(f"Part {number} " * 500))
            return "advice"

    config = study({"f": {"update": FansOut}}, answer=never_solved, limits={"tokens": 12_000})
    result = run(config, tmp_path)
    assert (result.errors, result.unfinished) == ({}, {})
    assert "limits.tokens" in result.stopped
    config["limits"]["tokens"] = 10**7
    assert run(config, tmp_path).complete


def test_a_call_that_is_given_up_is_kept_and_is_given_up_again_on_a_resume(tmp_path):
    class Impatient(CrossTrialUpdate):
        async def advise(self, ctx):
            try:
                return (await asyncio.wait_for(ctx.model.complete("slowly"), 0.02)).text
            except TimeoutError:
                return "no advice in time"

    class Hasty(Actor):
        async def play(self, trial):
            if trial.guidance and next(halts) == 3:
                raise Halt("The power is out.")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(trial.model.complete(f"slowly {trial.guidance}"), 0.02)
            await trial.step("look")

    paid, halts = [], itertools.count()
    conditions = {"a": {"update": Impatient, "actor": Hasty}}
    config = study(conditions, model={"plugin": slow_when_asked(1, paid)}, environment={"rooms": 2})
    assert "power" in run(config, tmp_path).stopped
    assert run(config, tmp_path).complete
    assert {line["guidance"] for line in trials(tmp_path)} == {"", "no advice in time"}
    assert len(paid) == len(set(paid)) == len(calls(tmp_path)) == 2 * (3 + 2)
    assert vrl("verify", tmp_path).exit_code == 0


def test_a_plugin_that_times_out_because_of_an_outage_is_not_scored_for_it(tmp_path):
    class Impatient(CrossTrialUpdate):
        async def advise(self, ctx):
            with contextlib.suppress(TimeoutError):
                return (await asyncio.wait_for(ctx.model.complete("Advise."), 0.3)).text

    outages = [Outage("down", retry_after=0.6)]

    def answer(request):
        if prompt(request) == "Advise." and outages:
            raise outages.pop()
        return LOOK

    config = study({"i": {"update": Impatient}}, answer=answer, environment={"rooms": 1}, trials=2)
    assert run(config, tmp_path).complete
    assert trials(tmp_path)[1]["guidance"] == LOOK


def test_a_slow_call_holds_up_no_other_and_a_resume_keeps_their_order(tmp_path):
    orders = []

    class Racer(CrossTrialUpdate):
        async def advise(self, ctx):
            orders.append(order := [])

            async def ask(how):
                await ctx.model.complete(how)
                order.append(how)

            await asyncio.gather(ask("slowly"), ask("quickly"))
            if len(orders) == 1:
                raise Halt("Not now.")

    model = {"plugin": slow_when_asked(0.2, [])}
    config = study({"r": {"update": Racer}}, model=model, environment={"rooms": 1}, trials=2)
    assert [run(config, tmp_path).complete for _ in range(2)] == [False, True]
    assert orders == [["quickly", "slowly"]] * 2


def test_an_update_may_keep_the_model_that_it_was_first_given(tmp_path):
    class Keeps(CrossTrialUpdate):
        model = None

        async def advise(self, ctx):
            self.model = self.model or ctx.model
            return f"{ctx.trial}: {(await self.model.complete('Advise.')).text}"

    run(study({"k": {"update": Keeps}}, answer=never_solved, environment={"rooms": 1}), tmp_path)
    assert [line["guidance"] for line in trials(tmp_path)] == ["", f"2: {LOOK}", f"3: {LOOK}"]
