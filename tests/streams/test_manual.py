"""The tutorial and the examples of memory across tasks run."""

import tomllib

import pytest

from tests.envs.alfworld.games import write_games
from tests.loopback import Loopback
from tests.manual import ROOT, blocks, commands
from tests.streams.studies import reported
from tests.studies import run, served_by, vrl
from vrl_core.runtime.study.loading import load

PAGE = "docs/memories.md"
EXAMPLES = ROOT / "examples/memories"


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tips.py").write_text(blocks(PAGE, "python")[0])
    (tmp_path / "tips.toml").write_text(blocks(PAGE, "toml")[0].replace("= 40", "= 10"))
    assert [vrl(*words).exit_code for _, *words in commands(PAGE)] == [0] * 4
    assert reported(tmp_path / "runs/tips", "tips")["learning"]["recalled"] == 5 * 2


@pytest.mark.parametrize("name", ["hotpotqa", "local"])
def test_an_example_is_valid(name):
    pytest.importorskip("torch")
    assert load(EXAMPLES / f"{name}.toml").has_memory


def test_the_alfworld_example_trains_on_another_split(tmp_path):
    config = tomllib.loads((EXAMPLES / "alfworld.toml").read_text(encoding="utf-8"))
    write_games(tmp_path)
    games = write_games(tmp_path, split="valid_train")
    table = config["environments"]["alfworld"]
    table |= {"data": str(tmp_path), "steps": 1, "limit": 1}
    table["train"] |= {"cases": [list(games)[-1]]}
    config["learning"]["embedder"] = "scripted"
    with Loopback("Action: look") as server:
        config["models"]["openai"] |= served_by(server, model="gpt-5.4-nano")
        assert run(config | {"repeats": 2}, tmp_path / "run").complete
    assert reported(tmp_path / "run", "expel")["learning"]["spend"]["calls"] == 2 * (4 + 3)
