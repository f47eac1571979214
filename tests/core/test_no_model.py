"""A study whose conditions call no model neither needs nor loads one."""

import attrs
import pytest

from tests.studies import calls, run, save, study, trials, vrl
from vrl_core import Actor, ConfigError, Model
from vrl_core.runtime.study.loading import load


@attrs.define
class FirstDoor(Actor):
    calls_model = False

    async def play(self, trial):
        await trial.step("open 1")


@attrs.define
class Fibber(FirstDoor):
    async def play(self, trial):
        await trial.model.complete("Which door?")


@attrs.define
class Unusable(Model):
    def check(self):
        raise ConfigError("there is no key")

    async def start(self):
        raise AssertionError


def modelless(**conditions):
    return study(conditions or {"retry": {"actor": FirstDoor}}) | {"models": {}}


def test_it_may_leave_the_models_out(tmp_path):
    assert run(modelless(), tmp_path / "run").complete
    assert {line["model"] for line in trials(tmp_path / "run")} == {"none"}
    assert vrl("verify", tmp_path / "run").exit_code == 0
    named = save(modelless(retry={"actor": f"{__file__}:FirstDoor"}), tmp_path)
    assert "at most 0 calls" in vrl("plan", named).output
    assert vrl("doctor", named).exit_code == 0


def test_a_model_that_it_names_is_not_loaded_until_a_condition_calls_it(tmp_path):
    config = modelless() | {"models": {"m": {"plugin": Unusable}}, "limits": {"cost_usd": 1}}
    assert run(config, tmp_path).complete and not calls(tmp_path)
    config["conditions"]["reflexion"] = {"actor": FirstDoor}
    with pytest.raises(ConfigError, match="there is no key"):
        run(config, tmp_path)


def test_the_default_model_is_there_for_whoever_may_call_it():
    pytest.importorskip("torch")

    def models(**condition):
        return list(load(modelless(mine={"actor": FirstDoor} | condition)).models)

    assert models(update="reflexion") == models(update="retry", writer="local") == ["local"]
    assert models(update="reflexion", trials=1) == ["none"]


def test_an_actor_that_calls_a_model_after_all_stops_the_study(tmp_path):
    assert "calls_model = False" in run(modelless(retry={"actor": Fibber}), tmp_path).stopped
