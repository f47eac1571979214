"""A study on the real simulator. The policy and the model are scripted, so it finds nothing."""

import contextlib
import sqlite3
import subprocess
import sys
from urllib.parse import urlsplit

import psutil

from benchmarks.libero_peer import libero_python
from tests.envs.workers.pythons import workers_of
from tests.loopback import Loopback
from tests.processes import VRL, has_ended, wait_until
from tests.studies import calls, run, save, served_by, trials, vrl
from vrl_core import report


@contextlib.contextmanager
def running(*command, **options):
    """A process that ends with `kill -9`."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def policy_process(port=0):
    command = [sys.executable, "-m", "vrl_plugins_envs.libero.scripted", "--port", str(port)]
    with running(*command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]


def agent(request):
    """Pursue the soup, whatever the task, and give up after three turns."""
    if "Observation 3" in request.text:
        return "Thought: This leads nowhere.\nAction: stop()"
    return 'Thought: First the soup.\nAction: run("fetch the soup", 37)'


def wait_for_policy_calls(out, count):
    """Wait until the trials in progress have had this many replies."""

    def stored():
        if not (out / "run.sqlite").exists():
            return 0
        with contextlib.closing(sqlite3.connect(out / "run.sqlite", timeout=30)) as db:
            return db.execute("SELECT count(*) FROM service_calls").fetchone()[0]

    wait_until(lambda: stored() >= count)


def test_killing_the_worker_the_server_or_the_run_changes_no_result(tmp_path):
    calm, rough = tmp_path / "calm", tmp_path / "rough"
    with Loopback(agent) as model, contextlib.ExitStack() as server:
        url = server.enter_context(policy_process())
        libero = {"python": str(libero_python()), "suite": "libero_object", "policy": url}
        config = {
            "trials": 1,
            "environments": {"libero": libero | {"cases": ["0/0", "1/0"], "steps": 120}},
            "models": {"scripted": served_by(model)},
            "conditions": {"direct": {"actor": "passthrough"}, "agent": {"actor": "react"}},
            "limits": {"episodes": 1},
        }
        assert run(config, calm).complete
        study = save(config, tmp_path)
        with running(*VRL, "run", study, "--out", rough) as process:
            wait_for_policy_calls(rough, 3)
            workers_of(process.pid)[0].kill()
            wait_for_policy_calls(rough, 8)
            server.close()
            server.enter_context(policy_process(urlsplit(url).port))
            wait_for_policy_calls(rough, 14)
            family = psutil.Process(process.pid).children(recursive=True)
        wait_until(lambda: all(map(has_ended, family)))
        assert family and not report(rough)["complete"]
        assert vrl("run", study, "--out", rough).exit_code == 0
    assert trials(rough) == trials(calm) and len(calls(rough)) == len(calls(calm))
    assert vrl("verify", rough).exit_code == 0

    results = report(rough)
    print(results.render())
    direct, outer = results["settings"][0]["conditions"].values()
    assert direct["sr"] == outer["sr"] == 0.5
    assert direct["cost"]["counts"] == {"simulator steps": 105 + 120, "policy calls": 21 + 24}
    assert outer["cost"]["counts"] == {"simulator steps": 105 + 111, "policy calls": 21 + 23}
    assert (direct["cost"]["turns"], direct["cost"]["tokens"], outer["cost"]["turns"]) == (0, 0, 7)
    assert outer["cost"]["tokens"] > 0 and outer["cost"]["seconds"] > 0
    assert "scripted, for tests" in results.render()
