"""A condition that matches a method's spend stops where that method does."""

import pytest

from tests.reports import lottery
from tests.studies import run, save, trials, vrl
from vrl_core import report


def study(settings):
    config = lottery.study({"method": 6.0}, trials=2, count=120, stopping={"effect": 0.05})
    config["conditions"]["equal"] = {"update": "retry", "match": "method"}
    config["report"] = {"primary": ["method"]}
    config["models"] = {f"m{number}": config["models"]["m"] for number in range(settings)}
    return config


@pytest.mark.parametrize("settings", [1, 2])
def test_no_pair_is_played_after_the_method_is_settled(tmp_path, settings):
    assert run(study(settings), tmp_path).complete
    found = report(tmp_path)
    assert found["complete"]
    assert len({(line["model"], line["case"]) for line in trials(tmp_path)}) == 30
    for setting in found["settings"]:
        equal = setting["other_budgets"]["equal"]
        assert equal["matched"]["analysed"] == setting["analysed"] == 30 // settings
        assert equal["vs_baseline"]["stopped"] is None


def test_the_doctor_and_the_plan_take_such_a_study(tmp_path):
    path = save(study(2), tmp_path)
    assert [vrl(command, path).exit_code for command in ("doctor", "plan")] == [0, 0]
