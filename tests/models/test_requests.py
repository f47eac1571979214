import asyncio
import datetime
import subprocess
import sys

import pytest

from tests.loopback import Loopback
from tests.models.hosted import QUESTION, both, exchange, prompt, started
from vrl_core import ConfigError, Message, Request
from vrl_plugins_models.anthropic import Anthropic
from vrl_plugins_models.openai import OpenAI


@both
async def test_nothing_but_the_prompt_and_a_limit_is_sent_by_default(backend):
    _, sent = await exchange(backend, request=prompt("Rules", "Task", "Act", "Seen", seed=7))
    assert sent.body.keys() - {"system"} == {"model", "messages", "max_tokens"}
    assert sent.messages == [
        ("system", "Rules"),
        ("user", "Task"),
        ("assistant", "Act"),
        ("user", "Seen"),
    ]


@both
async def test_settings_are_sent_when_asked_for(backend):
    _, sent = await exchange(backend, temperature=0, extra_body={"thinking": {"type": "disabled"}})
    assert sent.body["temperature"] == 0
    assert sent.body["thinking"] == {"type": "disabled"}


@both
@pytest.mark.parametrize(
    ("options", "limit"),
    [({}, 1024 + 8192), ({"thinking_tokens": 0}, 1024), ({"max_tokens": 50_000}, 50_000)],
)
async def test_the_limit_sent_is_the_limit_reserved(backend, options, limit):
    _, sent = await exchange(backend, **options)
    assert sent.limit == backend(model="m", **options).output_limit(QUESTION) == limit


def test_a_thinking_budget_gets_its_room():
    model = Anthropic(model="m", extra_body={"thinking": {"budget_tokens": 20_000}})
    assert model.output_limit(QUESTION) == 21_024


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"model": "gpt-5.4-nano"}, "max_completion_tokens"),
        ({"model": "gpt-5.4-nano", "base_url": "http://localhost:4000"}, "max_completion_tokens"),
        ({"model": "mine", "base_url": "https://x.openai.azure.com/v1"}, "max_completion_tokens"),
        ({"model": "deepseek-v4-flash", "base_url": "https://api.deepseek.com"}, "max_tokens"),
        ({"model": "openai/gpt-5.4", "base_url": "https://openrouter.ai/api/v1"}, "max_tokens"),
        ({"model": "gpt-oss:20b", "base_url": "http://localhost:11434/v1"}, "max_tokens"),
        ({"model": "gpt-4o", "limit_field": "max_tokens"}, "max_tokens"),
    ],
)
def test_each_endpoint_gets_the_limit_field_that_it_obeys(options, field):
    assert OpenAI(**options).write(QUESTION, 5).keys() == {"messages", field}


@both
@pytest.mark.parametrize(
    "field", ["max_tokens", "max_completion_tokens", "n_predict", "n", "models", "stream"]
)
def test_extra_body_cannot_get_round_a_cap(backend, field):
    with pytest.raises(ConfigError, match=f"extra_body: '{field}'"):
        backend(model="m", extra_body={field: 2})


def test_a_toml_date_in_extra_body_is_refused():
    with pytest.raises(ConfigError, match="no dates"):
        OpenAI(model="m", extra_body={"version": datetime.date(2027, 1, 1)})


@both
async def test_an_image_is_sent_with_its_text(backend):
    png = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    _, sent = await exchange(backend, request=Request((Message("user", "Look", png),)))
    assert (sent.messages, sent.images) == ([("user", "Look")], [png])


@both
async def test_a_lone_surrogate_does_not_stop_a_call(backend):
    _, sent = await exchange(backend, request=prompt("Rules", "é \ud83d 好"))
    assert sent.messages[1] == ("user", "é ? 好")


def marked(body):
    blocks = [*body.get("system", []), *(b for turn in body["messages"] for b in turn["content"])]
    return [block["text"] for block in blocks if "cache_control" in block]


async def test_claude_caches_the_system_prompt_and_the_end_of_the_history():
    _, sent = await exchange(Anthropic, request=prompt("Rules", "o0", "a1", "o1", "a2", "o2"))
    assert marked(sent.body) == ["Rules", "a2", "o2"]


async def test_claude_does_not_pay_to_cache_a_lone_message():
    _, sent = await exchange(Anthropic, request=Request((Message("user", "What went wrong?"),)))
    assert not marked(sent.body)


def test_claude_gets_at_most_four_breakpoints_and_none_if_caching_is_off():
    request = Request((*[Message("system", "s")] * 5, *prompt(*"abcdef").messages))
    assert len(marked(Anthropic(model="m").write(request, 5))) == 4
    assert not marked(Anthropic(model="m", prompt_caching=False).write(request, 5))


async def test_claude_is_never_sent_a_blank_block():
    _, sent = await exchange(Anthropic, request=prompt("Rules", "Task", "", " \n"))
    assert all(text.strip() for _, text in sent.messages)


@pytest.mark.parametrize(
    ("backend", "ending"),
    [
        (OpenAI, "/v1/"),
        (OpenAI, "/v1/chat/completions"),
        (Anthropic, ""),
        (Anthropic, "/v1/"),
        (Anthropic, "/v1/messages "),
    ],
)
async def test_an_address_works_as_providers_print_it(backend, ending):
    with Loopback() as server:
        async with started(backend, base_url=server.url.removesuffix("/v1") + ending) as model:
            await model.generate(QUESTION)
    assert server.requests[0].path in ("/v1/chat/completions", "/v1/messages")


@both
async def test_hundreds_of_calls_are_in_flight_at_once(backend):
    everyone = asyncio.Barrier(300)

    async def answer(_):
        await everyone.wait()
        return "OK"

    with Loopback(answer) as server:
        async with started(backend, base_url=server.url) as model, asyncio.timeout(60):
            await asyncio.gather(*(model.generate(QUESTION) for _ in range(300)))
    assert server.peak_in_flight == 300


@pytest.mark.parametrize(
    ("options", "priced_as"),
    [
        ({"model": "gpt-5.4-nano"}, ("openai", "gpt-5.4-nano")),
        ({"model": "glm-4.7", "base_url": "https://api.z.ai/api/paas/v4"}, ("zai", "glm-4.7")),
        ({"model": "openai/o3", "base_url": "http://localhost:4000"}, ("openai", "o3")),
        ({"model": "claude-x", "base_url": "http://localhost:4000"}, ("anthropic", "claude-x")),
        ({"model": "deepseek-v4-flash", "base_url": "http://gpu:8000/v1"}, None),
        ({"model": "openai/gpt-oss-20b", "base_url": "http://gpu:8000/v1"}, None),
        ({"model": "gpt-5.4-nano", "extra_body": {"service_tier": "priority"}}, None),
    ],
)
def test_a_price_is_claimed_only_where_it_applies(options, priced_as):
    assert OpenAI(**options).priced_as == priced_as


def test_settings_that_stop_a_retry_from_varying_are_known():
    assert OpenAI(model="m", temperature=0).greedy
    assert OpenAI(model="m", extra_body={"seed": 1}).greedy
    assert not OpenAI(model="m").greedy


def test_importing_the_backends_imports_no_sdk():
    code = (
        "import sys, vrl_plugins_models.openai, vrl_plugins_models.anthropic\n"
        "sys.exit(bool({'openai', 'anthropic', 'aiohttp', 'genai_prices'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
