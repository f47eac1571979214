"""What the real SDK sends to the endpoint reaches either backend, and its reply comes back."""

import asyncio
import base64
import os
import subprocess
import sys

import openai
import pydantic
import pytest

from tests.endpoint.agents import ask, client_of
from tests.loopback import Answer, Call, Loopback
from tests.models.hosted import started
from vrl_core import ConfigError, Embeddings, Endpoint, Reply, Usage
from vrl_core.contract.vectors import as_reply
from vrl_core.protocol.faults import PluginFault
from vrl_core.protocol.guard import Guard
from vrl_core.protocol.model import Channel, ModelHandle, for_plugins
from vrl_plugins_models.anthropic import Anthropic
from vrl_plugins_models.openai import OpenAI

HELLO = [{"role": "user", "content": "Hello"}]
OPEN = {"name": "open", "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}}}


class Door(pydantic.BaseModel):
    n: int


async def through(send, use):
    """Return what `use(client)` gives, as a plugin in a plain `def` would get it."""
    guard = Guard()
    model = ModelHandle(Channel(send, calls_tools=True), guard, "writer")

    def plugin():
        with client_of(model.endpoint) as client:
            return use(client)

    guarded = await guard.run(lambda: asyncio.to_thread(plugin))
    assert not guarded.error, guarded.error
    return guarded.value


async def scripted(use, reply=Reply("Hi. Observation: no", Usage(3, 2))):  # noqa: B008
    requests = []

    async def send(request, role):
        requests.append(request)
        return reply

    return await through(send, use), requests


@pytest.fixture(params=[OpenAI, Anthropic])
def hosted(request):
    async def hosted(answer, use):
        with Loopback(answer) as server:
            async with started(request.param, base_url=server.url) as model:

                async def send(asked, role):
                    return for_plugins(await model.generate(asked))

                return await through(send, use), server.answered

    return hosted


def opens_then_reports(request):
    if request.tool_results:
        return f"It held {request.tool_results[0]}."
    calls = [Call("open", {"n": 1}), Call("open", {"n": 2})]
    return Answer("Trying.", tool_calls=calls, reasoning="Hmm.", signature="SIGNED")


@pytest.mark.parametrize("stream", [False, True])
async def test_chat_carries_tool_calls_and_the_signed_thinking_behind_them(hosted, stream):
    def use(client):
        def turn(messages):
            options = {"model": "other", "tools": [{"type": "function", "function": OPEN}]}
            if not stream:
                return client.chat.completions.create(messages=messages, **options)
            usage = {"include_usage": True}
            with client.chat.completions.stream(
                messages=messages, stream_options=usage, **options
            ) as chunks:
                return chunks.get_final_completion()

        first = turn(HELLO)
        said = first.choices[0].message
        results = [
            {"role": "tool", "tool_call_id": c.id, "content": "gold"} for c in said.tool_calls
        ]
        return first, turn([*HELLO, said.model_dump(exclude_none=True), *results])

    (first, second), sent = await hosted(opens_then_reports, use)
    assert first.choices[0].finish_reason == "tool_calls"
    assert (first.usage.prompt_tokens, first.usage.completion_tokens) == sent[0].answer.tokens(
        sent[0]
    )
    assert second.choices[0].message.content == "It held gold."
    assert sent[1].tool_calls == [Call("open", {"n": 1}), Call("open", {"n": 2})]
    assert "SIGNED" in str(sent[1].body)
    assert "SIGNED" not in str(first) and "Hmm." not in str(first)


@pytest.mark.parametrize("stream", [False, True])
async def test_responses_carry_tool_calls_by_items_or_by_the_previous_id(hosted, stream):
    def use(client):
        def turn(**options):
            options |= {"model": "m", "instructions": "Be brief."}
            options["tools"] = [{"type": "function", "strict": False, **OPEN}]
            if not stream:
                return client.responses.create(**options)
            with client.responses.stream(**options) as events:
                return events.get_final_response()

        first = turn(input="Hello")
        results = [
            {"type": "function_call_output", "call_id": item.call_id, "output": "gold"}
            for item in first.output[1:]
        ]
        items = [item.model_dump(exclude_none=True) for item in first.output]
        by_items = turn(input=[*HELLO, *items, *results])
        return by_items.output_text, turn(input=results, previous_response_id=first.id).output_text

    texts, sent = await hosted(opens_then_reports, use)
    assert texts == ("It held gold.", "It held gold.")
    assert sent[1].body == sent[2].body


async def test_structured_output_is_parsed_on_both_apis(hosted):
    def use(client):
        chat = client.chat.completions.parse(model="m", messages=HELLO, response_format=Door)
        response = client.responses.parse(model="m", input="Hello", text_format=Door)
        return chat.choices[0].message.parsed, response.output_parsed

    doors, sent = await hosted('{"n": 3}', use)
    assert doors == (Door(n=3), Door(n=3))
    assert all("integer" in str(request.body) for request in sent)


async def test_a_client_cannot_change_the_model_under_test(hosted):
    def use(client):
        client.chat.completions.create(model="gpt-9", messages=HELLO, temperature=1.75, seed=4242)
        return client.api_key, [model.id for model in client.models.list()]

    (key, models), (sent,) = await hosted("OK", use)
    assert not [each for each in ("gpt-9", "1.75", "4242") if each in str(sent.body)]
    assert key not in str(sent.headers)
    assert models == ["vrl"]


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
async def test_embeddings_come_in_order_in_either_encoding(options):
    async def send(request, role):
        vectors = tuple((float(each.content), 0.5) for each in request.messages)
        return as_reply(Embeddings(vectors, Usage(len(vectors), 0)), len(vectors))

    texts = list(map(str, range(100)))
    made = await through(send, lambda c: c.embeddings.create(model="m", input=texts, **options))
    assert [each.embedding for each in made.data] == [[n, 0.5] for n in range(100)]
    assert made.usage.total_tokens == 100


async def test_stop_strings_limits_and_pictures_are_kept():
    url = f"data:image/png;base64,{base64.b64encode(b'PNG').decode()}"
    content = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": url}}]
    messages = [{"role": "developer", "content": "Rules"}, {"role": "user", "content": content}]
    options = {"model": "m", "messages": messages, "stop": " Observation", "max_tokens": 7}
    completion, (request,) = await scripted(
        lambda client: client.chat.completions.create(**options)
    )
    assert completion.choices[0].message.content == "Hi."
    assert request.max_tokens == 7
    assert [(m.role, m.image) for m in request.messages] == [("system", None), ("user", b"PNG")]


@pytest.mark.parametrize(
    "body",
    [
        [],
        {},
        {"messages": []},
        {"messages": [{"role": "wizard", "content": "x"}]},
        {"messages": [{"role": "user", "content": 5}]},
        {"messages": [{"role": "tool", "tool_call_id": "none", "content": "x"}]},
        {"messages": HELLO, "max_tokens": -1},
        {"messages": HELLO, "tool_choice": "missing"},
    ],
)
async def test_a_malformed_request_is_the_agents_own_error_and_costs_nothing(body):
    def use(client):
        with pytest.raises(openai.BadRequestError, match="vrl's endpoint"):
            client.post("/chat/completions", body=body, cast_to=object)

    assert await scripted(use) == (None, [])


@pytest.mark.parametrize(
    ("path", "option"),
    [
        ("/chat/completions", {"n": 2}),
        ("/chat/completions", {"logprobs": True}),
        ("/chat/completions", {"tools": [{"type": "custom"}]}),
        ("/chat/completions", {"max_tokens": 10**30}),
        ("/completions", {}),
    ],
)
async def test_what_cannot_be_served_stops_the_study_even_if_the_error_is_swallowed(path, option):
    def use(client):
        with pytest.raises(openai.BadRequestError):
            client.post(path, body={"messages": HELLO, **option}, cast_to=object)

    with pytest.raises(PluginFault, match="not supported") as fault:
        await scripted(use)
    assert isinstance(fault.value.cause, ConfigError)


async def test_no_two_keys_give_out_the_same_reply_id():
    def use(client):
        chat = client.chat.completions.create(model="m", messages=HELLO)
        return {chat.id, client.responses.create(model="m", input="Hello").id}

    (first, _), (second, _) = await scripted(use), await scripted(use)
    assert not first & second


async def test_a_key_dies_with_its_turn_and_the_address_is_loopback():
    (url, key), _ = await scripted(lambda client: (client.base_url, client.api_key))
    assert url.host == "127.0.0.1"
    for refused in (key, "made-up"):
        with pytest.raises(openai.AuthenticationError):
            ask(Endpoint(str(url), refused, "vrl"), "Hello")


def test_the_server_is_imported_on_first_use_and_bypasses_a_proxy():
    script = """if True:
        import sys, urllib.request, vrl_core
        vrl_core.run, vrl_core.Memory
        assert "aiohttp" not in sys.modules
        from vrl_core.endpoint.server import running_server
        running_server()
        assert urllib.request.proxy_bypass("127.0.0.1") and urllib.request.proxy_bypass("inside")
    """
    env = {**os.environ, "http_proxy": "http://127.0.0.1:9", "no_proxy": "inside"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
