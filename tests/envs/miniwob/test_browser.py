import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from tests.envs.miniwob.browsers import browser_processes, signal_all, survivors
from tests.envs.miniwob.play import play
from vrl_core import Halt, Outage
from vrl_plugins_envs.miniwob import MiniWoB, browser, find_browser

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
CLICK = 'click_xpath("//button")'
DEADLINE = "vrl_plugins_envs.miniwob.process.DEADLINE"


def drivers():
    found = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if "run-driver" in child.cmdline():
                found.append(child)
    return found


@pytest.fixture
async def own():
    env = MiniWoB(families="click-test", episodes=20)
    yield env
    await env.close()


@posix
@pytest.mark.parametrize(
    ("victim", "blow"),
    [
        ("", "SIGKILL"),
        ("main", "SIGKILL"),
        ("--type=renderer", "SIGKILL"),
        ("--type=renderer", "SIGSTOP"),
    ],
)
@pytest.mark.slow
async def test_a_dead_or_hung_browser_is_an_outage_and_is_replaced(own, monkeypatch, victim, blow):
    expected = await play(own, "login-user/20")
    with monkeypatch.context() as patch, pytest.raises(Outage):
        async with own.open(own.cases()[0], 1) as episode:
            first = browser_processes()
            signal_all(first, getattr(signal, blow), victim)
            patch.setattr(DEADLINE, 1 if blow == "SIGSTOP" else 600)
            await episode.step(CLICK)
    assert not survivors(first)
    assert await play(own, "login-user/20") == expected


@posix
async def test_a_dead_driver_is_an_outage_and_takes_its_browser_along(own):
    with pytest.raises(Outage):
        async with own.open(own.cases()[0], 1) as episode:
            first = browser_processes()
            signal_all(drivers(), signal.SIGKILL)
            await episode.step(CLICK)
    assert not survivors(first)
    assert (await play(own, "click-test/20")).success


async def test_a_start_that_is_cancelled_leaves_nothing_running(own):
    starting = asyncio.create_task(play(own, "click-test/20"))
    while not (running := drivers()):
        await asyncio.sleep(0.001)
    starting.cancel()
    await asyncio.wait([starting])
    assert not survivors(running)


@posix
async def test_a_browser_that_died_between_trials_is_no_outage(own):
    await play(own, "click-test/20")
    signal_all(dead := browser_processes(), signal.SIGKILL)
    assert not survivors(dead)
    assert (await play(own, "click-test/20")).success


async def test_a_cancelled_trial_leaves_nothing_for_the_next(own):
    expected = await play(own, "enter-text/21")
    for actions in (["move_to(9, 9)", "mouse_down()"], ['click_xpath("//input")']):
        async with own.open(own.select(["enter-text-2/20"])[0], 1) as episode:
            for action in actions:
                await episode.step(action)
            typing = asyncio.create_task(episode.step(f'type("{"x" * 900}")'))
            await asyncio.sleep(0.005)
            typing.cancel()
        async with own.open(own.select(["terminal/20"])[0], 1) as terminal:
            assert "xx" not in (await terminal.step('press("enter")')).observation
        assert await play(own, "enter-text/21") == expected


async def test_the_browser_starts_at_the_first_episode_and_ends_at_close(own):
    own.check()
    await own.start(None)
    assert not browser_processes()
    await play(own, "click-test/20")
    assert (running := browser_processes())
    await own.close()
    assert not survivors(running)


async def test_an_aged_browser_finishes_its_trials_and_is_replaced(own, monkeypatch):
    monkeypatch.setattr(browser, "TRIALS_PER_TAB", 1)
    async with own.open(own.cases()[0], 1) as episode:
        await play(own, "click-test/21")
        aged = browser_processes()
        assert (await play(own, "click-test/22")).success
        assert (await episode.step(CLICK)).success
    assert not survivors(aged)
    assert browser_processes()


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root, which has none")
async def test_it_starts_without_a_sandbox_where_it_cannot_have_one(own, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert (await play(own, "click-test/20")).success


def test_it_runs_in_the_loop_of_any_thread():
    async def win():
        env = MiniWoB()
        results.append((await play(env, "click-test/20")).success)
        await env.close()

    results = []
    thread = threading.Thread(target=asyncio.run, args=(win(),))
    thread.start()
    thread.join()
    assert results == [True]


@posix
async def test_a_program_that_cannot_start_halts_the_study_with_its_words(tmp_path):
    broken = tmp_path / "chromium"
    broken.write_text("#!/bin/sh\necho 'libnss3.so: cannot open shared object' >&2\nexit 127\n")
    broken.chmod(0o755)
    env = MiniWoB(browser=broken)
    with pytest.raises(Halt, match=r"(?s)libnss3.*install-deps"):
        for _ in range(3):
            with contextlib.suppress(Outage):
                await play(env, "click-test/20")


@posix
async def test_a_long_temporary_folder_is_kept_from_the_browser(tmp_path, monkeypatch):
    """A full Chromium cannot make its socket there. The script makes any browser as strict."""
    folder = tmp_path / ("long" * 20)
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    real, strict = find_browser(), tmp_path / "chromium"
    strict.write_text(f'#!/bin/sh\n[ ${{#TMPDIR}} -le 62 ] && exec "{real}" "$@"\n')
    strict.chmod(0o755)
    env = MiniWoB(browser=strict)
    try:
        assert (await play(env, "click-test/20")).success
    finally:
        await env.close()


PLAYER = """
import asyncio, contextlib
from vrl_plugins_envs.miniwob import MiniWoB

async def main():
    env = MiniWoB()
    try:
        async with env.open(env.cases()[0], 1) as episode:
            print("open", flush=True)
            while True:
                await episode.step('press("enter")')
    finally:
        await env.close()

with contextlib.suppress(KeyboardInterrupt):
    asyncio.run(main())
"""


@posix
@pytest.mark.parametrize(
    ("blow", "to_group"),
    [("SIGKILL", False), ("SIGKILL", True), ("SIGINT", True)],
    ids=["kill -9", "kill -9 of the group", "Ctrl-C"],
)
def test_nothing_outlives_python_and_nothing_is_printed(blow, to_group, tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", PLAYER],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as python:
        assert python.stdout.readline() == b"open\n"
        running = psutil.Process(python.pid).children(recursive=True)
        send = os.killpg if to_group else os.kill
        send(python.pid, getattr(signal, blow))
        assert python.communicate(timeout=30) == (b"", b"")
    assert running
    assert not survivors(running)
    driver_was_killed = to_group and blow == "SIGKILL"
    if not driver_was_killed:  # It is the driver that removes the browser's temporary folders.
        assert not list(tmp_path.iterdir())
