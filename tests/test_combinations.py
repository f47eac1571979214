"""Features that are tested apart also work together, under every command.

VRL_COMBINATIONS=100 tries that many random studies.
"""

import json
import os
import random

import pytest

from tests.studies import calls, save, trials, vrl

STUDIES = int(os.environ.get("VRL_COMBINATIONS", "8"))
TOKENS = ("input_tokens", "output_tokens")

FAMILIES = """
from vrl_core import Case
from vrl_core.testing import Doors

class Families(Doors):
    def cases(self):
        return [Case(str(room), f"floor {room % 3}") for room in range(self.rooms)]
"""
CONDITIONS = {
    "reflexion": {},
    "gate": {
        "update": "recent-failures",
        "scheduler": {"plugin": "epsilon", "epsilon": {"sweep": [0.25, 0.5]}},
    },
    "terse": {"actor": "direct"},
    "checked": {"actor": {"plugin": "react", "verifier": {"every": 1}}},
    "longer": {"trials": 4, "extra_budget": True},
    "written": {"update": "vex2", "writer": {"plugin": "scripted"}},
    "bank": {"memory": "nearest"},
    "both": {"memory": "recent", "update": "reflexion"},
    "unfilled": {"memory": "recent", "blank": True},
}
ENVIRONMENTS = {
    "doors": {"rooms": 7},
    "limited": {"plugin": "doors", "doors": 3, "rooms": 40, "limit": 34, "turns": 2},
    "trained": {"plugin": "doors", "cases": "0-3", "train": {"cases": "4-8"}},
    "swept": {"plugin": "doors", "rooms": 5, "doors": {"sweep": [2, 5]}},
    "families": {"plugin": "families.py:Families", "rooms": 6},
    "questions": {"data": "questions.csv"},
}


def some(chance, table, most):
    return {name: table[name] for name in chance.sample(sorted(table), chance.randint(1, most))}


def random_study(chance):
    conditions = some(chance, CONDITIONS, 3)
    method = chance.choice(sorted(conditions))
    if method != "gate" and chance.random() < 0.3:
        conditions["equal"] = {"update": "retry", "match": method}
    replies = ["Action: open 1", "Action: open 2", "Action: Finish[1]", "I wonder."]
    model = {"plugin": "scripted", "replies": replies, "price": {"input": 1, "output": 2}}
    seeds = {name: model | {"group": "recipe"} for name in ("one", "two")}
    config = {
        "trials": chance.randint(1, 3),
        "repeats": chance.randint(1, 2),
        "environments": some(chance, ENVIRONMENTS, 2),
        "models": chance.choice([{"m": model}, {"m": model}, {"m": model, "n": model}, seeds]),
        "conditions": {"retry": {}, **conditions},
        "learning": {"window": 2, "embedder": "scripted"},
    }
    options = {
        "report": chance.choice([{"primary": [method]}, {"unit": "family"}, {"unit": "case"}]),
        "stopping": {"effect": 0.3},
        "limits": {"cost_usd": 100, "concurrency": 3},
    }
    return config | {key: value for key, value in options.items() if chance.random() < 0.4}


def succeeds(*arguments):
    result = vrl(*arguments)
    assert result.exit_code == 0, (arguments, result.output)
    return result.stdout


@pytest.mark.parametrize("seed", range(STUDIES))
@pytest.mark.slow
def test_a_study_is_refused_at_once_or_works_under_every_command(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    rows = [f"What is {n} modulo 2?,{n % 2}" for n in range(6)]
    (tmp_path / "questions.csv").write_text("\n".join(["question,answer", *rows]))
    (tmp_path / "families.py").write_text(FAMILIES)
    config = random_study(random.Random(seed))
    study = save(config, tmp_path)
    if (refusal := vrl("plan", study)).exit_code:
        assert (refusal.exit_code, vrl("run", study).exit_code) == (2, 2)
        assert not (tmp_path / "runs").exists()
        return

    succeeds("doctor", study)
    succeeds("run", study, "--pilot", 5, "--out", "run")
    succeeds("plan", study, "--out", "run")
    tokens = sum(sum(call["usage"][key] for key in TOKENS) for call in calls("run"))
    capped = save(config | {"limits": {"tokens": tokens + 8000}}, tmp_path, "capped.toml")
    assert vrl("run", capped, "--out", "run").exit_code in (0, 1)
    assert vrl("report", "run", "--full").exit_code in (0, 1)
    succeeds("run", study, "--out", "run")
    paid = calls("run")
    succeeds("run", study, "--out", "run")
    assert calls("run") == paid
    succeeds("run", study, "--out", "with-no-pilot")
    assert trials("with-no-pilot") == trials("run") or "stopping" in config

    succeeds("plan", study, "--out", "run")
    succeeds("verify", "run")
    succeeds("show", "run", trials("run")[0]["case"])
    for form in ("text", "markdown", "latex"):
        assert "retry" in succeeds("report", "run", "--full", "--format", form)
    assert json.loads(succeeds("report", "run", "--format", "json"))["complete"]
    succeeds("view", "run", "--save", "site")
