import traceback

import pytest

from tests.loopback import Error, Loopback, Raw
from tests.models.hosted import KEY, both, exchange
from vrl_core import ConfigError, Halt, Outage
from vrl_plugins_models.anthropic import Anthropic
from vrl_plugins_models.openai import OpenAI


@pytest.mark.parametrize(
    ("backend", "options", "variable"),
    [
        (OpenAI, {}, "OPENAI_API_KEY"),
        (Anthropic, {}, "ANTHROPIC_API_KEY"),
        (OpenAI, {"base_url": "https://eu.api.openai.com/v1"}, "OPENAI_API_KEY"),
        (OpenAI, {"base_url": "https://api.deepseek.com"}, "DEEPSEEK_API_KEY"),
        (Anthropic, {"base_url": "https://api.z.ai/api/anthropic"}, "ZAI_API_KEY"),
        (OpenAI, {"base_url": "http://localhost:1/v1", "api_key_env": "MINE"}, "MINE"),
    ],
)
def test_a_missing_key_is_named(backend, options, variable):
    with pytest.raises(ConfigError, match=f"variable {variable} is not set"):
        backend(model="m", **options).check()


@pytest.mark.parametrize(
    "url",
    ["https://api.openai.com.example/v1", "https://notapi.openai.com", "http://api.openai.com/v1"],
)
def test_a_lookalike_address_gets_no_key(monkeypatch, url):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert OpenAI(model="m", base_url=url).address.key == ""


@both
@pytest.mark.parametrize("named", [None, "TEST_KEY"])
async def test_another_server_gets_only_the_key_that_the_config_names(monkeypatch, backend, named):
    for provider in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{provider}_{name}", "private")
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "authorization: private\nX-Team: private")
    _, sent = await exchange(backend, api_key_env=named)
    assert "private" not in str(sent.headers)
    assert sent.headers.getall("authorization", []) == ([f"Bearer {KEY}"] if named else [])


@both
def test_an_address_in_the_environment_has_to_be_confirmed(monkeypatch, backend):
    monkeypatch.setenv(backend.sdk.url_variable, "http://localhost:1/v1")
    with pytest.raises(ConfigError, match=f"{backend.sdk.url_variable} names another server"):
        backend(model="m", api_key_env="TEST_KEY").check()
    backend(model="m", api_key_env="TEST_KEY", base_url=backend.sdk.url).check()
    monkeypatch.setenv(backend.sdk.url_variable, backend.sdk.url.removesuffix("v1"))
    backend(model="m", api_key_env="TEST_KEY").check()


@both
async def test_a_redirect_is_not_followed(backend):
    with Loopback() as other:
        moved = Raw("", 307, headers={"location": f"{other.url}/messages"})
        with pytest.raises(Halt, match="Redirects are not followed"):
            await exchange(backend, moved, api_key_env="TEST_KEY")
    assert other.count == 0


@both
async def test_a_local_server_is_reached_without_the_proxy(monkeypatch, backend):
    with Loopback("proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "example.org")
        reply, _ = await exchange(backend, "direct")
    assert reply.text == "direct"


@both
@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize("padding", [0, 580])
async def test_no_part_of_an_echoed_key_is_in_an_error(backend, status, padding):
    with pytest.raises((Halt, Outage)) as caught:
        await exchange(backend, Error(status, "x" * padding + KEY), api_key_env="TEST_KEY")
    assert KEY[:10] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "options",
    [
        {"api_key_env": KEY},
        {"api_key_env": "gsk_0123456789abcdefghijklmnop"},
        {"base_url": f"https://me:{KEY}@example.org/v1"},
        {"base_url": f"https://example.org/v1?key={KEY}"},
        {"base_url": f"https://example.org/{KEY}/v1"},
        {"base_url": KEY},
        {"model": KEY},
        {"extra_body": {"api_key": "0123456789"}},
    ],
)
def test_a_key_pasted_into_the_config_is_refused_unseen(options):
    with pytest.raises(ConfigError, match=next(iter(options))) as caught:
        OpenAI(**{"model": "m", **options})
    assert "0123456789" not in str(caught.value)


async def test_a_key_saved_with_a_line_end_works(monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"{KEY}\r\n")
    _, sent = await exchange(OpenAI, api_key_env="TEST_KEY")
    assert sent.headers["authorization"] == f"Bearer {KEY}"
    assert OpenAI(model="m", api_key_env="TEST_KEY").secrets == [KEY]


@pytest.mark.parametrize("key", [f"“{KEY}”", f"{KEY}\nmore"])
def test_a_damaged_key_is_refused_unseen(monkeypatch, key):
    monkeypatch.setenv("TEST_KEY", key)
    with pytest.raises(ConfigError, match="Copy the key again") as caught:
        OpenAI(model="m", api_key_env="TEST_KEY").check()
    assert KEY not in str(caught.value)
