"""A study against a real llama.cpp server with a context of 1,024 tokens."""

import contextlib
import http.client
import os
import socket
import subprocess
import time

import aiohttp
import pytest

import vrl_core
from tests.loopback import Loopback, Raw
from tests.models.hosted import both, prompt, started
from tests.models.vault import exported, write_study
from tests.studies import calls, run, study, trials, vrl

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
    with serving() as address:
        yield address


@contextlib.contextmanager
def serving(*more):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 1024 --parallel 1 --threads 1 --offline"
    with subprocess.Popen([SERVER, "--model", WEIGHTS, *options.split(), *more]) as server:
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
    config = write_study(
        tmp_path,
        f"plugin = 'openai'\nmodel = 'small'\nbase_url = '{url}'\nmax_tokens = 24",
        environment="count = 3\nscenery = 300",
        conditions=("retry", "reflexion"),
        limits="concurrency = 2",
    )
    result = vrl_core.run(config, progress=False)
    assert result.complete
    made = [call for call in exported(result.path, "--calls") if not call["void"]]
    assert {call["case"] for call in made if call["stop_reason"] == "overflow"} == {"2"}
    assert {call["case"] for call in made if call["stop_reason"] in ("end", "length")} == {
        "0",
        "1",
    }
    assert {trial["case"] for trial in exported(result.path)} == {"0", "1", "2"}


TOOLS_TEMPLATE = """\
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% if tools and message.role == "system" %}{% for _ in range(2) %}<|im_start|>user
Task: Find the prize.<|im_end|>
<|im_start|>assistant
<tool_call>
{"name": "act", "arguments": {"thought": "I will look first.", "action": "look"}}
</tool_call><|im_end|>
{% endfor %}{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
"""A small model has not been trained to call tools, so this chat template shows it two calls."""


def test_the_actor_tools_plays(tmp_path):
    (tmp_path / "chat.jinja").write_text(TOOLS_TEMPLATE)
    options = ["--jinja", "--chat-template-file", tmp_path / "chat.jinja", "--ctx-size", "4096"]
    with serving(*options) as url:
        model = {"plugin": "openai", "model": "small", "base_url": url, "max_tokens": 60}
        config = study(
            {"tools": {"actor": {"plugin": "tools", "tool_choice": "required"}}},
            model=model | {"temperature": 0},
            environment={"rooms": 2, "steps": 2},
            limits={"concurrency": 1},
            trials=1,
        )
        result = run(config, tmp_path / "run")
    assert result.complete and not result.errors
    assert any(step["sent"] for trial in trials(result.path) for step in trial["steps"])
    assert any(call["messages"][-1]["role"] == "tool" for call in calls(result.path))


def small(url, max_tokens=8):
    return f"plugin = 'openai'\nmodel = 'small'\nbase_url = '{url}'\nmax_tokens = {max_tokens}\n"


def test_doctor_finds_the_model_and_the_small_context(url, tmp_path):
    said = vrl("doctor", write_study(tmp_path, small(url, 200))).output
    assert "it is served as model" in said
    assert "it refuses a prompt of 60,000 characters" in said
    said = vrl("doctor", write_study(tmp_path, small(url, 200) + "history_chars = 1500")).output
    assert "it reads the whole of a prompt of 1,500 characters" in said


def test_a_template_with_no_system_role_is_adapted_to(tmp_path):
    template = (
        "{% for m in messages %}{% if 'Open the vault' in m.content and m.role == 'system' %}"
        "{{ raise_exception('Not this role') }}{% endif %}"
        "<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
    )
    with serving("--jinja", "--chat-template", template) as url:
        config = write_study(tmp_path, small(url), environment="count = 1")
        result = vrl_core.run(config, progress=False)
    assert result.complete, result.stopped
    assert "no system role" in " ".join(vrl_core.report(result.path).render().split())


@pytest.mark.parametrize("most_messages", [100, 6])
def test_a_real_tokenizer_and_cache_tell_a_cut_from_a_low_count(url, tmp_path, most_messages):
    async def like_ollama(request):
        system, *turns = request.body["messages"]
        body = request.body | {"messages": [system, *turns[-most_messages:]]}
        async with aiohttp.request("POST", f"{url}/chat/completions", json=body) as response:
            answer = await response.json()
        if usage := answer.get("usage"):
            usage["prompt_tokens"] -= usage.pop("prompt_tokens_details")["cached_tokens"]
            del usage["total_tokens"]
        return Raw(answer, response.status)

    with Loopback(like_ollama) as proxy:
        config = write_study(tmp_path, small(proxy.url), environment="count = 1\nsteps = 6")
        result = vrl_core.run(config, progress=False)
    assert result.complete if most_messages == 100 else "drops part of a prompt" in result.stopped
