import json

import attrs
import pydantic
import pytest

from tests.loopback import Answer, Call, Error, Loopback, Raw
from tests.models.hosted import KEY, QUESTION, Responses, every_api, exchange, started
from vrl_core import Message, OutputFormat, Tool, ToolCall
from vrl_plugins_models.anthropic import Anthropic
from vrl_plugins_models.openai import OpenAI

SCHEMA = {
    "type": "object",
    "properties": {"action": {"type": "string"}},
    "required": ["action"],
    "additionalProperties": False,
}
OFFER = attrs.evolve(QUESTION, tools=(Tool("act", "Do it.", SCHEMA, strict=True), Tool("wait")))
CALLS = [Call("act", {"action": "look é"}), Call("wait")]
PNG = b"\x89PNG\r\n\x1a\n"


async def two_turns(backend, answer, image=None, **options):
    """The first reply, and the request that sends it back with its calls' results."""
    with Loopback(answer) as server:
        async with started(backend, base_url=server.url, **options) as model:
            reply = await model.generate(OFFER)
            results = [
                Message("tool", f"did {call.name}", image, tool_call_id=call.id)
                for call in reply.tool_calls
            ]
            history = (*OFFER.messages, reply.as_message(), *results)
            await model.generate(attrs.evolve(OFFER, messages=history))
    return reply, server.requests[-1]


def chat_answer(**message):
    return Raw({"choices": [{"message": message, "finish_reason": "tool_calls"}]})


@every_api
@pytest.mark.parametrize("text", [None, "I will look."])
async def test_calls_and_their_results_make_the_round_trip(backend, text):
    reply, sent = await two_turns(backend, Answer(text, tool_calls=CALLS), PNG)
    assert (reply.text, reply.stop_reason) == (text or "", "end")
    assert [Call(call.name, json.loads(call.arguments)) for call in reply.tool_calls] == CALLS
    assert sent.tools == {"act": SCHEMA, "wait": {"type": "object", "properties": {}}}
    assert (sent.tool_calls, sent.tool_results) == (CALLS, ["did act", "did wait"])
    assert sent.messages[2] == ("assistant", text or "")
    assert sent.images == [PNG, PNG]


async def test_claude_gets_its_thinking_blocks_back_unchanged_and_in_place():
    blocks = [
        {"type": "thinking", "thinking": "Hmm", "signature": "s1"},
        {"type": "redacted_thinking", "data": "xyz"},
        {"type": "text", "text": "Looking."},
        {"type": "thinking", "thinking": "", "signature": "s2"},
        {"type": "tool_use", "id": "toolu_1", "name": "wait", "input": {}},
    ]
    answer = Raw({"content": blocks, "stop_reason": "tool_use"})
    _, sent = await two_turns(Anthropic, answer, prompt_caching=False)
    assert sent.body["messages"][1]["content"] == blocks
    _, sent = await two_turns(Anthropic, answer)
    assert sent.body["messages"][1]["content"][:4] == blocks[:4]


async def test_the_responses_api_gets_its_encrypted_reasoning_back_and_stores_nothing():
    answer = Answer(None, reasoning="Hmm", signature="sealed", tool_calls=CALLS)
    reply, sent = await two_turns(Responses, answer)
    assert reply.reasoning == "Hmm"
    assert [item.get("type") for item in sent.body["input"][2:4]] == ["reasoning", "function_call"]
    assert sent.body["input"][2]["encrypted_content"] == "sealed"
    assert (sent.body["store"], sent.body["include"]) == (False, ["reasoning.encrypted_content"])


async def test_gemini_gets_its_thought_signature_back_on_the_call_that_bore_it():
    _, sent = await two_turns(OpenAI, Answer(None, signature="sealed", tool_calls=CALLS))
    first, second = sent.body["messages"][2]["tool_calls"]
    assert first["extra_content"] == {"google": {"thought_signature": "sealed"}}
    assert "extra_content" not in second


