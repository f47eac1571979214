"""Plugins that fan out, give up on calls, report faults, hang, leak or are simply broken."""

import asyncio
import contextlib
import itertools
import json
import sys
import threading
import time
from collections import Counter

import attrs
import pytest

from tests.core.test_protocol import tampered_doors
from tests.studies import calls, prompt, run, save, study, trials, vrl
from vrl_core import (
    Actor,
    ConfigError,
    CrossTrialUpdate,
    Halt,
    Memory,
    Model,
    Outage,
    Reply,
    StepResult,
    Usage,
    report,
)
from vrl_core.testing import Doors, ScriptedModel
from vrl_plugins_updates import Reflexion

LOOK = "Action: look"


def is_hard(task):
    return int(task.rstrip(".").split()[-1]) % 2


def never_solved(request):
    return LOOK


def slow_when_asked(seconds, paid):
    class Slow(Model):
        free = True

        async def generate(self, request):
            paid.append(request.seed)
            await asyncio.sleep(seconds if "slowly" in prompt(request) else 0)
            return Reply(LOOK, Usage(1, 1))

    return Slow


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
                await asyncio.wait_for(trial.model.complete("slowly"), 0.02)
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
            await trial.model.complete("Act.")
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


@pytest.mark.parametrize("rooms", [7, 300])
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


def test_quick_exceptions_do_not_make_a_slow_plugin_look_broken(tmp_path):
    class Half(CrossTrialUpdate):
        async def advise(self, ctx):
            assert not is_hard(ctx.task)
            return (await ctx.model.complete("slowly")).text

    model = {"plugin": slow_when_asked(0.3, [])}
    config = study({"h": {"update": Half}}, model=model, environment={"rooms": 40}, trials=2)
    result = run(config, tmp_path)
    assert (result.complete, sum(result.errors.values())) == (True, 20)


LEAKY = {
    "module": "LESSONS = []\nclass Mine(CrossTrialUpdate):\n    store = lambda s, ctx: LESSONS\n",
    "class": "class Mine(CrossTrialUpdate):\n    all = []\n    store = lambda s, ctx: s.all\n",
    "by task": "BY = {}\nclass Mine(CrossTrialUpdate):\n"
    "    store = lambda s, ctx: BY.setdefault(ctx.task, [])\n",
    "helper": "import os\nclass Mine(CrossTrialUpdate):\n"
    "    store = lambda s, ctx: vars(os).setdefault(ctx.task, [])\n",
    "closure": "class Mine(CrossTrialUpdate):\n    store = lambda s, ctx, kept=[]: kept\n",
}
LEARNS = """\
    async def learn(self, failure, ctx):
        self.store(ctx).append((await ctx.model.complete(failure.transcript)).text)
    async def advise(self, ctx):
        return "\\n".join(self.store(ctx)[-2:])
"""


@pytest.mark.parametrize("where", LEAKY)
def test_a_leak_between_cases_is_refused_before_any_call(tmp_path, where):
    source = f"from vrl_core import CrossTrialUpdate\n{LEAKY[where]}{LEARNS}"
    (tmp_path / "mine.py").write_text(source)
    path = save(study({"mine": {"update": "mine.py:Mine"}}), tmp_path)
    result = vrl("run", path, "--out", tmp_path / "run")
    assert result.exit_code == 2
    assert "conditions.mine" in result.stderr
    assert "leaks" in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "parse",
    [
        "[json.loads(text)['lesson']]",
        "json.loads(text)['tips']",
        "[each['content'] for each in json.loads(text)['operations']]",
        "re.findall('<note>(.*)</note>', text)",
    ],
)
def test_a_leak_is_found_in_an_update_that_cannot_learn_from_prose(tmp_path, parse):
    (tmp_path / "mine.py").write_text(
        "import contextlib, json, re, vrl_core\nLESSONS = []\n"
        "class Mine(vrl_core.CrossTrialUpdate):\n"
        "    async def advise(self, ctx):\n"
        "        text = (await ctx.model.complete('Advise.')).text\n"
        f"        with contextlib.suppress(Exception): LESSONS.extend({parse})\n"
        "        return ' '.join(LESSONS[-9:])\n"
    )
    with pytest.raises(ConfigError, match="leaks from one case to another, probably through LES"):
        run(save(study({"mine": {"update": "mine.py:Mine"}}), tmp_path), tmp_path / "run")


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


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the rehearsal kept apart")
def test_a_log_that_all_cases_share_is_no_leak_and_sees_no_made_up_case(tmp_path):
    log = []

    class Logging(CrossTrialUpdate):
        async def advise(self, ctx):
            log.append(ctx.task)
            return f"It is {time.time()} in: {ctx.task}"

    assert run(study({"l": {"update": Logging}}, answer=never_solved), tmp_path).complete
    assert len(log) == 4 * 2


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


@pytest.mark.parametrize(("roles", "steps"), [(["planner"], 2), (["planner", "actor"], 2), ([], 9)])
def test_calls_under_another_role_do_not_get_round_turns(tmp_path, roles, steps):
    class Agent(Actor):
        async def play(self, trial):
            while True:
                for role in roles:
                    await trial.model.complete("Next?", role=role)
                await trial.step("look")

    environment = {"rooms": 1, "steps": 9, "turns": 2}
    run(study({"retry": {"actor": Agent}}, environment=environment, trials=1), tmp_path)
    assert len(trials(tmp_path)[0]["steps"]) == steps
    assert vrl("verify", tmp_path).exit_code == 0


def test_in_ones_own_loop_the_models_history_limit_holds():
    class Small(ScriptedModel):
        default_history_chars = 500

    asked = []
    model = Small(answer=lambda request: asked.append(prompt(request)) or "Lesson.")
    with Memory(Reflexion(), model, task="Find it.") as memory:
        memory.failed("start", [(f"look {n}", f"page {n} " * 500) for n in range(5)])
    assert len(asked[0]) < 3000
