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
from tests.processes import VRL, signals_heeded, wait_until
from tests.studies import calls, guess, run, save, served_by, study, trials, vrl
from tests.sweeps import sized
from vrl_core.runtime.store.reader import Run

CONCURRENCY = 4
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")


def config(server, rooms):
    conditions = {"retry": {}, "reflexion": {}, "vex2": {}}
    limits = {"concurrency": CONCURRENCY}
    return study(conditions, model=served_by(server), environment={"rooms": rooms}, limits=limits)


def start(folder, **options):
    """A test run that was started in the background ignores Ctrl-C, and so would its children."""
    command = [*VRL, "run", folder / "study.toml", "--out", folder / "run"]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
    with signals_heeded():
        return subprocess.Popen(command, text=True, **options)


def finish_and_compare(server, folder, rooms):
    """Returns how many more calls were sent than a clean run needs."""
    assert run(config(server, rooms), folder / "run").complete
    sent = server.count
    run(config(server, rooms), folder / "clean")
    assert trials(folder / "run") == trials(folder / "clean")
    assert calls(folder / "run") == calls(folder / "clean")
    assert vrl("verify", folder / "run").exit_code == 0
    return sent - (server.count - sent)


def test_kills_at_random_moments_lose_only_calls_in_flight(tmp_path):
    rng, kills = random.Random(0), sized(7, 50)
    rooms = 4 * kills
    with Loopback(guess, latency=0.005) as server:
        save(config(server, rooms), tmp_path)
        for kill in range(kills):
            with start(tmp_path) as process:
                if kill % 5:  # the others land while it starts
                    goal = server.count + rng.randint(1, 20)
                    wait_until(lambda goal=goal: server.count >= goal)
                time.sleep(rng.uniform(0, 0.01 if kill % 5 else 0.8))
                process.kill()
            assert process.returncode not in (0, 1, 2)
        twice = finish_and_compare(server, tmp_path, rooms)
    with Run(tmp_path / "run") as stored:
        lost = stored.value("SELECT count(*) FROM calls WHERE stop_reason IS NULL")
    assert 0 < twice <= lost <= kills * CONCURRENCY


@posix
@pytest.mark.parametrize(
    "how", ["SIGINT", pytest.param("SIGTERM", marks=pytest.mark.slow), "SIGHUP"]
)
def test_ctrl_c_lets_calls_in_flight_land(tmp_path, how):
    with Loopback(guess, latency=0.2) as server:
        save(config(server, 10), tmp_path)
        with start(tmp_path) as process:
            wait_until(lambda: server.count > 10)
            process.send_signal(getattr(signal, how))
            said = process.stderr.read()
        assert process.returncode == 1
        assert "The same command resumes it" in said
        assert "Traceback" not in said
        server.latency = 0
        assert finish_and_compare(server, tmp_path, 10) == 0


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
            wait_until(lambda: server.count > 30 and server.in_flight == CONCURRENCY)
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
        save(config(server, 20), tmp_path)
        with start(tmp_path, preexec_fn=little_room) as process:
            said = process.stderr.read()
        assert process.returncode == 1
        assert "free some space" in said
        assert "Traceback" not in said
        assert server.count
        assert finish_and_compare(server, tmp_path, 20) <= CONCURRENCY


@posix
@pytest.mark.parametrize("hard", [256, pytest.param(4096, marks=pytest.mark.slow)])
def test_few_open_files_lose_no_reply(tmp_path, hard):
    def few_files():
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))

    with Loopback(guess, latency=0.3) as server:
        limits = {"concurrency": 256}
        wide = study(model=served_by(server), environment={"rooms": 300}, limits=limits, trials=1)
        save(wide, tmp_path)
        with start(tmp_path, preexec_fn=few_files) as process:
            process.stderr.read()
        assert (process.returncode, server.count) == (0, len(calls(tmp_path / "run")))


@posix
def test_a_closed_pipe_loses_no_call_and_is_no_plugins_exception(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import vrl_core\nclass Loud(vrl_core.CrossTrialUpdate):\n"
        "    async def advise(self, ctx): print(ctx.task, flush=True)\n"
    )
    with Loopback(guess, latency=0.05) as server:
        loud = config(server, 12)
        loud["conditions"]["loud"] = {"update": "loud.py:Loud"}
        save(loud, tmp_path)
        with start(tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            process.stdout.close()
        assert (process.returncode, server.count) == (0, len(calls(tmp_path / "run")))


@posix
@pytest.mark.slow
def test_a_sleep_longer_than_the_deadline_loses_no_call(tmp_path):
    with Loopback(guess, latency=0.1) as server:
        short = config(server, 4)
        short["limits"]["call_seconds"] = 1.5
        save(short, tmp_path)
        with start(tmp_path) as process:
            wait_until(lambda: server.count > 6 and server.in_flight)
            process.send_signal(signal.SIGSTOP)
            time.sleep(2)
            process.send_signal(signal.SIGCONT)
            process.stderr.read()
        assert (process.returncode, server.count) == (0, len(calls(tmp_path / "run")))


@posix
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM"])
@pytest.mark.slow
def test_an_async_def_that_blocks_does_not_survive_a_request_to_stop(tmp_path, how):
    (tmp_path / "stuck.py").write_text(
        "import pathlib, time, vrl_core\nclass Stuck(vrl_core.CrossTrialUpdate):\n"
        "    async def advise(self, ctx):\n"
        "        if 'room' in ctx.task:\n"
        "            pathlib.Path(__file__).with_name('blocked').touch()\n"
        "            try: time.sleep(3600)\n"
        "            except BaseException: return 'swallowed'\n"
    )
    with Loopback(guess, latency=0.05) as server:
        stuck = config(server, 8)
        stuck["conditions"]["stuck"] = {"update": "stuck.py:Stuck"}
        save(stuck, tmp_path)
        with start(tmp_path) as process:
            wait_until((tmp_path / "blocked").exists)
            process.send_signal(getattr(signal, how))
            assert "The same command resumes it" in process.stderr.read()
        assert (process.returncode, server.count) == (1, len(calls(tmp_path / "run")))
    assert not any(line["condition"] == "stuck" for line in trials(tmp_path / "run"))
