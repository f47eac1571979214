import csv
import tomllib
from pathlib import Path

from tests.loopback import Loopback
from tests.studies import run, served_by, trials, vrl
from vrl_core import report
from vrl_core.testing import check

EXAMPLE = Path(__file__).parents[3] / "examples/own-tasks"


def test_the_example_goes_from_a_csv_to_a_report_and_shows_no_answer(tmp_path):
    text = (EXAMPLE / "study.toml").read_text(encoding="utf-8")
    assert len(text.splitlines()) < 12
    with (EXAMPLE / "maths.csv").open(encoding="utf-8") as file:
        right = {row["Problem"]: row["Answer"] for row in csv.DictReader(file)}

    def answer(request):
        if "# How to reply" not in request.text:
            return "Look again."
        (expected,) = [each for problem, each in right.items() if problem in request.text]
        if "Look again." not in request.text:
            return "Thought: I guess.\nAction: Finish[9^9^9^9]"
        return f"Action: Finish[{expected}]".replace("0.5", "\\frac{1}{2}")

    config = tomllib.loads(text)
    config["environments"]["questions"]["data"] = str(EXAMPLE / "maths.csv")
    config["limits"] = {"episodes": 1}  # Each process that scores beside another imports SymPy.
    with Loopback(answer) as server:
        config["models"]["openai"] |= served_by(server, model="gpt-5.4-nano")
        run(config, tmp_path)
    conditions = report(tmp_path)["settings"][0]["conditions"]
    assert (conditions["retry"]["sr"], conditions["reflexion"]["sr"]) == (0, 1)
    assert "Finish[[0, 1]]" in {each["steps"][0]["action"] for each in trials(tmp_path)}
    assert not [each for each in server.answered if "9\\sqrt{3}" in each.text]
    assert vrl("verify", tmp_path).exit_code == 0


def test_it_keeps_the_contract():
    check("environment", "questions", data=str(EXAMPLE / "maths.csv"), question="problem")
