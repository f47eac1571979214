"""Which API and address a model gets, its embeddings, and the flex tier."""

import time
from typing import get_args

import pytest
from openai.types.shared import ResponsesModel

from tests.loopback import Answer, Error, Loopback, Raw, embedding_of
from tests.models.hosted import QUESTION, Responses, every_api, exchange, started
from tests.models.servers import answered, play
from vrl_core import ConfigError, Halt, Outage, Served, Usage
from vrl_core.runtime.calls.prices import tariff_of
from vrl_core.runtime.calls.reservations import Reservations
from vrl_plugins_models.openai import OpenAI

NAMED_BY_THE_SDK = [name for name in get_args(get_args(ResponsesModel)[-1]) if "gpt-" in name][-1]


@pytest.mark.parametrize("model", ["gpt-5-pro", "o3-pro", "gpt-5-codex", NAMED_BY_THE_SDK])
async def test_a_model_that_needs_the_responses_api_gets_it(model):
    reply, sent = await exchange(OpenAI, model=model, extra_body={"reasoning_effort": "high"})
    assert (reply.text, sent.api, sent.limit) == ("OK", "responses", 1024 + 8192)
    assert sent.body["reasoning"] == {"effort": "high"}
    assert "reasoning_effort" not in sent.body


@pytest.mark.parametrize("model", ["gpt-5.4-nano", "deepseek-v4-pro", "gemini-3.1-pro"])
async def test_other_models_get_chat_completions(model):
    assert (await exchange(OpenAI, model=model))[1].api == "openai"


async def test_commentary_is_no_part_of_a_final_answer():
    output = [
        {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}
        for phase, text in (("commentary", "Action: guess"), ("final_answer", "Action: look"))
    ]
    reply, _ = await exchange(Responses, Raw({"status": "completed", "output": output}))
    assert reply.text == "Action: look"


@pytest.mark.parametrize("path", ["", "/", "/openai", "/openai/v1/", "/openai/v1/responses"])
def test_azures_address_works_as_its_portal_prints_it(path):
    model = OpenAI(model="mine", base_url=f"https://x.openai.azure.com{path}")
    assert model.address.url == "https://x.openai.azure.com/openai/v1"


def test_azures_dated_address_is_refused_with_the_new_one():
    url = "https://x.openai.azure.com/openai/deployments/d/chat/completions?api-version=2024-10-21"
    with pytest.raises(ConfigError, match="/openai/v1"):
        OpenAI(model="d", base_url=url)


@every_api
async def test_a_reply_says_who_served_it(backend):
    fields = {"model": "m-0910", "system_fingerprint": "fp_1", "provider": "Acme"}
    reply, _ = await exchange(backend, Answer("OK", fields=fields))
    assert reply.served == Served("m-0910", "fp_1", "Acme")


@pytest.mark.parametrize(("served", "usd"), [("flex", 0.0725), (None, 0.0725), ("default", None)])
async def test_a_flex_call_costs_half_unless_it_was_served_in_another_tier(served, usd):
    counts = {"input_tokens": 10**5, "output_tokens": 10**5}
    answer = Answer("OK", **counts, fields={"service_tier": served})
    options = {"model": "gpt-5.4-nano", "extra_body": {"service_tier": "flex"}}
    reply, _ = await exchange(OpenAI, answer, **options)
    assert reply.usage.cost_usd == usd


async def embed(texts, answer="OK", **options):
    with Loopback(answer) as server:
        async with started(OpenAI, base_url=server.url, **options) as model:
            return await model.embed(texts)


async def test_each_text_gets_its_vector():
    result = await embed(["a red door", "", "a key"], extra_body={"dimensions": 8})
    assert result.vectors == tuple(tuple(embedding_of(t, 8)) for t in ("a red door", "", "a key"))
    assert (result.usage, result.served) == (Usage(5, 0), Served("m"))


async def test_vectors_are_put_in_the_order_of_their_texts():
    rows = [{"index": 1, "embedding": [2]}, {"embedding": [1]}]
    assert (await embed(["a", "b"], Raw({"data": rows}))).vectors == ((1.0,), (2.0,))


@pytest.mark.parametrize("second", [None, [], [1, 2], ["x"], [float("nan")]])
async def test_vectors_that_are_missing_or_damaged_are_an_outage(second):
    rows = [{"embedding": vector} for vector in ([1], second) if vector is not None]
    with pytest.raises(Outage):
        await embed(["a", "b"], Raw({"data": rows}))


async def test_faults_of_embeddings_are_those_of_any_call():
    with pytest.raises(Outage):
        await embed(["a"], Error(429))
    with pytest.raises(Halt, match="No key"):
        await embed(["a"], Error(401))


def test_a_flex_call_may_take_longer():
    flex = OpenAI(model="m", extra_body={"service_tier": "flex"})
    assert (OpenAI(model="m").default_call_seconds, flex.default_call_seconds) == (600, 1800)


def test_openrouter_is_sent_a_price_at_which_calls_are_reserved():
    routing = {"provider": {"order": ["acme"]}}
    url = "https://openrouter.ai/api/v1"
    model = OpenAI(model="deepseek/deepseek-v4.1-flash-1214", base_url=url, extra_body=routing)
    reservations = Reservations(model, tariff_of(model, None))
    assert model.settings == routing
    reservations.bound_price()
    most = {"prompt": 0.3, "completion": 1.2}
    assert model.settings == {"provider": {"order": ["acme"], "max_price": most}}
    bound = reservations.bound(QUESTION, time.time())
    assert bound.cost_usd >= (bound.input_tokens * 0.3 + bound.output_tokens * 1.2) / 1e6


def test_a_cap_holds_at_a_router_that_charges_all_that_it_may(tmp_path):
    def charge(request):
        return request.limit * request.body["provider"]["max_price"]["completion"] / 1e6

    def answer(request):
        usage = {"prompt_tokens": 9, "completion_tokens": request.limit, "cost": charge(request)}
        return answered(request, usage=False, fields={"usage": usage})

    with Loopback(answer) as server:
        model = {"model": "gpt-5.4-nano", "max_price": {"input": 1.2, "output": 7.5}}
        limits = {"cost_usd": 0.1}
        assert "cost_usd" in play(server, tmp_path, model=model, limits=limits).stopped
    assert 0.05 < sum(map(charge, server.requests)) <= 0.1
