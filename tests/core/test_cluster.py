"""Episodes on Ray. Every node stays on loopback, with no statistics, dashboard or cloud probe."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys

import psutil
import pytest

from tests.loopback import Loopback
from tests.processes import vrl_process
from tests.studies import calls, guess, run, save, served_by, study, trials, vrl
from vrl_core.runtime.run.cluster.connection import private_cluster_variables

pytest.importorskip("ray")  # It is not built for the newest Python at once.

TELLTALE = """\
import contextlib
import os
from pathlib import Path
from vrl_core.testing import Doors

class Telltale(Doors):
    @contextlib.asynccontextmanager
    async def open(self, case, trial):
        Path(__file__).with_name(f"{os.getpid()}.pid").touch()
        async with super().open(case, trial) as room:
            room.start_fingerprint = f"prize {room.prize}"
            yield room
"""
TWO_NODES = """\
from ray.cluster_utils import Cluster

cluster = Cluster()
for _ in range(2):
    cluster.add_node(num_cpus=1, include_dashboard=False, node_ip_address="127.0.0.1")
print(cluster.address, flush=True)
input()
"""


def config(server, folder, **limits):
    (folder / "telltale.py").write_text(TELLTALE)
    environment = {"plugin": f"{folder / 'telltale.py'}:Telltale", "rooms": 30}
    model, limits = served_by(server, max_tokens=50), {"concurrency": 8, **limits}
    return study(
        {"retry": {}, "reflexion": {}}, model=model, environment=environment, limits=limits
    )


def players(folder):
    return sorted(int(file.stem) for file in folder.glob("*.pid"))


@pytest.fixture
def two_nodes():
    with private_cluster_variables() as variables:
        variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        nodes = psutil.Popen([sys.executable, "-c", TWO_NODES], env=os.environ | variables, **pipes)
        try:
            yield next(line for line in nodes.stdout if line.startswith("127.")).strip(), variables
        finally:
            stop(nodes)


def stop(node):
    for process in (node, *node.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    node.communicate()


@pytest.mark.slow
def test_two_nodes_and_a_killed_worker_give_the_local_results_under_a_cap(tmp_path, two_nodes):
    address, variables = two_nodes
    raylets = set()

    def answer(request):
        if not raylets and server.count >= 20:
            workers = [psutil.Process(pid) for pid in players(tmp_path)]
            raylets.update(worker.ppid() for worker in workers)
            workers[0].kill()
        return guess(request)

    with Loopback(answer) as server:

        def on_ray(**limits):
            path = save(config(server, tmp_path, **limits), tmp_path)
            return vrl_process(
                "run", path, "--out", tmp_path / "ray", "--ray", address, env=variables
            )

        assert "limits.tokens" in on_ray(tokens=20_000).stderr
        assert 15_000 < sum(sum(each.answer.tokens(each)) for each in server.answered) <= 20_000
        assert on_ray().returncode == 0
        assert len(raylets) == 2
        assert server.count == len(calls(tmp_path / "ray"))
        run(config(server, tmp_path), tmp_path / "here")
    assert trials(tmp_path / "ray") == trials(tmp_path / "here")


@pytest.mark.slow
def test_ray_local_plays_on_this_machines_cores(tmp_path):
    with Loopback(guess) as server:
        result = vrl_process("run", save(config(server, tmp_path), tmp_path), "--ray", "local")
        assert result.returncode == 0, result.stderr
        workers = players(tmp_path)
        # Episodes start the same without Ray, hidden state included, so the run can go on here.
        assert run(config(server, tmp_path), tmp_path / "runs/study", redo="retry").complete
    assert len(workers) > 1 or os.cpu_count() == 1
    left = [psutil.Process(pid) for pid in workers if psutil.pid_exists(pid)]
    assert not psutil.wait_procs(left, 30)[1]


def test_a_wrong_address_is_refused_at_once(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        result = vrl("run", save(study(), tmp_path), "--ray", address)
    assert result.exit_code == 2
    assert "cannot reach" in result.stderr
