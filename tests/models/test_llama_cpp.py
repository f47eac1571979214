"""A study against a real llama.cpp server with a context of 1,024 tokens."""

import contextlib
import http.client
import os
import socket
import subprocess
import time

import pytest

import vrl_core
from tests.models.hosted import both, prompt, started
from tests.models.vault import exported, write_study

SERVER, WEIGHTS = os.environ.get("VRL_LLAMA_SERVER"), os.environ.get("VRL_LLAMA_MODEL")
pytestmark = pytest.mark.skipif(
    not (SERVER and WEIGHTS),
    reason="VRL_LLAMA_SERVER and VRL_LLAMA_MODEL do not name llama-server and a GGUF file",
)


def is_ready(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as health:
        try:
            health.request("GET", "/health")
            return health.getresponse().status == 200
        except OSError:
            return False


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 1024 --parallel 1 --threads 1 --offline"
    with subprocess.Popen([SERVER, "--model", WEIGHTS, *options.split()]) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@both
async def test_the_limit_is_obeyed_and_usage_and_cache_hits_are_read(url, backend):
    request = prompt("You tell long stories. " * 20, "Tell me about a lighthouse.")
    async with started(backend, base_url=url, max_tokens=4, temperature=0) as model:
        first, second = [await model.generate(request) for _ in range(2)]
    assert first.text
    assert (first.stop_reason, first.usage.output_tokens) == ("length", 4)
    assert 100 < second.usage.cached_tokens <= second.usage.input_tokens == first.usage.input_tokens


@both
async def test_the_default_limit_works_although_it_passes_the_context(url, backend):
    async with started(backend, base_url=url, temperature=0) as model:
        reply = await model.generate(prompt("Be brief.", "What is the capital of France?"))
        too_long = await model.generate(prompt("Be brief.", "The hall is long. " * 400))
    assert (reply.stop_reason, too_long.stop_reason) == ("end", "overflow")
    assert "Paris" in reply.text


def test_a_study_finishes_and_an_overflow_stays_in_it(url, tmp_path):
    study = write_study(
        tmp_path,
        f"plugin = 'openai'\nmodel = 'small'\nbase_url = '{url}'\nmax_tokens = 24",
        environment="count = 3\nscenery = 300",
        conditions=("retry", "reflexion"),
        limits="concurrency = 2",
    )
    run = vrl_core.run(study, progress=False)
    assert run.complete
    calls = exported(run.path, "--calls")
    assert {call["case"] for call in calls if call["stop_reason"] == "overflow"} == {"2"}
    assert {call["case"] for call in calls if call["stop_reason"] in ("end", "length")} == {
        "0",
        "1",
    }
    assert {trial["case"] for trial in exported(run.path)} == {"0", "1", "2"}
