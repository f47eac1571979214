"""An Actor that acts with no metered call may be spending through a client of its own."""

import os
import sys

import pytest

from tests.studies import run, study, trials
from vrl_core import Actor, ConfigError, report


class Silent(Actor):
    async def play(self, trial):
        await trial.step("open 9")


class Scripted(Silent):
    calls_model = False


class SilentInEarnest(Actor):
    """Only the rehearsal, whose guidance is never empty, sees it make a metered call."""

    async def play(self, trial):
        if trial.guidance:
            await trial.model.complete("Which door?", role="planner")
        await trial.step("open 9")


def test_its_spend_is_unknown_and_not_zero(tmp_path):
    conditions = {"retry": {}, "reflexion": {"actor": Silent}, "script": {"actor": Scripted}}
    found = report(run(study(conditions), tmp_path))
    costs = {label: each["cost"] for label, each in found["settings"][0]["conditions"].items()}
    assert (costs["reflexion"]["tokens"], costs["reflexion"]["cost_usd"]) == (None, None)
    assert (costs["reflexion"]["calls"], costs["reflexion"]["unmetered_trials"]) == (8, 12)
    assert (costs["script"]["tokens"], costs["script"]["cost_usd"]) == (0, 0)
    assert costs["retry"]["tokens"] > 0
    assert found["ledger"]["total"]["cost_usd"] is None
    for form in ("text", "markdown", "html"):
        text = " ".join(found.render(form).split())
        assert "in 12 trials (reflexion) the Actor acted with no metered call" in text


@pytest.mark.parametrize("limits", [{"tokens": 100}, {"cost_usd": 1}])
def test_a_cap_that_cannot_hold_is_refused_before_the_run(tmp_path, limits):
    with pytest.raises(ConfigError, match=r"conditions\.retry: .* cannot hold.*trial\.endpoint"):
        run(study({"retry": {"actor": Silent}}, limits=limits), tmp_path / "run")
    assert not (tmp_path / "run").exists()
    assert run(study({"retry": {"actor": Scripted}}, limits=limits), tmp_path / "run").complete


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a rehearsal a process")
def test_a_rehearsal_that_never_ends_leaves_it_to_the_run(tmp_path):
    parent = os.getpid()

    class Vanishes(Silent):
        async def play(self, trial):
            if os.getpid() != parent:
                os._exit(0)
            await super().play(trial)

    with pytest.raises(ConfigError, match=r"limits\.tokens cannot hold"):
        run(study({"retry": {"actor": Vanishes}}, limits={"tokens": 100}), tmp_path)


def test_what_the_rehearsal_missed_stops_the_run_at_its_first_trial(tmp_path):
    limits = {"tokens": 100, "episodes": 1}
    with pytest.raises(ConfigError, match=r"limits\.tokens cannot hold"):
        run(study({"retry": {"actor": SilentInEarnest}}, limits=limits), tmp_path)
    assert len(trials(tmp_path)) == 1
