"""The protocol's eleven rules, in order."""

import asyncio
import contextlib
import itertools
from collections import Counter

import attrs
import pytest

from tests.core.stand_ins import LOOK, tampered_doors
from tests.studies import calls, prompt, run, save, study, trials, vrl
from vrl_core import (
    Actor,
    ConfigError,
    CrossTrialUpdate,
    Outage,
    Reply,
    StepResult,
    Usage,
    report,
)
from vrl_core.testing import Doors

ONE_ROOM = {"rooms": 1}
PRIZE_OF_ROOM_0 = "open 3"


def spy():
    """An update that logs what it is given."""
    log = []

    @attrs.define
    class Spy(CrossTrialUpdate):
        seen: list = attrs.field(factory=list, init=False)

        async def learn(self, failure, ctx):
            self.seen.append(failure.trial)
            log.append(("learn", ctx, failure))

        async def advise(self, ctx):
            log.append(("advise", ctx, list(self.seen)))
            return f"advice for trial {ctx.trial}"

    return Spy, log


def in_turn(*replies):
    queue = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda request: next(queue)


def test_a_condition_gets_at_most_t_trials_and_stops_at_its_first_success(tmp_path):
    run(study(trials=4, environment={"rooms": 30}), tmp_path)
    for _, lines in itertools.groupby(trials(tmp_path), lambda line: line["case"]):
        outcomes = [line["success"] for line in lines]
        assert not any(outcomes[:-1])
        assert len(outcomes) == 4 or (outcomes[-1] and len(outcomes) < 4)


def test_the_first_trial_is_unguided_and_shared_by_conditions_with_the_same_actor(tmp_path):
    conditions = {
        "retry": {},
        "reflexion": {"actor": {"plugin": "react", "examples": True}, "steps": 3},
        "short-sighted": {"actor": {"plugin": "react", "window": 1}},
        "direct": {"actor": "direct"},
        "longer": {"steps": 4, "extra_budget": True},
    }
    run(study(conditions, environment=ONE_ROOM, repeats=2), tmp_path)
    firsts = [line for line in trials(tmp_path) if line["trial"] == 1]
    sharing = [["retry", "reflexion"], ["short-sighted"], ["direct"], ["longer"]]
    assert [line["shared_by"] for line in firsts] == sharing * 2
    assert all(line["condition"] is None and not line["guidance"] for line in firsts)


def test_a_start_that_differs_between_conditions_is_an_error(tmp_path):
    resets = itertools.count()
    drifting = tampered_doors(opened=lambda room: f"Reset number {next(resets)}.")
    config = study(
        {"retry": {}, "again": {"update": "retry"}},
        answer=in_turn(LOOK),
        environment={"plugin": drifting, **ONE_ROOM},
        trials=2,
    )
    result = run(config, tmp_path)
    assert not result.complete
    assert "start mismatch" in next(iter(result.unfinished))
    assert [line["trial"] for line in trials(tmp_path)] == [1, 2]


def test_a_reply_with_no_action_costs_a_step_and_the_actor_is_told_why(tmp_path):
    answer = in_turn("Thought: hmm", f"Action: {PRIZE_OF_ROOM_0}")
    run(study(answer=answer, environment=ONE_ROOM), tmp_path)
    ((skipped, won),) = (line["steps"] for line in trials(tmp_path))
    assert (skipped["sent"], won["action"]) == (False, PRIZE_OF_ROOM_0)
    assert "held no action" in calls(tmp_path)[1]["messages"][-1]["content"]


def test_an_actor_that_only_thinks_is_charged_for_each_reply(tmp_path):
    class Ponderer(Actor):
        async def play(self, trial):
            while True:
                with contextlib.suppress(Exception):
                    await trial.model.complete("Think.")

    run(study({"retry": {"actor": Ponderer}}, environment=ONE_ROOM, trials=1), tmp_path)
    assert len(calls(tmp_path)) == len(trials(tmp_path)[0]["steps"]) == 3


def test_actions_past_the_budget_or_the_end_are_not_sent(tmp_path):
    sent = []

    async def note(room, action):
        sent.append(action)
        return await room.step(action)

    @attrs.define
    class Flood(Actor):
        action: str

        async def play(self, trial):
            await asyncio.gather(*(trial.step(self.action) for _ in range(50)))

    conditions = {
        action: {"actor": {"plugin": Flood, "action": action}} for action in ("look", "open 1")
    }
    environment = {"plugin": tampered_doors(note), **ONE_ROOM}
    assert not run(study(conditions, environment=environment, trials=1), tmp_path).errors
    assert Counter(sent) == {"look": 3, "open 1": 1}


