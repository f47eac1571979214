"""The server's side of OpenAI's Responses API."""

import time
from collections.abc import Iterator, Mapping, Sequence

import attrs

from vrl_core.contract.calls import Message, Reply, Request, ToolCall, Usage
from vrl_core.endpoint import parsing
from vrl_core.endpoint.parsing import Json, as_text
from vrl_core.endpoint.service import MODEL_NAME, Unsupported

_INCOMPLETE = {
    "length": "max_output_tokens",
    "refusal": "content_filter",
    "rejected": "content_filter",
}


def read(body: Json, earlier: Mapping[str, Sequence[Message]]) -> Request:
    """Turn the JSON of a request into a `Request`.

    `earlier` holds the conversation up to each response that this key has been given.
    """
    parsing.refuse_options(body, "background", "conversation", "prompt", "top_logprobs")
    messages = []
    if body.get("instructions"):
        messages.append(Message("system", as_text(body["instructions"])))
    if previous := body.get("previous_response_id"):
        if previous not in earlier:
            raise Unsupported(
                f"the response {previous!r} is not stored. A response lasts only as long as the "
                "key that made it, so send the whole conversation."
            )
        messages += earlier[previous]
    items = body.get("input") or []
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    for item in items:
        _add(item, messages)
    output_format = (body.get("text") or {}).get("format")
    return parsing.request_of(body, messages, body.get("max_output_tokens"), output_format)


def _add(item: Json, messages: list[Message]) -> None:
    """Add one item of a request's `input` to the conversation."""
    match item.get("type") or "message":
        case "message":
            messages += parsing.messages_of(item["role"], item["content"])
        case "function_call":
            call = ToolCall(
                as_text(item["call_id"]), as_text(item["name"]), as_text(item["arguments"])
            )
            if not messages or messages[-1].role != "assistant":
                messages.append(Message("assistant", ""))
            messages[-1] = attrs.evolve(messages[-1], tool_calls=(*messages[-1].tool_calls, call))
        case "function_call_output":
            messages += parsing.messages_of("tool", item["output"], as_text(item["call_id"]))
        case "reasoning":
            pass  # The server keeps the model's thinking itself, and hands out none.
        case kind:
            raise Unsupported(
                f"input of type {kind!r} is not supported. Send messages and function calls only."
            )


def conversation(body: Json, request: Request, reply: Reply) -> list[Message]:
    """Return what a later request inherits by `previous_response_id`: all but the instructions."""
    said = request.messages[1:] if body.get("instructions") else request.messages
    return [*said, reply.as_message()]


def write(body: Json, reply: Reply, reply_id: str) -> Json:
    """Turn a reply into the JSON of the response to the request `body`."""
    reason = _INCOMPLETE.get(reply.stop_reason)
    status = "incomplete" if reason else "completed"
    output: list[Json] = []
    if reply.text or not reply.tool_calls:
        content = [{"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}]
        message = {"type": "message", "role": "assistant", "content": content}
        output.append({"id": f"msg_{reply_id}", "status": status, **message})
    for index, call in enumerate(reply.tool_calls):
        function = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
        item = {"id": f"fc_{reply_id}_{index}", "type": "function_call", "status": status}
        output.append(item | function)
    return {
        "id": f"resp_{reply_id}",
        "object": "response",
        "created_at": int(time.time()),
        "model": MODEL_NAME,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output,
        "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
        "tool_choice": body.get("tool_choice") or "auto",
        "tools": body.get("tools") or [],
        "usage": _usage(reply.usage) if reply.usage else None,
    }


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "input_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }


def events(response: Json) -> Iterator[Json]:
    """Yield a finished response as the events of a stream."""
    for number, (kind, fields) in enumerate(_events(response)):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    unfinished: Json = {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "incomplete_details": None,
    }
    yield "created", {"response": response | unfinished}
    yield "in_progress", {"response": response | unfinished}
    for index, item in enumerate(response["output"]):
        is_message = item["type"] == "message"
        empty: Json = {"content": []} if is_message else {"arguments": ""}
        begun = {**item, **empty, "status": "in_progress"}
        place = {"output_index": index, "item_id": item["id"]}
        yield "output_item.added", {"output_index": index, "item": begun}
        if is_message:
            yield from _text_events(item["content"][0], {**place, "content_index": 0})
        else:
            whole = {"name": item["name"], "arguments": item["arguments"]}
            yield "function_call_arguments.delta", {**place, "delta": item["arguments"]}
            yield "function_call_arguments.done", place | whole
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _text_events(part: Json, place: Json) -> Iterator[tuple[str, Json]]:
    yield "content_part.added", {**place, "part": {**part, "text": ""}}
    yield "output_text.delta", {**place, "delta": part["text"], "logprobs": []}
    yield "output_text.done", {**place, "text": part["text"], "logprobs": []}
    yield "content_part.done", {**place, "part": part}
