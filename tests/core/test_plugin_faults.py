"""Plugins that report a fault, or that are simply broken."""

import asyncio
import itertools
import json
from collections import deque

import attrs
import pytest

from tests.core.stand_ins import LOOK, is_hard, never_solved, slow_when_asked, tampered_doors
from tests.studies import calls, run, save, study, trials, vrl
from vrl_core import (
    Actor,
    CrossTrialUpdate,
    Halt,
    Outage,
    Usage,
)
from vrl_core.testing import Doors


def faulty(kind, faults):
    """An update or an Actor that raises the next of `faults` whenever it is called."""

    def meet_fault():
        if fault := next(faults, None):
            raise fault

    @attrs.define
    class Update(CrossTrialUpdate):
        seen: list = attrs.field(factory=list, init=False)

        async def learn(self, failure, ctx):
            self.seen.append(failure.trial)
            await ctx.model.complete("Learn.")
            meet_fault()

        async def advise(self, ctx):
            return str(self.seen)

    class Agent(Actor):
        async def play(self, trial):
            await trial.model.complete(f"Act. {trial.guidance}")
            async with asyncio.TaskGroup():
                meet_fault()
            await trial.step("open 3" if trial.guidance else "look")

    return {"update": Update} if kind == "update" else {"actor": Agent, "update": "recent-failures"}


@pytest.mark.parametrize("kind", ["update", "actor"])
def test_outage_and_halt_mean_the_same_from_any_plugin(tmp_path, kind):
    def play(name, faults):
        return run(study({"c": faulty(kind, faults)}, answer=never_solved), tmp_path / name)

    play("clean", iter(()))
    result = play("outages", itertools.cycle([Outage("vector store down"), *[None] * 3]))
    assert (result.complete, result.errors) == (True, {})
    halts = iter([None, Halt("Bad key for the vector store.")])
    result = play("halted", halts)
    assert (result.complete, result.errors) == (False, {})
    assert "conditions.c: Bad key" in result.stopped
    assert play("halted", halts).complete
    for name in ("outages", "halted"):
        assert trials(tmp_path / name) == trials(tmp_path / "clean")
        assert calls(tmp_path / name) == calls(tmp_path / "clean")
    result = play("down", itertools.repeat(Outage("vector store down")))
    assert (result.complete, result.errors) == (False, {})
    assert "vector store down" in next(iter(result.unfinished))


BROKEN = {
    "update": "class Mine(vrl_core.CrossTrialUpdate):\n"
    "    async def advise(self, ctx): return (await ctx.model.complete('Advise.')).txet\n",
    "actor": "class Mine(vrl_core.Actor):\n"
    "    async def play(self, trial): await trial.step((await trial.model.complete('Go')).txet)\n",
}


@pytest.mark.parametrize("rooms", [7, 60])
@pytest.mark.parametrize("kind", BROKEN)
def test_a_plugin_that_raises_on_every_case_gets_no_verdict_until_it_is_mended(
    tmp_path, kind, rooms
):
    source = f"import vrl_core\n{BROKEN[kind]}"
    (tmp_path / "mine.py").write_text(source)
    config = study(
        {"retry": {}, "mine": {kind: "mine.py:Mine"}},
        model={"plugin": "scripted", "replies": [LOOK]},
        environment={"rooms": rooms, "steps": 1},
        limits={"concurrency": 4},
        trials=2,
    )
    path, out = save(config, tmp_path), tmp_path / "run"
    result = vrl("run", path, "--out", out)
    assert result.exit_code == 1
    assert "no verdict" in result.stderr
    assert "txet" in result.stderr
    assert len({line["case"] for line in trials(out)}) < 30
    assert not any(line["error"] for line in trials(out))
    (tmp_path / "mine.py").write_text(source.replace("txet", "text"))
    assert vrl("run", path, "--out", out).exit_code == 0
    assert not any(call["redone"] for call in calls(out))
    run(path, tmp_path / "fresh")
    assert (trials(out), calls(out)) == (trials(tmp_path / "fresh"), calls(tmp_path / "fresh"))


def test_a_broken_plugin_is_stopped_although_it_is_always_at_work_on_some_case(tmp_path):
    waiting = deque()

    class Relay(CrossTrialUpdate):
        async def advise(self, ctx):
            """It raises on a case only when it has begun on the next, unless none comes."""
            if "prize" in ctx.task:
                if waiting:
                    waiting.popleft().set()
                waiting.append(relieved := asyncio.Event())
                await asyncio.wait_for(relieved.wait(), 0.5)
            raise ValueError("broken")

    keys = {"environment": {"rooms": 300, "steps": 1}, "limits": {"concurrency": 4}, "trials": 2}
    result = run(study({"r": {"update": Relay}}, answer=never_solved, **keys), tmp_path)
    assert "no verdict" in result.stopped
    assert len(trials(tmp_path)) < 30


def test_quick_exceptions_do_not_make_a_slow_plugin_look_broken(tmp_path):
    class Half(CrossTrialUpdate):
        async def advise(self, ctx):
            assert not is_hard(ctx.task)
            return (await ctx.model.complete("slowly")).text

    model = {"plugin": slow_when_asked(0.3, [])}
    config = study({"h": {"update": Half}}, model=model, environment={"rooms": 40}, trials=2)
    result = run(config, tmp_path)
    assert (result.complete, sum(result.errors.values())) == (True, 20)


@pytest.mark.parametrize("raised", [SystemExit(0), asyncio.CancelledError(), ValueError("odd")])
def test_whatever_an_environment_raises_is_not_scored(tmp_path, raised):
    async def step(room, action):
        raise raised

    result = run(study(environment={"plugin": tampered_doors(step), "rooms": 2}), tmp_path)
    assert (result.complete, result.errors, trials(tmp_path)) == (False, {}, [])
    assert type(raised).__name__ in next(iter(result.unfinished))


def test_a_fault_in_starting_or_closing_is_the_plugins_and_loses_no_result(tmp_path):
    class Unclosable(Doors):
        async def close(self):
            raise OSError("still busy")

    class Unstartable(Doors):
        async def start(self, archive):
            json.loads("not JSON")

    with pytest.warns(UserWarning, match="still busy"):
        assert run(study(environment={"plugin": Unclosable}), tmp_path / "a").complete
    with pytest.raises(Halt, match=r"environments\.doors: Traceback"):
        run(study(environment={"plugin": Unstartable}), tmp_path / "b")


def test_an_amount_that_is_no_number_is_unknown():
    assert Usage(1, 1, cost_usd=float("nan")).cost_usd is None
    waits = [Outage("", retry_after=text).retry_after for text in ("2", "Fri, 1 Jan", "-1")]
    assert waits == [2, None, None]