@pytest.mark.parametrize(
    "thinking",
    [
        {"reasoning_content": "Hmm"},
        {"reasoning_content": ""},
        {"reasoning": "Hmm", "reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}]},
    ],
)
async def test_deepseek_and_openrouter_get_their_reasoning_back(thinking):
    calls = [{"id": "a", "function": {"name": "wait", "arguments": "{}"}}]
    _, sent = await two_turns(OpenAI, chat_answer(tool_calls=calls, **thinking))
    assert thinking.items() <= sent.body["messages"][2].items()


@every_api
async def test_thinking_is_not_carried_without_tools_nor_with_a_key_in_it(backend):
    answer = Answer("OK", reasoning=f"They are {KEY}", signature="sealed")
    assert (await exchange(backend, answer))[0].continuation is None
    reply, _ = await exchange(backend, answer, OFFER, api_key_env="TEST_KEY")
    assert "sealed" in reply.continuation
    assert KEY not in reply.continuation


@every_api
@pytest.mark.parametrize("continuation", ['{"other": ["sealed"]}', "sealed", '["sealed"]'])
async def test_another_backends_continuation_is_left_out(backend, continuation):
    past = (Message("assistant", "Hi", continuation=continuation), Message("user", "More"))
    _, sent = await exchange(backend, request=attrs.evolve(OFFER, messages=OFFER.messages + past))
    assert "sealed" not in str(sent.body)


@every_api
async def test_a_call_that_was_cut_off_is_left_out(backend):
    reply, _ = await exchange(backend, Answer(None, stop="length", tool_calls=CALLS), OFFER)
    assert [call.name for call in reply.tool_calls] == ["act"]


async def test_calls_with_no_id_or_with_parsed_arguments_are_usable():
    calls = [
        {"id": "", "function": {"name": "act", "arguments": {"action": "look"}}},
        {"function": {"name": "wait", "arguments": ""}},
    ]
    reply, sent = await two_turns(OpenAI, chat_answer(tool_calls=calls))
    assert len({call.id for call in reply.tool_calls} - {""}) == 2
    assert sent.tool_calls == [Call("act", {"action": "look"}), Call("wait")]


@pytest.mark.parametrize("backend", [OpenAI, Anthropic])
@pytest.mark.parametrize("arguments", ['{"action": "lo', "[1]", '{"a": NaN}'])
async def test_broken_arguments_in_the_history_are_sent_as_an_object(backend, arguments):
    past = (
        Message("assistant", "", tool_calls=(ToolCall("act:0", "act", arguments),)),
        Message("tool", "That was not JSON.", tool_call_id="act:0"),
    )
    _, sent = await exchange(backend, request=attrs.evolve(OFFER, messages=OFFER.messages + past))
    assert sent.tool_calls == [Call("act", {"invalid_json": arguments})]


@pytest.mark.parametrize(
    ("backend", "choice", "written"),
    [
        (OpenAI, "auto", None),
        (OpenAI, "required", "required"),
        (OpenAI, "act", {"type": "function", "function": {"name": "act"}}),
        (Responses, "none", "none"),
        (Responses, "act", {"type": "function", "name": "act"}),
        (Anthropic, "required", {"type": "any"}),
        (Anthropic, "act", {"type": "tool", "name": "act"}),
    ],
)
async def test_the_choice_of_tool_is_sent(backend, choice, written):
    _, sent = await exchange(backend, request=attrs.evolve(OFFER, tool_choice=choice))
    assert sent.body.get("tool_choice") == written


async def test_a_schema_is_sent_beside_the_configs_own_settings():
    request = attrs.evolve(QUESTION, output_format=OutputFormat(SCHEMA, "move", strict=True))
    named = {"name": "move", "schema": SCHEMA, "strict": True}
    _, sent = await exchange(OpenAI, request=request)
    assert sent.body["response_format"] == {"type": "json_schema", "json_schema": named}
    _, sent = await exchange(Responses, request=request, extra_body={"verbosity": "low"})
    assert sent.body["text"] == {"verbosity": "low", "format": {"type": "json_schema", **named}}
    effort = {"output_config": {"effort": "low"}}
    _, sent = await exchange(Anthropic, request=request, extra_body=effort)
    wanted = {"type": "json_schema", "schema": SCHEMA}
    assert sent.body["output_config"] == {"effort": "low", "format": wanted}


@every_api
async def test_any_object_is_asked_for_in_words(backend):
    _, sent = await exchange(backend, request=attrs.evolve(QUESTION, output_format=OutputFormat()))
    assert sent.messages[0] == (
        "system",
        "Be brief.\n\nReply with one JSON object and nothing else.",
    )


async def test_claude_is_told_a_schema_that_it_cannot_enforce():
    schema = {"type": "object", "properties": {"counts": {"type": "object"}}}
    request = attrs.evolve(QUESTION, output_format=OutputFormat(schema))
    reply, sent = await exchange(Anthropic, '```json\n{"counts": {"a": 1}}\n```', request)
    assert "output_config" not in sent.body
    assert json.dumps(schema) in sent.text
    assert json.loads(reply.text) == {"counts": {"a": 1}}


async def test_the_responses_that_are_sent_have_the_sdks_own_types():
    from openai.types.responses import FunctionToolParam, ResponseInputParam

    answer = Answer("I will.", reasoning="Hmm", signature="sealed", tool_calls=CALLS)
    _, sent = await two_turns(Responses, answer, PNG)
    for kind, field in ((ResponseInputParam, "input"), (list[FunctionToolParam], "tools")):
        assert len(pydantic.TypeAdapter(kind).validate_python(sent.body[field])) >= 2


async def test_claude_is_asked_again_without_thinking_that_no_longer_fits_its_history():
    def answer(request):
        if "sealed" in str(request.body):
            return Error(400, "Invalid signature in a thinking block.")
        return Answer(None, signature="sealed", tool_calls=CALLS)

    _, sent = await two_turns(Anthropic, answer)
    assert (sent.tool_calls, isinstance(sent.answer, Answer)) == (CALLS, True)
