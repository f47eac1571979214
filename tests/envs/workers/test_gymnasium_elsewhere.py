import re
import sys
from pathlib import Path

import pytest

from tests.envs.gymnasium_tasks import DIAL, DOOR, LAKE, POLE, build, play
from tests.envs.workers.pythons import make_python, workers_of
from tests.studies import answering, prompt, run, trials
from vrl_core import ConfigError, Outage
from vrl_plugins_envs.workers import DriverError

ROOT = Path(__file__).parents[3]
ENVIRONMENTS = {
    "lake": LAKE | {"kwargs": {"map_name": "4x4"}, "show": "both"},
    "pole": POLE | {"actions": ["left", "right"], "reset": "fresh", "steps": 2},
    "jack": POLE | {"id": "Blackjack-v1", "actions": ["left", "right"]},
    "door": DOOR | {"success": {"info": {"door.open": True}, "info_optional": True}},
}


@pytest.fixture(autouse=True)
def test_simulators(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def answer(request):
    turn = len(request.messages) // 2
    if "A door." in prompt(request):
        return f"Action: {['öffne', 'knock', 'open 1'][turn - 1]}"
    return f"Action: {['right', 'left', 'nonsense'][turn % 3]}"


def study(**options):
    common = {"plugin": "gymnasium", "seeds": "0-2", "steps": 5} | options
    return {
        "trials": 2,
        "environments": {label: common | each for label, each in ENVIRONMENTS.items()},
        "models": {"m": {"plugin": answering(answer)}},
        "conditions": {"retry": {}},
        "limits": {"episodes": 1},
    }


def test_the_export_is_the_same_in_a_python_with_numpy_1(numpy1_python, tmp_path):
    environment, _ = build(LAKE, python=numpy1_python)
    versions = environment.versions()
    assert versions["numpy"].startswith("1.") and not [name for name in versions if "vrl" in name]
    assert run(study(), tmp_path / "here").complete
    assert run(study(python=numpy1_python), tmp_path / "there").complete
    here = trials(tmp_path / "here")
    assert trials(tmp_path / "there") == here
    assert {line["success"] for line in here} == {True, False} and len(here) > 12
    assert not workers_of()


async def test_pictures_are_the_same_and_a_dead_worker_is_no_invalid_action(numpy1_python):
    (here, [case]), (there, _) = build(DIAL), build(DIAL, python=numpy1_python)
    with here.open(case, 1) as local:
        async with there.open(case, 1) as remote:
            assert await remote.step("-1") == local.step("-1")
            assert await remote.picture() == local.picture()
    await there.close()
    door, [case] = build(DOOR, python=numpy1_python)
    async with door.open(case, 1) as episode:
        [worker] = workers_of()
        worker.kill()
        with pytest.raises(Outage):
            await episode.step("öffne")
    await door.close()


async def test_a_service_that_is_down_is_no_invalid_action_here_or_there():
    options = DOOR | {"id": "tests.envs.simulators:tests/FarDoor-v0"}
    there, [case] = build(options, python=sys.executable)
    async with there.open(case, 1) as episode:
        for action in ("raise it", "wrap it", "report it"):
            with pytest.raises(Exception, match="the service is down"):
                play(options, action)
            with pytest.raises(DriverError, match="the service is down"):
                await episode.step(action)
    await there.close()


async def test_a_success_that_is_told_by_a_tensor_counts_there_as_here():
    options = DOOR | {"id": "tests.envs.simulators:tests/TensorDoor-v0"}
    there, [case] = build(options, python=sys.executable)
    async with there.open(case, 1) as episode:
        result = await episode.step("open")
    await there.close()
    assert [result] == play(options, "open")
    assert (result.success, result.observation) == (True, "[0.5, 2]\nReward: 0")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LAKE | {"id": "FrozenLak-v1"}, "id: .*start: NameNotFound: .*Did you mean: `FrozenLake`"),
        (POLE | {"id": "Pendulum-v1"}, re.escape("its actions are Box(-2.0, 2.0")),
    ],
)
def test_a_bad_option_is_refused_as_it_is_here(options, message):
    with pytest.raises(ConfigError, match=message):
        build(options, python=sys.executable)


def test_an_interpreter_without_gymnasium_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"python: .* has no Gymnasium"):
        build(LAKE, python=make_python(tmp_path / "bare"))
