"""Whole studies on the stand-in simulator, with a scripted policy and a scripted model."""

import json
import sqlite3
import subprocess
import threading

import psutil
import pytest

from tests.envs.libero.policies import no_server, reach, sampling
from tests.envs.workers.pythons import workers_of
from tests.loopback import Loopback
from tests.processes import VRL, has_ended, wait_until
from tests.studies import answering, run, save, served_by, study, trials, vrl
from vrl_core import ConfigError, report
from vrl_core.runtime.store.reader import Run
from vrl_core.tools.view.pictures import Replayer
from vrl_plugins_envs.libero.scripted import policy_server

AGENT = {"plugin": "react", "verifier": {"every": 2}}


def agent(request):
    if "You check the progress" in request.text:
        return "Evidence: it moves.\nVerdict: on course"
    if "# How to reply" not in request.text:
        return "Reach further."
    return (
        'Action: run("reach", 9)' if "Observation 1" in request.text else 'Action: run("wait", 3)'
    )


@pytest.fixture(scope="module")
def model():
    with Loopback(agent) as server:
        yield server


def config(options, model, url, **conditions):
    return {
        "trials": 1,
        "environments": {"libero": options | {"policy": url, "tasks": 0, "steps": 20}},
        "models": {"m": served_by(model)},
        "conditions": conditions or {"direct": {"actor": "passthrough"}, "agent": {"actor": AGENT}},
        "limits": {"episodes": 1, "backoff_seconds": 0.01},
    }


def test_an_agent_and_the_policy_alone_have_one_budget_and_six_measures(
    options, model, renders, tmp_path
):
    out, frames = tmp_path / "run", []
    with policy_server(sampling(), frames=frames) as url:
        assert run(config(options, model, url), out).complete
    results = report(out)
    direct, outer = results["settings"][0]["conditions"].values()
    assert (direct["sr"], outer["sr"]) == pytest.approx((2 / 3, 1 / 3))
    assert direct["cost"]["counts"] == {"simulator steps": 12 + 18 + 20, "policy calls": 3 + 4 + 4}
    assert outer["cost"]["counts"] == {"simulator steps": 15 + 20 + 20, "policy calls": 4 + 5 + 5}
    assert (direct["cost"]["turns"], direct["cost"]["tokens"], outer["cost"]["turns"]) == (0, 0, 9)
    assert outer["cost"]["tokens"] > 0 and outer["cost"]["seconds"] > 0 and len(frames) == 25
    text = " ".join(results.render(full=True).split())
    assert "turns simulator steps policy calls" in text and "not a trained policy" in text
    assert all(request.images for request in model.answered)  # the verifier's among them

    drawn = renders()
    assert run(config(options, model, url), out).complete  # the server has gone
    assert vrl("verify", out).exit_code == 0 and renders() == drawn
    with Run(out) as stored:
        pair, record = stored.pairs()[0], stored.study.environments["libero"]
        [first], [second] = (stored.history(pair, label) for label in ("direct", "agent"))
        shown = stored.image(pair.id, stored.study.conditions["agent"].first["libero"], 1, 2)
    assert record.versions["mujoco"] == "0.1"
    replayer = Replayer(out, None)
    try:
        assert replayer.picture(pair, record, second.played, 2) == shown
        assert replayer.picture(pair, record, first.played, 1).startswith(b"\x89PNG")
    finally:
        replayer.close()
    assert not workers_of()


def test_an_update_advises_the_agent_and_a_retry_samples_afresh(options, model, tmp_path):
    with policy_server(sampling()) as url:
        twice = config(options | {"cases": ["0/2"]}, model, url, retry={}, reflexion={})
        assert run(twice | {"trials": 2}, tmp_path).complete
    lines = trials(tmp_path)
    assert ["Reach further." in line["guidance"] for line in lines].count(True) == 1
    assert len({line["steps"][-1]["observation"] for line in lines}) == 3


def test_a_model_that_sees_no_images_plays_without_them_and_the_report_says_so(
    options, model, renders, tmp_path
):
    class Blind(answering(lambda request: "Action: stop()")):
        sees_images = False

    def blind(**more):
        libero = options | {"limit": 1} | more
        return config(libero, model, url, retry={}) | {"models": {"m": {"plugin": Blind}}}

    with no_server() as url:
        assert run(blind(), tmp_path / "run").complete and renders() == 0
        with pytest.raises(ConfigError, match=r"models\.m cannot see"):
            run(blind(pictures=True), tmp_path / "refused")
    assert "The model m cannot see pictures" in report(tmp_path / "run").render()


def test_passthrough_is_not_scored_where_there_is_no_policy(tmp_path):
    named = save(study({"direct": {"actor": "passthrough"}}), tmp_path)
    refused = vrl("run", named, "--out", tmp_path / "run")
    assert refused.exit_code == 2 and "as `libero`'s does" in refused.output
    assert not trials(tmp_path / "run")


def test_killing_the_worker_or_the_run_changes_no_result(options, model, tmp_path):
    """A server's replies depend on the order of its calls, so this study has only one case."""
    options |= {"cases": ["0/2"]}
    with policy_server(sampling()) as url:
        direct = {"direct": {"actor": "passthrough", "trials": 2}}
        assert run(config(options, model, url, **direct), tmp_path / "calm").complete
    policy, asked, killed, family = sampling(), [], threading.Event(), []

    def hostile(observation):
        asked.append(observation)
        if len(asked) == 2:
            workers_of(process.pid)[0].kill()
        if len(asked) == 6:
            family.extend(psutil.Process(process.pid).children(recursive=True))
            process.kill()
            killed.set()
            return reach(observation)
        return policy(observation)

    with policy_server(hostile) as url:
        file = save(config(options, model, url, **direct), tmp_path)
        with subprocess.Popen([*VRL, "run", file, "--out", tmp_path / "rough"]) as process:
            process.wait()
        assert killed.is_set() and family
        wait_until(lambda: all(map(has_ended, family)))
        assert vrl("run", file, "--out", tmp_path / "rough").exit_code == 0
    assert trials(tmp_path / "rough") == trials(tmp_path / "calm")
    assert len(asked) == 8 + 1  # only the call that was in flight is made again


def test_a_moved_fixture_and_a_strangers_interpreter_are_noticed(
    options, model, tmp_path, monkeypatch
):
    out, mark = tmp_path / "run", tmp_path / "started"
    with policy_server(reach) as url:
        run(config(options | {"limit": 1}, model, url, direct={"actor": "passthrough"}), out)
    with monkeypatch.context() as patch:
        patch.setenv("FIXTURE_SHIFT", "0.01")
        assert "in what the Actor could not see" in vrl("verify", out).output

    theirs = tmp_path / "python"
    theirs.write_text(f"#!/bin/sh\ntouch {mark}\n")
    theirs.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    for spelling in (str(theirs), "./python"):
        with sqlite3.connect(out / "run.sqlite") as db:
            record = json.loads(db.execute("SELECT study FROM sessions").fetchone()[0])
            record["environments"]["libero"]["given"]["python"] = spelling
            record["environments"]["libero"]["plugin"]["neutral"] = {}
            db.execute("UPDATE sessions SET study = ?", (json.dumps(record),))
        db.close()
        refused = vrl("verify", out)
        assert refused.exit_code == 2 and "vrl data fetch libero" in refused.output
    with no_server() as url:
        mine = save(config(options, model, url), tmp_path)
        assert vrl("verify", out, "--study", mine).exit_code == 0
    assert not mark.exists()
