"""What the server can answer, written in each wire format."""

import json
import math
import zlib

import attrs
from aiohttp import web

from tests.loopback.received import parsed_arguments

_FINISH = {"end": "stop", "length": "length", "refusal": "content_filter"}
_STOP = {"end": "end_turn", "length": "max_tokens", "refusal": "refusal"}
_INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}


def embedding_of(text, size=32):
    """A unit vector that counts the text's words, so that texts which share words are close."""
    counts = [0.0] * size
    for word in text.lower().split() or [""]:
        counts[zlib.crc32(word.encode()) % size] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]


@attrs.frozen
class Answer:
    text: str | None
    stop: str = "end"
    """One of "end", "length", "refusal" and "overflow", or a provider's own word."""
    usage: bool = True
    input_tokens: int | None = None
    """Cached ones included. By default a token is four characters."""
    output_tokens: int | None = None
    """Reasoning included. By default never more than the request's limit."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning: str = ""
    reasoning_tokens: int = 0
    tool_calls: tuple = ()
    signature: str = ""
    """It signs the reasoning, in the place where each API has that."""
    fields: dict = attrs.field(factory=dict)
    """Further fields of the response, such as `model`, `system_fingerprint` and `provider`."""

    def respond(self, request):
        if self.stop == "overflow":
            message = "prompt is too long for this model's maximum context length"
            return Error(400, message, "context_length_exceeded").respond(request)
        read, written = self.tokens(request)
        calls = [
            attrs.evolve(call, id=call.id or f"call_{len(request.messages)}_{index}")
            for index, call in enumerate(self.tool_calls)
        ]
        if request.api == "embeddings":
            body, usage = _embeddings(request, read)
        else:
            body, usage = getattr(self, f"_{request.api}")(calls, read, written)
        body |= {"id": "loopback", "model": request.body.get("model"), **self.fields}
        return web.json_response(body | {"usage": usage} if self.usage else body)

    def tokens(self, request):
        """The input and output tokens that are reported for this request."""
        read, written = self.input_tokens, self.output_tokens
        if read is None:
            read = len(request.text) // 4 + 1
        if request.api == "embeddings":
            return read, 0
        if written is None:
            text = (self.text or "") + "".join(call.text for call in self.tool_calls)
            written = len(text) // 4 + 1 + self.reasoning_tokens
            written = min(written, request.limit or written)
        return read, written

    def _openai(self, calls, read, written):
        message = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        finish = _FINISH.get(self.stop, self.stop)
        if calls:
            finish = "tool_calls" if finish == "stop" else finish
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.text}}
                for c in calls
            ]
        if self.signature:
            signed = message["tool_calls"][0] if calls else message
            signed["extra_content"] = {"google": {"thought_signature": self.signature}}
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return {"object": "chat.completion", "created": 0, "choices": choices}, {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {
                "cached_tokens": self.cached_tokens,
                "cache_write_tokens": self.cache_write_tokens,
            },
            "completion_tokens_details": {"reasoning_tokens": self.reasoning_tokens},
        }

    def _responses(self, calls, read, written):
        output = []
        if self.reasoning or self.signature:
            summary = [{"type": "summary_text", "text": self.reasoning}]
            thought = {"type": "reasoning", "id": "rs_1", "summary": summary}
            output.append(thought | {"encrypted_content": self.signature})
        if self.text:
            content = [{"type": "output_text", "text": self.text, "annotations": []}]
            output.append({"type": "message", "id": "m_1", "role": "assistant", "content": content})
        for call in calls:
            function = {"name": call.name, "arguments": call.text}
            output.append({"type": "function_call", "call_id": call.id, **function})
        body = {"object": "response", "status": "completed", "output": output, "error": None}
        if self.stop != "end":
            reason = _INCOMPLETE.get(self.stop, self.stop)
            body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return body, {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {
                "cached_tokens": self.cached_tokens,
                "cache_write_tokens": self.cache_write_tokens,
            },
            "output_tokens_details": {"reasoning_tokens": self.reasoning_tokens},
        }

    def _anthropic(self, calls, read, written):
        content = [{"type": "text", "text": self.text}] if self.text else []
        if self.reasoning or self.signature:
            thought = {"type": "thinking", "thinking": self.reasoning, "signature": self.signature}
            content.insert(0, thought)
        for call in calls:
            arguments = parsed_arguments(call.text)
            content.append(
                {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
            )
        stop = "tool_use" if calls and self.stop == "end" else _STOP.get(self.stop, self.stop)
        return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}, {
            "input_tokens": read - self.cached_tokens - self.cache_write_tokens,
            "cache_read_input_tokens": self.cached_tokens,
            "cache_creation_input_tokens": self.cache_write_tokens,
            "output_tokens": written,
            "output_tokens_details": {"thinking_tokens": self.reasoning_tokens},
        }


def _embeddings(request, read):
    size = request.body.get("dimensions", 32)
    rows = [
        {"object": "embedding", "index": index, "embedding": embedding_of(text, size)}
        for index, (_, text) in enumerate(request.messages)
    ]
    return {"object": "list", "data": rows}, {"prompt_tokens": read, "total_tokens": read}


@attrs.frozen
class Error:
    status: int
    message: str = "Something went wrong."
    code: object = None
    """OpenAI's `code`, Anthropic's `type`."""
    headers: dict = attrs.field(factory=dict)

    def respond(self, request):
        if request.api != "anthropic":
            body = {"error": {"message": self.message, "type": "error", "code": self.code}}
        else:
            kind = self.code or "api_error"
            body = {"type": "error", "error": {"message": self.message, "type": kind}}
        return web.json_response(body, status=self.status, headers=self.headers)


@attrs.frozen
class Raw:
    body: object
    """Bytes or text, sent as they are; anything else is sent as JSON."""
    status: int = 200
    content_type: str = "application/json"
    headers: dict = attrs.field(factory=dict)

    def respond(self, request):
        body = self.body if isinstance(self.body, str | bytes) else json.dumps(self.body)
        return web.Response(
            body=body.encode() if isinstance(body, str) else body,
            status=self.status,
            content_type=self.content_type,
            headers=self.headers,
        )
