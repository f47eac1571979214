"""Environments that differ only in a trained checkpoint are training seeds."""

import contextlib

import attrs
import pytest

from tests.studies import run
from vrl_core import Actor, Case, ConfigError, Environment, Episode, StepResult, report


@attrs.define
class Pull(Episode):
    enough: bool
    task, observation = "Pull.", "A lever."

    async def step(self, action):
        return StepResult("", done=True, success=self.enough and action == "hard")


@attrs.define
class Levers(Environment):
    """Pulling hard solves the first `checkpoint` cases."""

    rules = "Pull."
    checkpoint: int = 0

    def cases(self):
        return [Case(str(number)) for number in range(40)]

    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        yield Pull(int(case.id) < self.checkpoint)


@attrs.define
class Says(Actor):
    calls_model = False
    word: str

    async def play(self, trial):
        await trial.step(self.word)


def study(**options):
    levers = {"plugin": Levers, "checkpoint": {"sweep": [30, 20, 0]}, "group": "recipe"}
    return {
        "trials": 1,
        "environments": {"levers": levers | options},
        "conditions": {w: {"actor": {"plugin": Says, "word": w}} for w in ("soft", "hard")},
    }


def test_the_seed_is_the_unit_however_many_cases_each_has(tmp_path):
    results = report(run(study(), tmp_path))
    [group] = results["groups"]
    found = group["conditions"]["hard"]
    assert results["settings"][0]["conditions"]["hard"]["vs_baseline"]["verdict"] == "helps"
    assert (found["unit"], found["units"], found["verdict"]) == ("seed", 3, "unclear")
    assert found["sr_diff"] == pytest.approx(50 / 120) and not results["across_settings"]
    assert len(group["environments"]) == 3 and "recipe / none: 3 training seeds" in results.render()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (study(limit={"sweep": [5, 6]}), "its cases or its budget differ"),
        (study(steps={"sweep": [5, 6]}), "its cases or its budget differ"),
        (study() | {"models": {"scripted": {"group": "other"}}}, "a model has one too"),
        (study() | {"stopping": {"effect": 0.1}}, "the training seed is the unit"),
    ],
)
def test_a_group_that_is_no_set_of_seeds_is_refused(config, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        run(config, tmp_path)
