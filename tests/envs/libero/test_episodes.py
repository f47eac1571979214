"""The plugin and its driver on a stand-in. tests/simulators has the real LIBERO."""

import contextlib
import io
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from tests.envs.libero.policies import no_server, reach
from vrl_core import Case, ConfigError, build_environment
from vrl_plugins_envs.libero import Libero, openpi
from vrl_plugins_envs.libero.scripted import policy_server
from vrl_plugins_envs.libero.syntax import Run, Stop, parse


@contextlib.asynccontextmanager
async def libero(options, frames=None, **more):
    with policy_server(reach, frames=frames) as url:
        environment, cases, _ = build_environment(Libero, options | {"policy": url} | more)
        try:
            yield environment, {case.id: case for case in cases}
        finally:
            await environment.close()


async def test_a_case_starts_alike_after_other_cases_and_in_another_process(options):
    async def start(case):
        async with environment.open(cases[case], 1) as episode:
            seen = episode.start_fingerprint, episode.observation, await episode.picture()
            await episode.step("run('reach', 3)")
            return seen

    async with libero(options) as (environment, cases):
        first, other_state, again = [await start(case) for case in ("0/0", "0/1", "0/0")]
        await start("1/0")
        assert first == again == await start("0/0")
        async with environment.open(cases["0/1"], 1):
            assert await start("0/0") == first
    assert other_state[0] != first[0] and other_state[1] == first[1]
    assert cases["0/1"] == Case("0/1", "reach_the_mark", "libero_goal/reach_the_mark", "1", 7)
    async with libero(options, seed=8) as (environment, cases):
        assert (await start("0/0"))[0] != first[0]  # only the fixture has moved


async def test_the_tasks_words_in_slices_are_the_same_as_all_at_once(options, renders):
    frames = []
    async with libero(options, frames) as (environment, cases):
        async with environment.open(cases["1/1"], 1) as episode:
            assert episode.task == "reach the far mark"
            whole = await episode.step(episode.task)
        assert (whole.success, whole.cost, renders()) == (True, 18, 4)
        assert whole.counts == {"simulator steps": 18, "policy calls": 4}
        async with environment.open(cases["1/1"], 1) as episode:
            slices = [await episode.step(f"run({episode.task!r}, {n})") for n in (3, 4, 99)]
    assert [each.cost for each in slices] == [3, 4, 11] and slices[-1].counts == whole.counts
    assert frames[:4] == frames[4:]


async def test_a_new_instruction_is_asked_at_once_and_sees_the_actors_picture(options, renders):
    frames = []
    async with (
        libero(options, frames) as (environment, cases),
        environment.open(cases["0/0"], 1) as episode,
    ):
        await episode.step("run('reach', 2)")
        picture = np.array(Image.open(io.BytesIO(await episode.picture())))
        waited = await episode.step("run('wait', 2)")
        wrong, stopped = await episode.step("run('reach', 0)"), await episode.step("stop()")
    assert "x = 0.020, y = 0.002" in waited.observation and "0.115" not in waited.observation
    assert (wrong.valid, wrong.cost, stopped.done, stopped.success) == (False, 1, True, False)
    assert stopped.counts == {"simulator steps": 4, "policy calls": 2} and renders() == 2
    request = openpi.unpack(frames[1])
    assert request["prompt"] == "wait"
    assert (picture[0, 0] == request["observation/image"][0, 0]).all()
    assert (picture[0, -1] == request["observation/wrist_image"][0, -1]).all()


@pytest.mark.parametrize(
    ("action", "meant"),
    [
        ('run("open it", 50)', Run("open it", 50)),
        ("Run(instruction=' open it ', steps=5)", Run("open it", 5)),
        ('run("open it")', Run("open it")),
        ("the task", Run("the task")),
        ("stop()", Stop()),
        ("another task", None),
        ('run("", 5)', None),
        ('run("open it", 2.5)', None),
        ('run("open it", True)', None),
        ('run("open it", 5, 6)', None),
        ("run(50)", None),
        (f'run("{"a" * 501}")', None),
    ],
)
def test_an_action_is_an_instruction_or_a_stop(action, meant):
    assert parse(action, "the task") == meant


def test_cases_and_the_budget_follow_the_suite(options):
    with no_server() as url:
        chosen = options | {"policy": url, "suite": "libero_10", "tasks": 1, "states": "1-2"}
        _, cases, steps = build_environment(Libero, chosen)
    assert ([case.id for case in cases], steps) == (["1/1", "1/2"], 520)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"suite": "libero_objects"}, "Did you mean 'libero_object'"),
        ({"states": "0-3"}, "states: there is no number 3. They are 0-2"),
        ({"tasks": "soup"}, "tasks: 'soup' is not a task's number"),
        ({"cases": "2/0"}, "Write task/state, from '0/0' to '1/2'"),
        ({"policy": "localhost:8000"}, "policy: write the address like"),
        ({"policy": "ws://localhost:80000"}, "policy: write the address like"),
        ({"policy": "ws://me:word@localhost"}, "put the key in `api_key_env`"),
        ({"python": None}, "Run `vrl data fetch libero`"),
    ],
)
def test_a_bad_option_is_refused_before_any_trial(options, wrong, message):
    with no_server() as url, pytest.raises(ConfigError, match=message):
        build_environment(Libero, options | {"policy": url} | wrong)


def test_a_broken_install_is_named(options, packages, tmp_path, monkeypatch):
    def refusal():
        with no_server() as url, pytest.raises(ConfigError) as raised:
            build_environment(Libero, options | {"policy": url})
        return str(raised.value)

    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "LIBERO is not installed. Run `vrl data fetch libero`" in refusal()
    shutil.copytree(packages, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "robosuite")
    assert "No module named 'robosuite'. Run `vrl data fetch libero`" in refusal()
    (tmp_path / "mujoco.py").write_text("raise OSError('no OSMesa')")
    assert "install libosmesa6" in refusal()
    states = tmp_path / "libero/libero/init_files/libero_goal/reach_the_mark.pruned_init"
    with zipfile.ZipFile(states, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(print))
    assert "initial states are arrays, not builtins.print" in refusal()
    shutil.rmtree(tmp_path / "libero/libero/assets")
    assert "meshes and textures are not in" in refusal()
