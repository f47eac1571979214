import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.envs.alfworld.games import write_games
from tests.loopback import Answer, Call, Loopback
from tests.processes import python
from tests.studies import calls, run, served_by, vrl
from vrl_core import expand_ids, report
from vrl_core.runtime.calls.prices import tariff_of
from vrl_core.runtime.study.loading import load

EXAMPLES = Path(__file__).parent.parent / "examples"
TESTED_ELSEWHERE = {
    "providers": "tests/models/test_providers.py",
    "mem0": "tests/endpoint/test_memories.py, which installs mem0",
    "vrl-update-contrast": "the last test of this file, which installs it",
}
STUDIES = [
    path for path in sorted(EXAMPLES.rglob("*.toml")) if path.parent.name not in TESTED_ELSEWHERE
]


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.relative_to(EXAMPLES).as_posix())
def test_an_example_study_is_valid_and_its_models_have_prices(path):
    embeds_locally = path.parent.name == "memories"
    if embeds_locally or "[models.local]" in path.read_text(encoding="utf-8"):
        pytest.importorskip("torch")
    study = load(path)
    assert all(tariff_of(each.model.make(), each.keys.price) for each in study.models.values())


def test_the_development_presets_share_no_case_with_the_papers():
    def cases(*names):
        tables = [load(EXAMPLES / "paper" / f"{name}.toml").environments for name in names]
        chosen = set()
        for label, config in (item for table in tables for item in table.items()):
            options = config.environment.arguments
            ids = options.get("episodes") or config.keys.cases or options.get("split") or "all"
            chosen |= {(label, each) for each in expand_ids(ids)}
        return chosen

    assert not cases("dev", "dev-sweep") & cases("primary", "secondary", "sweep")


def test_the_secondary_setting_has_the_papers_640_pairs():
    plan = json.loads(vrl("plan", EXAMPLES / "paper/secondary.toml", "--format", "json").output)
    assert (len(plan["manifest"]), len(plan["conditions"]), plan["trials"]) == (640, 5, 6)


def test_the_ablation_changes_one_thing_at_a_time(tmp_path):
    config = tomllib.loads((EXAMPLES / "ablation.toml").read_text(encoding="utf-8"))
    write_games(tmp_path, split="valid_seen")
    config["environments"]["alfworld"] |= {"data": str(tmp_path), "limit": 1}
    with Loopback("Action: look") as server:
        config["models"]["openai"] |= served_by(server, model="gpt-5.4-nano")
        result = report(run(config, tmp_path / "run"))
    assert result["complete"]
    assert "More than one thing" not in result.render()
    assert "more-steps" not in result["settings"][0]["conditions"]


def test_an_agent_of_ones_own_is_an_actor(tmp_path):
    assert vrl("run", EXAMPLES / "own-agent/study.toml", "--out", tmp_path).exit_code == 0
    assert {call["role"] for call in calls(tmp_path)} == {"actor", "planner"}


def converts_units_if_told(request):
    if not request.tools:
        return "Convert the units." if "multiply(" in request.text else "No idea."
    if request.tool_results:
        return Answer(None, tool_calls=[Call("answer", {"value": request.tool_results[-1]})])
    factors = [int(each) for each in re.findall(r"\d+", request.text)]
    if "Convert the units." in request.text:
        units = {"dozen": 12, "hours": 60, "weeks": 7}
        factors += [size for unit, size in units.items() if unit in request.text]
    return Answer(None, tool_calls=[Call("multiply", {"factors": factors})])


def test_ones_own_memory_learns_from_ones_own_agent_on_ones_own_questions(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES / "own-parts")
    config = tomllib.loads(Path("study.toml").read_text(encoding="utf-8")) | {"repeats": 1}
    config["environments"]["questions"]["limit"] = 6
    with Loopback(converts_units_if_told) as server:
        config["models"]["openai"] |= served_by(server, model="gpt-5.4-nano")
        result = report(run(config, tmp_path))
    assert result["complete"]
    conditions = result["settings"][0]["conditions"]
    assert (conditions["retry"]["sr"], conditions["tips"]["sr"]) == (0, pytest.approx(2 / 6))


def test_an_update_works_in_ones_own_loop():
    assert (
        python(EXAMPLES / "own_loop.py").splitlines()[-1] == "Trial 2: [('open 2', 'The prize!')]"
    )


@pytest.mark.slow
def test_the_outside_plugin_installs_and_passes_its_tests(tmp_path):
    package = EXAMPLES / "vrl-update-contrast"
    python("-m", "uv", "pip", "install", "--no-deps", "--target", tmp_path, package, cwd=tmp_path)
    env = {"PYTHONPATH": str(tmp_path)}
    assert "3 passed" in python("-m", "pytest", "-p", "no:cacheprovider", package, env=env)