def test_turns_are_limited_too(tmp_path):
    environment = {**ONE_ROOM, "steps": 9, "turns": 2}
    run(study(answer=in_turn(LOOK), environment=environment, trials=1), tmp_path)
    (line,) = trials(tmp_path)
    assert (line["turns"], len(line["steps"]), line["ending"]) == (2, 2, "turns")


@pytest.mark.parametrize(
    ("reply", "ending"), [("Action: open 1", "ended"), (LOOK, "steps"), ("Action: done", "steps")]
)
def test_only_the_environment_declares_success(tmp_path, reply, ending):
    run(study(answer=in_turn(reply), environment=ONE_ROOM, trials=1), tmp_path)
    assert [(line["success"], line["ending"]) for line in trials(tmp_path)] == [(False, ending)]


def test_an_ineligible_failure_uses_a_trial_and_leaves_the_history(tmp_path):
    update, log = spy()
    answer = in_turn("", "", "", "Action: open 1")
    run(study({"spy": {"update": update}}, answer=answer, environment=ONE_ROOM), tmp_path)
    assert [line["eligible"] for line in trials(tmp_path)] == [False, True, True]
    seen = [(kind, ctx.trial, ctx.remaining, len(ctx.failures)) for kind, ctx, _ in log]
    assert seen == [("advise", 2, 2, 0), ("learn", 3, 1, 1), ("advise", 3, 1, 1)]


def test_each_case_and_condition_gets_fresh_objects_and_none_runs_after_the_end(tmp_path):
    update, log = spy()
    conditions = {"a": {"update": update}, "b": {"update": update}}
    run(study(conditions, environment={"rooms": 12}), tmp_path)
    later = [line for line in trials(tmp_path) if line["trial"] > 1]
    advised = [(ctx.trial, seen) for kind, ctx, seen in log if kind == "advise"]
    assert len(advised) == len(later) == len(log) / 2 > 0
    assert all(seen == list(range(1, trial)) for trial, seen in advised)


def test_plugins_get_what_the_actor_saw_and_said_and_no_more(tmp_path):
    async def with_internals(room, action):
        return StepResult("Wrong.", done=True, reward=0.4242, scores={"f1": 0.4343})

    update, log = spy()
    environment = {"plugin": tampered_doors(with_internals), **ONE_ROOM}
    answer = in_turn(Reply("Thought: said aloud\nAction: open 1", reasoning="kept private"))
    run(study({"spy": {"update": update}}, answer=answer, environment=environment), tmp_path)
    handed = repr([(ctx.task, ctx.rules, ctx.failures) for _, ctx, _ in log])
    assert "said aloud" in log[-1][1].failures[-1].transcript
    assert not any(text in handed for text in ("4242", "4343", "kept private", "advice for"))


def test_an_outage_of_the_environment_uses_no_trial_and_repeats_no_call(tmp_path):
    steps = itertools.count()

    async def flaky(room, action):
        if next(steps) % 5 == 4:
            raise Outage("the browser died")
        return await room.step(action)

    for name, step in (("clean", None), ("flaky", flaky)):
        model = {"plugin": "scripted", "replies": [LOOK, "Action: open 1", "Action: open 2"]}
        environment = {"plugin": tampered_doors(step), "rooms": 8}
        assert run(study(model=model, environment=environment), tmp_path / name).complete
    assert trials(tmp_path / "flaky") == trials(tmp_path / "clean")
    assert calls(tmp_path / "flaky") == calls(tmp_path / "clean")


def test_a_plugin_cannot_swallow_an_outage(tmp_path):
    class Stubborn(CrossTrialUpdate):
        async def advise(self, ctx):
            with contextlib.suppress(BaseException):
                await ctx.model.complete("Write.")
            return "carrying on"

    def answer(request):
        if prompt(request) == "Write.":
            raise Outage("down")
        return LOOK

    limits = {"outage_seconds": 0}
    result = run(study({"s": {"update": Stubborn}}, answer=answer, limits=limits), tmp_path)
    assert not result.complete
    assert {line["trial"] for line in trials(tmp_path)} == {1}


