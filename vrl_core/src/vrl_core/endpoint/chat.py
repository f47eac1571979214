"""The server's side of OpenAI's Chat Completions API."""

import time
from collections.abc import Iterator

import attrs

from vrl_core.contract.calls import Message, Reply, Request, ToolCall, Usage
from vrl_core.endpoint import parsing
from vrl_core.endpoint.parsing import Json, as_text
from vrl_core.endpoint.service import MODEL_NAME, Unsupported

_FINISH_REASONS = {
    "end": "stop",
    "length": "length",
    "refusal": "content_filter",
    "rejected": "content_filter",
}


def read(body: Json) -> Request:
    """Turn the JSON of a request into a `Request`."""
    parsing.refuse_options(body, "logprobs", "functions", "audio", "web_search_options")
    if body.get("n") not in (None, 1):
        raise Unsupported("the option `n` is not supported. Make one call for each reply.")
    _stops(body)  # Malformed stop strings are refused before the call is paid for.
    messages = [message for turn in body["messages"] for message in _messages(turn)]
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    return parsing.request_of(body, messages, limit, body.get("response_format"))


def _messages(turn: Json) -> list[Message]:
    result_of = as_text(turn["tool_call_id"]) if turn["role"] == "tool" else None
    first, *further = parsing.messages_of(turn["role"], turn.get("content"), result_of)
    if calls := turn.get("tool_calls"):
        first = attrs.evolve(first, tool_calls=tuple(map(_tool_call, calls)))
    return [first, *further]


def _tool_call(call: Json) -> ToolCall:
    function = call["function"]
    return ToolCall(as_text(call["id"]), as_text(function["name"]), as_text(function["arguments"]))


def _stops(body: Json) -> list[str]:
    stops = body.get("stop") or []
    return [stops] if isinstance(stops, str) else [as_text(stop) for stop in stops if stop]


def write(body: Json, reply: Reply, reply_id: str) -> Json:
    """Turn a reply into the JSON of the response to the request `body`."""
    content, finish = reply.text, _FINISH_REASONS[reply.stop_reason]
    for stop in _stops(body):  # Not every backend takes stop strings, so the text is cut here.
        if stop in content:
            content, finish = content.partition(stop)[0], "stop"
    message: Json = {"role": "assistant", "content": content, "refusal": None}
    if reply.tool_calls:
        message["content"] = content or None
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in reply.tool_calls
        ]
        if finish == "stop":
            finish = "tool_calls"
    return {
        "id": f"chatcmpl-{reply_id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": MODEL_NAME,
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": _usage(reply.usage) if reply.usage else None,
    }


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }


def chunks(body: Json, completion: Json) -> Iterator[Json]:
    """Yield a finished completion as the chunks of a stream."""
    (choice,) = completion["choices"]
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [{"index": n, **call} for n, call in enumerate(delta["tool_calls"])]
    chunk = {**completion, "object": "chat.completion.chunk", "usage": None}
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {
        **chunk,
        "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}],
    }
    options = body.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        yield {**chunk, "choices": [], "usage": completion["usage"]}
