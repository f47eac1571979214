import asyncio
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tests.envs.workers.pythons import workers_of
from tests.processes import has_ended, wait_until
from vrl_core import ConfigError, Outage
from vrl_plugins_envs.workers import DriverError, Pool, wire

DRIVER = Path(__file__).with_name("driver.py")
posix = pytest.mark.skipif(sys.platform == "win32", reason="it uses a shell script or a fork")


@pytest.fixture
def pool():
    pool = Pool(Path(sys.executable), DRIVER)
    yield pool
    pool.close()
    assert not workers_of()


def carried(value):
    pipe = io.BytesIO()
    wire.send(pipe, value, str)
    pipe.seek(0)
    return wire.receive(pipe)


plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
keys = plain | st.sampled_from(["bytes", "array", "tuple", "mapping"]) | st.tuples(plain)


@settings(max_examples=40)
@given(
    st.recursive(
        plain, lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(keys, x), max_leaves=8
    )
)
def test_plain_values_arrive_as_they_were_sent(value):
    if "nan" not in repr(value):  # two of them can be two keys on one side, and one on the other
        assert repr(carried(value)) == repr(value)


@settings(max_examples=30)
@given(arrays.arrays(arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes()))
def test_arrays_arrive_bit_for_bit(array):
    arrived = carried(array.T)
    assert (arrived.dtype, arrived.shape) == (array.dtype, array.T.shape)
    assert arrived.tobytes() == array.T.tobytes()


def test_what_a_simulator_prints_or_asks_cannot_reach_the_messages(pool):
    with pool.worker() as worker:
        assert worker.call("echo", [np.float32(0.5), "é\n"]) == [0.5, "é\n"]
        assert worker.call("strange") == {"set": "{1}", "self": "..."}
        with pytest.raises(DriverError, match="EOFError"):
            worker.call("ask_a_question")
        with pytest.raises(ConfigError, match="cannot be passed"):
            worker.call("echo", object())


def test_workers_are_reused_and_keep_their_scenes(pool):
    with pool.worker("kitchen") as kitchen, pool.worker("study") as study:
        assert kitchen.pid != study.pid
    for scene, loaded in [("kitchen", kitchen), ("study", study), ("study", study)]:
        with pool.worker(scene) as worker:
            assert worker is loaded


def test_a_worker_that_dies_is_an_outage_and_is_replaced(pool, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with pool.worker() as first, pytest.raises(Outage, match=r"(?s)status 3.*last words"):
        first.call("crash")
    with pool.worker() as second:
        assert second.call("echo", 1) == 1
    idle = psutil.Process(second.pid)
    idle.kill()
    wait_until(lambda: has_ended(idle))
    with pool.worker() as third:
        assert third.call("echo", 2) == 2


async def test_a_worker_that_hangs_is_killed_with_its_children(pool, tmp_path):
    with pool.worker() as worker:
        hanging = asyncio.create_task(worker.ask("hang", str(tmp_path / "hung")))
        await asyncio.to_thread(wait_until, (tmp_path / "hung").exists)
        family = [psutil.Process(worker.pid), *psutil.Process(worker.pid).children()]
        hanging.cancel()
        await asyncio.wait([hanging])
    wait_until(lambda: all(map(has_ended, family)))
    with pool.worker() as worker:
        assert await worker.ask("echo", 1) == 1


@posix
async def test_a_dead_worker_whose_child_holds_its_pipes_is_given_up(pool):
    with pool.worker() as worker:
        process = psutil.Process(worker.pid)
        waiting = asyncio.create_task(worker.ask("fork_and_crash"))
        await asyncio.to_thread(wait_until, lambda: has_ended(process))
        waiting.cancel()
        await asyncio.wait([waiting])
    assert waiting.cancelled() and not worker.reusable


@posix
def test_no_worker_outlives_a_run_that_is_killed_even_behind_a_wrapper(tmp_path):
    wrapper = tmp_path / "python"
    start = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]])"
    wrapper.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{start}" "$@"\n')
    wrapper.chmod(0o755)
    code = (
        "import sys; from vrl_plugins_envs.workers import Worker; "
        "Worker(sys.argv[1], sys.argv[2], {}).call('hang', sys.argv[3])"
    )
    with subprocess.Popen([sys.executable, "-c", code, wrapper, DRIVER, tmp_path / "hung"]) as run:
        try:
            wait_until((tmp_path / "hung").exists)
            family = psutil.Process(run.pid).children(recursive=True)
        finally:
            run.kill()
    assert len(family) == 4  # the guard, the wrapper, the worker and its helper
    wait_until(lambda: all(map(has_ended, family)))


@posix
def test_an_interpreter_may_be_a_script_that_talks(tmp_path):
    script = tmp_path / "python"
    script.write_text(f'#!/bin/sh\nprintf "Activating"\nexec "{sys.executable}" "$@"\n')
    script.chmod(0o755)
    assert Pool(script, DRIVER).versions["numpy"] == np.__version__


@posix
def test_an_interpreter_that_never_answers_is_bad_input(tmp_path, monkeypatch):
    script = tmp_path / "python"
    script.write_text("#!/bin/sh\nsleep 600\n")
    script.chmod(0o755)
    monkeypatch.setattr("vrl_plugins_envs.workers.pool.CHECK_SECONDS", 0.01)
    with pytest.raises(ConfigError, match="gave no answer"), Pool(script, DRIVER).checking():
        pass


@posix
def test_what_is_no_interpreter_is_bad_input(tmp_path):
    script = tmp_path / "other"
    script.write_text("#!/bin/sh\necho I am no Python >&2\n")
    script.chmod(0o755)
    for path, message in [
        (tmp_path / "absent", "cannot be started: No such file"),
        (tmp_path, "it is a folder. .* such as .*/bin/python"),
        (script, "I am no Python\nIt has to be Python 3.8"),
    ]:
        with pytest.raises(ConfigError, match=message), Pool(path, DRIVER).checking():
            pass
