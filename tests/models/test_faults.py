import asyncio
import email.utils
import socket
import time

import pytest

from tests.loopback import FAULTS, Error, Faults, Loopback, Raw
from tests.models.hosted import QUESTION, every_api, exchange, started
from vrl_core import Halt, Outage, Usage
from vrl_plugins_models.openai import OpenAI

ENDLESS = ("stall", "drip")


@every_api
async def test_every_passing_fault_is_an_outage_after_one_request(backend):
    kinds = [kind for kind in FAULTS if kind not in ENDLESS]
    with Loopback(faults=Faults(1, kinds=kinds)) as server:
        async with started(backend, base_url=server.url) as model:
            outages = {}
            for kind in kinds:
                with pytest.raises(Outage) as caught:
                    await model.generate(QUESTION)
                outages[kind] = caught.value
    assert server.count == len(kinds)
    assert [kind for kind in kinds if outages[kind].rate_limited] == ["429"]
    assert [kind for kind in kinds if outages[kind].unpaid] == ["429", "409", "503", "529"]


@every_api
@pytest.mark.parametrize("kind", ENDLESS)
async def test_a_cancelled_call_hangs_up(backend, kind):
    with Loopback(faults=Faults(1, kinds=[kind])) as server:
        async with started(backend, base_url=server.url) as model, asyncio.timeout(30):
            call = asyncio.ensure_future(model.generate(QUESTION))
            while not server.in_flight:
                await asyncio.sleep(0.01)
            call.cancel()
            while server.in_flight:
                await asyncio.sleep(0.01)
    assert call.cancelled()


@every_api
async def test_a_server_that_is_down_costs_nothing(backend):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        async with started(backend, base_url=url) as model:
            with pytest.raises(Outage, match=r"cannot connect to 127\.0\.0\.1") as caught:
                await model.generate(QUESTION)
    assert caught.value.unpaid


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "300"}, 300),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
    ],
)
async def test_retry_after_is_passed_on(headers, seconds):
    with pytest.raises(Outage) as caught:
        await exchange(OpenAI, Error(429, headers=headers))
    assert caught.value.retry_after == seconds


async def test_retry_after_may_be_a_date():
    headers = {"retry-after": email.utils.formatdate(time.time() + 3600, usegmt=True)}
    with pytest.raises(Outage) as caught:
        await exchange(OpenAI, Error(503, headers=headers))
    assert 3400 < caught.value.retry_after <= 3600


@every_api
@pytest.mark.parametrize(
    ("error", "cure"),
    [
        (Error(401, "Incorrect API key."), "No key was sent. Set api_key_env"),
        (Error(200, "Incorrect API key.", "invalid_api_key"), "No key was sent"),
        (Error(404, "The model does not exist."), "model's name, and base_url"),
        (Raw("<h1>Not found</h1>", 404, "text/html"), "ends in /v1"),
        (Error(400, "Unsupported value: 'temperature'."), "such as temperature"),
        (Error(400, "Use 'max_completion_tokens' instead."), "limit_field"),
        (Raw({"detail": [{"msg": "field required"}]}, 422), "field required"),
        (Error(429, "You exceeded your current quota.", "insufficient_quota"), "out of credit"),
        (Error(429, "余额不足", "1113"), "out of credit"),
        (Error(402, "Insufficient Balance"), "out of credit"),
        (Error(200, "Payment is needed.", 402), "out of credit"),
        (Error(400, "Your credit balance is too low."), "out of credit"),
        (Error(429, "Request too large for m on tokens per min."), "Waiting cannot cure"),
    ],
)
async def test_a_lasting_fault_halts_with_its_cure(backend, error, cure):
    with pytest.raises(Halt, match=cure):
        await exchange(backend, error)


@pytest.mark.parametrize(
    "error",
    [
        Error(429, "You exceeded your current quota. Please retry in 20s."),
        Error(429, "Too many tokens per minute: the input is too long for now."),
        Error(200, "Rate limited upstream.", 429),
        Raw({"choices": [{"error": {"code": 429, "message": "Slow down."}}]}),
    ],
)
async def test_a_rate_limit_is_known_however_it_is_worded(error):
    with pytest.raises(Outage) as caught:
        await exchange(OpenAI, error)
    assert caught.value.rate_limited


@every_api
@pytest.mark.parametrize(
    "body", [{}, [], "null", {"choices": []}, {"choices": [{}]}, "[" * 10**5], ids=range(6)
)
async def test_json_without_a_reply_is_an_outage(backend, body):
    with pytest.raises(Outage):
        await exchange(backend, Raw(body))


@every_api
@pytest.mark.parametrize(
    ("error", "stop_reason"),
    [
        (Error(400, "Too much.", "context_length_exceeded"), "overflow"),
        (Error(400, "prompt is too long: 201000 tokens > 200000 maximum"), "overflow"),
        (Error(400, "input length and `max_tokens` exceed context limit"), "overflow"),
        (Raw({"message": "This model's maximum context length is 4096 tokens."}, 400), "overflow"),
        (Raw({"error": {"message": "x", "type": "exceed_context_size_error"}}, 400), "overflow"),
        (Error(400, "No.", "invalid_prompt"), "refusal"),
        (Error(400, "No.", "content_filter"), "refusal"),
        (Error(400, "No.", "cyber_policy"), "refusal"),
        (Error(400, "Content Exists Risk"), "refusal"),
        (Error(403, "m requires moderation. Your input was flagged.", 403), "refusal"),
    ],
)
async def test_what_the_prompt_caused_is_an_outcome_that_cost_nothing(backend, error, stop_reason):
    reply, _ = await exchange(backend, error)
    assert (reply.text, reply.stop_reason, reply.usage) == ("", stop_reason, Usage(0, 0))
