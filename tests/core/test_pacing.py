import asyncio
import socket
import time

import pytest

from tests.loopback import Error, Loopback
from tests.studies import guess, run, served_by, study, trials
from vrl_core import run as run_with_progress


def test_retry_after_is_obeyed_and_progress_says_what_it_waits_for(tmp_path, capsys):
    times = []

    def answer(request):
        times.append(time.monotonic())
        slow_down = Error(429, "Slow down.", "rate_limit_exceeded", {"retry-after": "2"})
        return slow_down if len(times) == 1 else guess(request)

    with Loopback(answer) as server:
        config = study(model=served_by(server), limits={"concurrency": 1})
        assert run_with_progress(config, tmp_path).complete
    assert times[1] - times[0] >= 2
    assert "waiting for m: " in capsys.readouterr().err


def test_concurrency_falls_to_what_the_server_allows(tmp_path):
    serving = 0

    async def answer(request):
        nonlocal serving
        if serving >= 8:
            return Error(429, "Too many at once.", "rate_limit_exceeded")
        serving += 1
        await asyncio.sleep(0.05)
        serving -= 1
        return guess(request)

    with Loopback(answer) as server:
        assert run(study(model=served_by(server), environment={"rooms": 200}), tmp_path).complete
    late = server.requests[len(server.requests) // 2 :]
    assert sum(request.reply is None for request in late) < 0.3 * len(late)


def test_concurrency_and_episodes_are_bounded_and_used(tmp_path):
    for limits in ({"concurrency": 5}, {"episodes": 5}):
        with Loopback(guess, latency=0.1) as server:
            config = study(model=served_by(server), environment={"rooms": 20}, limits=limits)
            run({**config, "trials": 1}, tmp_path / next(iter(limits)))
        assert server.peak_in_flight == 5


@pytest.mark.parametrize(
    "error", [Error(401, "Bad key."), Error(429, "Out of credit.", "insufficient_quota")]
)
def test_a_bad_key_or_an_empty_balance_stops_the_study_at_once_resumably(tmp_path, error):
    with Loopback(lambda request: guess(request) if server.count <= 10 else error) as server:
        limits = {"concurrency": 2}
        config = study(model=served_by(server), environment={"rooms": 30}, limits=limits)
        assert error.message in run(config, tmp_path).stopped
        assert server.count <= 12
        server.answer = guess
        assert run(config, tmp_path).complete


def test_a_call_that_keeps_failing_leaves_only_its_own_arm_unfinished(tmp_path):
    def answer(request):
        return Error(503) if "room 0." in request.text else guess(request)

    with Loopback(answer, latency=0.02) as server:
        limits = {"outage_seconds": 0.3, "concurrency": 4}
        config = study(model=served_by(server), environment={"rooms": 40}, limits=limits)
        result = run(config, tmp_path)
        assert (result.complete, list(result.unfinished.values())) == (False, [1])
        assert len({line["case"] for line in trials(tmp_path)}) == 39
        server.answer = guess
        assert run(config, tmp_path).complete


def test_a_server_that_was_never_there_is_not_waited_for(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        result = run(study(model={"plugin": "openai", "model": "x", "base_url": url}), tmp_path)
    assert "gave up after 7 attempts" in result.stopped
    assert not trials(tmp_path)


def test_in_an_outage_one_call_probes_so_that_the_cap_is_not_used_up(tmp_path):
    failures = []

    def answer(request):
        if server.count < 40 or (failures and time.monotonic() - failures[0] > 1.5):
            return guess(request)
        failures.append(time.monotonic())
        return Error(502, "Bad gateway.")

    with Loopback(answer, latency=0.02) as server:
        limits = {"concurrency": 16, "backoff_seconds": 0.01}
        config = study(model=served_by(server), environment={"rooms": 100}, limits=limits)
        assert run(config, tmp_path).complete
    assert len(failures) < 3 * 16 + 10