@pytest.mark.parametrize("stop", ["overflow", "prompt_cut", "refusal", "length", "end"])
def test_what_a_method_causes_is_an_outcome_under_its_own_name(tmp_path, stop):
    def answer(request):
        return Reply("", Usage(5, 0), stop) if "<guidance>" in prompt(request) else LOOK

    update, _ = spy()
    assert run(study({"retry": {}, "spy": {"update": update}}, answer=answer), tmp_path).complete
    endings = {line["ending"] for line in trials(tmp_path) if line["condition"] == "spy"}
    assert endings == {stop.replace("end", "empty")}
    (setting,) = report(tmp_path)["settings"]
    assert (setting["analysed"], setting["conditions"]["spy"]["sr"]) == (4, 0)


def test_after_an_exception_in_an_update_the_trial_goes_ahead_on_the_previous_advice(tmp_path):
    (tmp_path / "brittle.py").write_text(
        "from vrl_core import CrossTrialUpdate\n"
        "class Brittle(CrossTrialUpdate):\n"
        "    async def advise(self, ctx):\n"
        "        return f'worth {1 / (3 - ctx.trial)}'\n"
    )
    model = {"plugin": "scripted", "replies": [LOOK]}
    config = study({"b": {"update": "brittle.py:Brittle"}}, model=model, environment=ONE_ROOM)
    for _ in ("the run", "its resume"):
        result = vrl("run", save(config, tmp_path), "--out", tmp_path / "run")
        assert result.exit_code == 1
        assert 'brittle.py", line 4' in result.stderr
        assert "ZeroDivisionError" in result.stderr
    assert [line["guidance"] for line in trials(tmp_path / "run")] == ["", "worth 1.0", "worth 1.0"]
    assert report(tmp_path / "run")["complete"]


def test_unknown_usage_is_unknown_and_its_estimate_is_labelled(tmp_path):
    run(study(answer=in_turn(Reply("Action: open 1")), environment=ONE_ROOM, trials=1), tmp_path)
    (call,) = calls(tmp_path)
    assert call["usage"] is None
    assert call["estimated_usage"]["input_tokens"] > 50


def test_equal_prompts_are_separate_calls(tmp_path):
    asked = []

    def answer(request):
        asked.append(request)
        return "Action: open 1"

    conditions = {"retry": {}, "again": {"update": "retry"}}
    run(study(conditions, answer=answer, environment=ONE_ROOM, repeats=2), tmp_path)
    assert len({prompt(request) for request in asked}) == 1
    assert len(asked) == len({request.seed for request in asked}) == 2 * (1 + 2 + 2)


def test_the_random_stream_depends_on_seed_case_repeat_and_trial_but_not_on_the_condition(tmp_path):
    class Dice(CrossTrialUpdate):
        async def advise(self, ctx):
            return str(ctx.rng.random())

    draws = {"a": [], "b": []}
    for seed in (0, 1):
        conditions = {label: {"update": Dice} for label in draws}
        run(study(conditions, answer=in_turn(LOOK), repeats=2, seed=seed), tmp_path / str(seed))
        for line in trials(tmp_path / str(seed)):
            draws.get(line["condition"], []).append(line["guidance"])
    assert draws["a"] == draws["b"]
    assert len(set(draws["a"])) == 2 * 4 * 2 * 2


def test_a_forgotten_await_is_named_and_does_not_hang(tmp_path):
    class Hasty(Actor):
        async def play(self, trial):
            while not trial.done:
                trial.step("look")

    class Absent(CrossTrialUpdate):
        async def advise(self, ctx):
            ctx.model.complete("Advise.")

    for name, condition in {"a": {"actor": Hasty}, "b": {"update": Absent}}.items():
        errors = run(study({name: condition}, answer=in_turn(LOOK)), tmp_path / name).errors
        assert ["write `await`" in error for error in errors] == [True]


def test_a_fault_of_a_backend_or_of_an_environments_parser_is_not_scored(tmp_path):
    broken = {
        "usage": study(answer=lambda request: Reply(LOOK, usage={"input_tokens": 3})),
        "read": study(environment={"plugin": type("Deaf", (Doors,), {"read": None})}),
    }
    for name, config in broken.items():
        assert not run(config, tmp_path / name).complete
        assert not trials(tmp_path / name)


def test_a_default_that_every_case_would_share_is_refused(tmp_path):
    @attrs.define
    class Shared(CrossTrialUpdate):
        notes: list = []  # noqa: RUF008

    with pytest.raises(ConfigError, match=r"Shared\.notes"):
        run(study({"shared": {"update": Shared}}), tmp_path)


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
