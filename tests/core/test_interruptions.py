"""Real processes, really killed."""

import asyncio
import os
import random
import signal
import subprocess
import threading
import time

import pytest

from tests.loopback import Loopback
from tests.studies import VRL, calls, guess, run, save, served_by, study, trials, vrl
from vrl_core.runtime.store.reader import Run

CONCURRENCY = 4
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")


def config(server, rooms):
    conditions = {"retry": {}, "reflexion": {}, "vex2": {}}
    limits = {"concurrency": CONCURRENCY}
    return study(conditions, model=served_by(server), environment={"rooms": rooms}, limits=limits)


def start(folder, **options):
    command = [*VRL, "run", folder / "study.toml", "--out", folder / "run"]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def finish_and_compare(server, folder, rooms):
    """Returns how many more calls were sent than a clean run needs."""
    assert run(config(server, rooms), folder / "run").complete
    sent = server.count
    run(config(server, rooms), folder / "clean")
    assert trials(folder / "run") == trials(folder / "clean")
    assert calls(folder / "run") == calls(folder / "clean")
    assert vrl("verify", folder / "run").exit_code == 0
    return sent - (server.count - sent)


def test_fifty_kills_at_random_moments_lose_only_calls_in_flight(tmp_path):
    rng, rooms = random.Random(0), 200
    with Loopback(guess, latency=0.005) as server:
        save(config(server, rooms), tmp_path)
        for kill in range(50):
            with start(tmp_path) as process:
                if kill % 5:  # the others land while it starts
                    goal = server.count + rng.randint(1, 20)
                    wait_for(lambda goal=goal: server.count >= goal)
                time.sleep(rng.uniform(0, 0.01 if kill % 5 else 0.8))
                process.kill()
            assert process.returncode not in (0, 1, 2)
        twice = finish_and_compare(server, tmp_path, rooms)
    with Run(tmp_path / "run") as stored:
        lost = stored.value("SELECT count(*) FROM calls WHERE stop_reason IS NULL")
    assert 0 < twice <= lost <= 50 * CONCURRENCY


@posix
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM"])
def test_ctrl_c_lets_calls_in_flight_land(tmp_path, how):
    with Loopback(guess, latency=0.2) as server:
        save(config(server, 40), tmp_path)
        with start(tmp_path) as process:
            wait_for(lambda: server.count > 10)
            process.send_signal(getattr(signal, how))
            said = process.stderr.read()
        assert process.returncode == 1
        assert "The same command resumes it" in said
        assert "Traceback" not in said
        server.latency = 0
        assert finish_and_compare(server, tmp_path, 40) == 0


@posix
def test_a_folder_in_use_refuses_a_run_and_allows_a_report_and_a_second_ctrl_c_ends_it(tmp_path):
    held = threading.Event()

    async def answer(request):
        while server.count > 30 and not held.is_set():
            await asyncio.sleep(0.01)
        return guess(request)

    with Loopback(answer) as server:
        save(config(server, 20), tmp_path)
        with start(tmp_path) as process:
            wait_for(lambda: server.count > 30 and server.in_flight == CONCURRENCY)
            second = vrl("run", tmp_path / "study.toml", "--out", tmp_path / "run")
            reported = vrl("report", tmp_path / "run", "--format", "json")
            for _ in range(2):
                process.send_signal(signal.SIGINT)
                time.sleep(0.5)
            assert "Traceback" not in process.stderr.read()
        assert (second.exit_code, process.returncode) == (2, 1)
        assert "in use" in second.stderr
        assert '"complete": false' in reported.stdout
        held.set()
        assert finish_and_compare(server, tmp_path, 20) <= CONCURRENCY


@posix
def test_a_full_disk_stops_the_run_resumably(tmp_path):
    def little_room():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    with Loopback(guess) as server:
        save(config(server, 100), tmp_path)
        with start(tmp_path, preexec_fn=little_room) as process:
            said = process.stderr.read()
        assert process.returncode == 1
        assert "free some space" in said
        assert "Traceback" not in said
        assert server.count
        assert finish_and_compare(server, tmp_path, 100) <= CONCURRENCY
