"""The CPU time that `trial.endpoint` adds to a model call, against what LiteLLM's proxy adds.

A client in a process of its own holds 64 conversations at once with a loopback server that takes
50 ms to answer. It goes through vrl's endpoint, and then through the proxy, which has no database
and no logging. What the endpoint adds is the CPU time of a study whose calls come through it, less
that of a study which makes the same calls by `trial.model`. What the proxy adds is the CPU time of
its processes. A round before each pays for imports, and the best of the rounds counts.
"""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import vrl_core
from benchmarks.endpoint_client import CONVERSATIONS, TURNS, conversation
from benchmarks.figures import peer_python, show
from tests.loopback import Loopback
from vrl_core import Actor, Message

CALLS = CONVERSATIONS * TURNS
CLIENT = [sys.executable, str(Path(__file__).with_name("endpoint_client.py"))]
MODEL = "gpt-4.1-mini"
FETCHED = [
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
]
"""What LiteLLM would download at its start."""


class Direct(Actor):
    async def play(self, trial):
        async def ask(messages):
            prompt = [Message(each["role"], each["content"]) for each in messages]
            return (await trial.model.complete(prompt, role="agent")).text

        await asyncio.gather(*(conversation(ask, n) for n in range(CONVERSATIONS)))


class ThroughEndpoint(Actor):
    def play(self, trial):
        endpoint = trial.endpoint
        subprocess.run([*CLIENT, endpoint.base_url, endpoint.api_key, endpoint.model], check=True)


def study_ms(actor, url):
    """Return the CPU time per call of a study, which runs in a process apart from the server's."""
    command = [sys.executable, "-m", "benchmarks.endpoint", "--study", actor.__name__, url]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def play_study(actor, url):
    study = {
        "trials": 1,
        "environments": {"doors": {"rooms": 1}},
        "models": {"openai": {"model": MODEL, "base_url": url}},
        "conditions": {"retry": {"actor": actor}},
        "limits": {"concurrency": CONVERSATIONS},
    }
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            before = time.process_time()
            assert not vrl_core.run(study, out=folder, progress=False).errors
    print(1000 * (time.process_time() - before) / CALLS)


@contextlib.contextmanager
def litellm_proxy(url):
    program = peer_python("litellm", "litellm[proxy]").with_name("litellm")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    model = {"model": f"openai/{MODEL}", "api_base": url, "api_key": "none"}
    config = {
        "model_list": [{"model_name": MODEL, "litellm_params": model}],
        "general_settings": {"master_key": "sk-benchmark-only"},
        "litellm_settings": {"telemetry": False},
    }
    quiet = {f"LITELLM_LOCAL_{name}": "True" for name in FETCHED} | {"LITELLM_LOG": "ERROR"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(json.dumps(config))
        command = [program, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        proxy = psutil.Popen(command, cwd=folder, env=os.environ | quiet, stdout=subprocess.DEVNULL)
        try:
            while not is_listening(port):
                assert proxy.poll() is None, "LiteLLM's proxy did not start"
                time.sleep(0.2)
            yield proxy, f"http://127.0.0.1:{port}/v1"
        finally:
            proxy.terminate()
            proxy.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def proxy_ms(proxy, url):
    def seconds():
        return sum(sum(each.cpu_times()[:2]) for each in [proxy, *proxy.children(recursive=True)])

    before = seconds()
    subprocess.run([*CLIENT, url, "sk-benchmark-only", MODEL], check=True)
    return 1000 * (seconds() - before) / CALLS


def main(full):
    rounds = 5 if full else 2
    direct, through, theirs = [], [], []
    with (
        Loopback("Action: go forward", latency=0.05, record=False) as server,
        litellm_proxy(server.url) as (proxy, proxy_url),
    ):
        proxy_ms(proxy, proxy_url)
        for _ in range(rounds):
            direct.append(study_ms(Direct, server.url))
            through.append(study_ms(ThroughEndpoint, server.url))
            theirs.append(proxy_ms(proxy, proxy_url))
    assert server.count == CALLS * (1 + 5 * rounds)
    added = min(through) - min(direct)
    show("vrl: CPU per call by trial.model", min(direct), "ms")
    show("vrl: CPU per call by trial.endpoint", min(through), "ms")
    show("CPU that the endpoint adds to a call", added, "ms", at_most=2)
    show("CPU that LiteLLM's proxy adds to a call", min(theirs), "ms")
    show("added CPU, endpoint / LiteLLM's proxy", added / min(theirs), "x", at_most=0.5)


if __name__ == "__main__":
    if "--study" in sys.argv:
        play_study(globals()[sys.argv[2]], sys.argv[3])
    else:
        main("--full" in sys.argv)
