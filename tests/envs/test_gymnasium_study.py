import io
import re
import threading
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

import vrl_core
from tests.envs import simulators
from tests.envs.gymnasium_tasks import DIAL
from tests.loopback import Loopback
from vrl_core.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "gymnasium.toml"


def run(study, answer, folder):
    with Loopback(answer) as server:
        model = {"plugin": "openai", "model": "gpt-5.4-nano", "base_url": server.url}
        result = vrl_core.run(study | {"models": {"scripted": model}}, folder, progress=False)
    assert result.complete and not result.errors
    return server.answered


def dial_study(trials, **options):
    dial = DIAL | {"plugin": "gymnasium"} | options
    return {"trials": trials, "environments": {"dial": dial}, "conditions": {"retry": {}}}


def test_the_example_keeps_its_initial_states_apart(tmp_path):
    route = {0: "down", 4: "down", 8: "right", 9: "down", 13: "right", 14: "right"}

    def answer(request):
        if "# How to reply" not in request.text:
            return "Try again."
        square = re.findall(r"Observation \d+: (\d+)", request.text)[-1]
        return f"Thought: On we go.\nAction: {route.get(int(square), 'down')}"

    run(tomllib.loads(EXAMPLE.read_text()), answer, tmp_path)
    (setting,) = vrl_core.report(tmp_path)["settings"]
    assert (setting["planned"], setting["analysed"]) == (6, 6)  # one task, one seed, six states
    assert setting["conditions"]["retry"]["sr"] == pytest.approx(1 / 6)  # the route fits one lake
    verified = CliRunner().invoke(main, ["verify", str(tmp_path)])
    assert verified.exit_code == 0, verified.output


def test_slow_steps_of_different_cases_overlap(tmp_path, monkeypatch):
    monkeypatch.setattr(simulators.Dial, "meeting", threading.Barrier(8))
    answered = run(dial_study(1, seeds="0-7"), lambda request: "Action: 1", tmp_path)
    assert len(answered) == 16 and not simulators.Dial.meeting.broken


def test_each_trial_shows_its_own_pictures(tmp_path):
    answered = run(dial_study(2, steps=3), lambda request: "Action: -1", tmp_path)
    latest = [Image.open(io.BytesIO(request.images[-1])) for request in answered]
    assert [image.getpixel((0, 0))[0] for image in latest] == [100, 99, 98] * 2
