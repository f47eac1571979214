import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.loopback import Answer, Raw
from tests.models.hosted import QUESTION, every_api, exchange
from vrl_core import Outage, Usage
from vrl_plugins_models.anthropic import Anthropic
from vrl_plugins_models.hosted.faults import Rejection
from vrl_plugins_models.openai import OpenAI


def completion(message=None, finish="stop", **fields):
    choice = {"message": message or {"content": "OK"}, "finish_reason": finish}
    return Raw({"choices": [choice], **fields})


@every_api
async def test_the_text_arrives_byte_for_byte(backend):
    text = '\n  ```json\r\n{"a": "é好😀\\n"}\n``` \x00 Use a <think> tag.\t\n'
    reply, _ = await exchange(backend, text)
    assert (reply.text, reply.stop_reason) == (text, "end")


@every_api
async def test_usage_counts_cached_and_thinking_tokens_within_the_totals(backend):
    counts = {"cached_tokens": 60, "cache_write_tokens": 30, "reasoning_tokens": 15}
    reply, _ = await exchange(backend, Answer("OK", input_tokens=100, output_tokens=20, **counts))
    assert reply.usage == Usage(100, 20, **counts)


@every_api
@pytest.mark.parametrize(
    "answer", [Answer("OK", usage=False), Answer("OK", input_tokens=0, output_tokens=0)]
)
async def test_missing_usage_is_unknown_and_not_zero(backend, answer):
    reply, _ = await exchange(backend, answer)
    assert (reply.text, reply.usage) == ("OK", None)


@pytest.mark.parametrize(
    ("extra", "usage"),
    [
        ({"prompt_tokens_details": None, "completion_tokens_details": None}, Usage(10, 5)),
        ({"prompt_cache_hit_tokens": 8}, Usage(10, 5, cached_tokens=8)),
        ({"prompt_tokens_details": {"cached_tokens": 90}}, Usage(100, 5, cached_tokens=90)),
        ({"total_tokens": 45}, Usage(10, 35)),
        ({"cost": 0.25}, Usage(10, 5, cost_usd=0.25)),
        ({"cost": 0.01, "is_byok": True}, Usage(10, 5)),
        ({"completion_tokens": None}, None),
    ],
)
async def test_usage_is_read_as_compatible_servers_report_it(extra, usage):
    answer = completion(usage={"prompt_tokens": 10, "completion_tokens": 5, **extra})
    reply, _ = await exchange(OpenAI, answer)
    assert reply.usage == usage


@every_api
@pytest.mark.parametrize(
    "answer",
    [Answer("Act", reasoning="Hmm"), "<think>Hmm</think>\n\nAct", "Hmm\n</think>\nAct"],
)
async def test_thinking_is_kept_out_of_the_text(backend, answer):
    reply, _ = await exchange(backend, answer)
    assert (reply.text, reply.reasoning) == ("Act", "Hmm")


async def test_thinking_is_read_from_the_newer_field():
    reply, _ = await exchange(OpenAI, completion({"content": "Act", "reasoning": "Hmm"}))
    assert (reply.text, reply.reasoning) == ("Act", "Hmm")


@every_api
@pytest.mark.parametrize("text", [None, "<think>Perhaps Action: buy"])
async def test_thinking_that_used_the_whole_limit_is_a_paid_cut_off_reply(backend, text):
    reply, _ = await exchange(backend, Answer(text, stop="length", output_tokens=9216))
    assert (reply.text, reply.stop_reason, reply.usage.output_tokens) == ("", "length", 9216)


@pytest.mark.parametrize(
    ("backend", "word", "stop_reason"),
    [
        (OpenAI, "content_filter", "refusal"),
        (OpenAI, "sensitive", "refusal"),
        (OpenAI, "model_context_window_exceeded", "overflow"),
        (OpenAI, "eos", "end"),
        (Anthropic, "refusal", "refusal"),
        (Anthropic, "model_context_window_exceeded", "overflow"),
        (Anthropic, "stop_sequence", "end"),
    ],
)
async def test_stop_reasons_get_one_set_of_names(backend, word, stop_reason):
    reply, _ = await exchange(backend, Answer("", stop=word))
    assert reply.stop_reason == stop_reason


async def test_a_refusal_is_not_passed_on_as_text():
    reply, _ = await exchange(OpenAI, completion({"content": None, "refusal": "I can't."}))
    assert (reply.text, reply.stop_reason) == ("", "refusal")


@pytest.mark.parametrize("word", ["error", "abort", "aborted", "network_error"])
async def test_a_reply_that_the_provider_broke_off_is_an_outage(word):
    with pytest.raises(Outage, match=word):
        await exchange(OpenAI, Answer("Action: cli", stop=word))


@every_api
async def test_a_reply_can_always_be_stored(backend):
    reply, _ = await exchange(backend, "half \ud83d")
    assert reply.text == "half ?"


FIELDS = [
    "choices",
    "message",
    "content",
    "finish_reason",
    "error",
    "usage",
    "prompt_tokens",
    "completion_tokens",
    "cost",
    "type",
    "text",
    "thinking",
    "stop_reason",
    "input_tokens",
    "output_tokens",
    "code",
    "metadata",
    "reasoning",
]
values = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(FIELDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
)


@every_api
@given(message=values, usage=values)
def test_json_of_any_shape_is_a_reply_or_a_classified_fault(backend, message, usage):
    choice = {"message": {"content": message}}
    body = {"choices": [choice], "content": message, "stop_reason": "x", "usage": usage}
    assert isinstance(Rejection.read(200, message, {}).text, str)
    with contextlib.suppress(Outage):
        assert isinstance(backend(model="m").reply_from(body, QUESTION).text, str)
