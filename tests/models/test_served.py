"""Who answered is recorded, and results of two models are not mixed unannounced."""

import itertools

import pytest

from tests.loopback import Answer, Loopback
from tests.models.servers import answered, play, solved
from tests.studies import calls, run, served_by, study, trials
from vrl_core import report


def serving(**fields):
    return lambda request: answered(request, fields=fields)


def text_of(out):
    return " ".join(report(out).render().split())


def test_a_change_within_a_run_stops_it_until_it_is_accepted(tmp_path):
    def answer(request):
        return answered(request, fields={"model": "v4" if server.count <= 2 else "v4.1"})

    with Loopback(answer) as server:
        for _ in ("the run", "its resume"):
            stopped = play(server, tmp_path, limits={"concurrency": 1}).stopped
            assert 'accept_served = ["v4.1"] under [models.m]' in stopped
            assert len(solved(tmp_path)) == 2
        assert play(server, tmp_path, model={"accept_served": ["v4.1"]}).complete
    assert "served by more than one model: v4 (2 calls) and v4.1 (2 calls)" in text_of(tmp_path)


def test_an_arm_that_is_added_later_has_to_meet_the_same_model(tmp_path):
    with Loopback(lambda request: "Action: look") as server:
        config = study(model=served_by(server))
        assert run(config, tmp_path).complete
        server.answer = serving(model="better")
        config["conditions"]["reflexion"] = {}
        assert "from 'stand-in' to 'better'" in run(config, tmp_path).stopped
    assert not any(solved(tmp_path).values())


@pytest.mark.parametrize("field", ["system_fingerprint", "provider"])
def test_fingerprints_and_providers_are_recorded_and_may_vary(tmp_path, field):
    with Loopback(lambda r: answered(r, fields={field: f"x{server.count % 2}"})) as server:
        assert play(server, tmp_path, limits={"concurrency": 1}).complete
    name = field.removeprefix("system_")
    assert {call["served"][name] for call in calls(tmp_path)} == {"x0", "x1"}
    assert f"{name}s: x" in text_of(tmp_path)


ROOMS = {"rooms": 24, "steps": 1}


@pytest.mark.parametrize("field", ["system_fingerprint", "provider"])
def test_an_arm_that_is_added_later_has_to_meet_a_host_that_was_steady(tmp_path, field):
    options = {"environment": ROOMS, "trials": 2}
    with Loopback(lambda _: Answer("Action: look", fields={field: "old"})) as server:
        assert play(server, tmp_path, **options).complete
        server.answer = serving(**{field: "new"})
        options["conditions"] = {"retry": {}, "again": {"update": "retry"}}
        for _ in ("the run", "its resume"):
            assert 'accept_served = ["new"]' in play(server, tmp_path, **options).stopped
        assert not any(line["success"] for line in trials(tmp_path))
        assert play(server, tmp_path, model={"accept_served": ["new"]}, **options).complete


def test_a_host_that_always_varied_may_be_new_to_an_added_arm(tmp_path):
    with Loopback(
        lambda _: Answer("Action: look", fields={"provider": f"p{server.count}"})
    ) as server:
        for conditions in ({"retry": {}}, {"retry": {}, "again": {"update": "retry"}}):
            options = {"environment": ROOMS, "conditions": conditions, "limits": {"concurrency": 1}}
            assert play(server, tmp_path, trials=2, **options).complete


@pytest.mark.parametrize(
    ("method", "goes_on"),
    [({"update": "reflexion"}, True), ({"memory": "dc-cu"}, False)],
    ids=["side by side", "in a stream"],
)
def test_a_new_host_within_a_session_stops_only_a_study_with_streams(tmp_path, method, goes_on):
    def answer(request):
        return Answer("Action: look", fields={"provider": "old" if server.count <= 22 else "new"})

    options = {"environment": ROOMS, "limits": {"concurrency": 1}, "trials": 2}
    with Loopback(answer) as server:
        result = play(server, tmp_path, conditions={"retry": {}, "mine": method}, **options)
    assert result.complete if goes_on else "from 'old' to 'new'" in result.stopped


def fingerprinted(name):
    """A server whose nth reply has the fingerprint `name(n)`."""
    counter = itertools.count(1)
    return Loopback(
        lambda _: Answer("Action: look", fields={"system_fingerprint": name(next(counter))})
    )


def test_a_change_that_all_conditions_met_alike_still_stops_one_that_is_added(tmp_path):
    options = {"environment": ROOMS, "trials": 2, "limits": {"concurrency": 1}}
    with fingerprinted(lambda count: "old" if count <= 40 else "new") as server:
        assert play(server, tmp_path, **options).complete
        options["conditions"] = {"retry": {}, "again": {"update": "retry"}}
        assert "from 'old' to 'new'" in (play(server, tmp_path, **options).stopped or "")


def test_a_rare_fingerprint_or_a_short_fallback_stops_no_stream(tmp_path):
    conditions = {"retry": {}, "mine": {"memory": "dc-cu"}}
    with fingerprinted(
        lambda count: f"rare{count // 30}" if count % 30 > 26 else "usual"
    ) as server:
        assert play(server, tmp_path, environment=ROOMS, conditions=conditions, trials=2).complete
