"""A request in any of the wire formats, read into one record."""

import base64
import json
from functools import cached_property

import attrs


@attrs.frozen
class Call:
    """A tool call."""

    name: str
    arguments: object = attrs.field(factory=dict)
    """A dict, or text that is sent as it is."""
    id: str | None = attrs.field(default=None, eq=False)
    """By default it follows from the call's place in the conversation."""

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def parsed_arguments(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _as_parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text_of(parts):
    return "".join(part.get("text", "") for part in parts)


@attrs.frozen
class _Turn:
    role: str
    parts: list
    calls: list = attrs.field(factory=list)
    result_of: str | None = None


def _chat_turns(body):
    for message in body["messages"]:
        calls = [
            Call(
                call["function"]["name"],
                parsed_arguments(call["function"]["arguments"]),
                call["id"],
            )
            for call in message.get("tool_calls") or ()
        ]
        parts = _as_parts(message.get("content"))
        yield _Turn(message["role"], parts, calls, message.get("tool_call_id"))


def _anthropic_turns(body):
    if "system" in body:
        yield _Turn("system", _as_parts(body["system"]))
    for message in body["messages"]:
        parts, calls = [], []
        for block in _as_parts(message["content"]):
            if block["type"] == "tool_result":
                yield _Turn("tool", _as_parts(block["content"]), [], block["tool_use_id"])
            elif block["type"] == "tool_use":
                calls.append(Call(block["name"], block["input"], block["id"]))
            else:
                parts.append(block)
        if parts or calls:
            yield _Turn(message["role"], parts, calls)


def _responses_turns(body):
    turns = [_Turn("system", _as_parts(body["instructions"]))] if body.get("instructions") else []
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        if item.get("type") == "function_call":
            if turns[-1].role != "assistant":
                turns.append(_Turn("assistant", []))
            turns[-1].calls.append(
                Call(item["name"], parsed_arguments(item["arguments"]), item["call_id"])
            )
        elif item.get("type") == "function_call_output":
            turns.append(_Turn("tool", _as_parts(item["output"]), [], item["call_id"]))
        elif "role" in item:
            turns.append(_Turn(item["role"], _as_parts(item["content"])))
    return turns


def _embedding_turns(body):
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    return [_Turn("user", _as_parts(text)) for text in texts]


_TURNS = {
    "openai": _chat_turns,
    "anthropic": _anthropic_turns,
    "responses": _responses_turns,
    "embeddings": _embedding_turns,
}


@attrs.define
class Received:
    api: str
    """One of "openai" (Chat Completions), "responses", "embeddings" and "anthropic"."""
    path: str
    headers: object
    """A mapping that ignores letter case."""
    body: dict
    answer: object = None
    """The `Answer`, `Error` or `Raw` that was sent."""
    fault: str | None = None
    """The name of the injected fault that it met instead."""

    @cached_property
    def messages(self):
        """(role, text) pairs, with the system prompt, and each tool result as role "tool"."""
        return [(turn.role, _text_of(turn.parts)) for turn in self._turns]

    @cached_property
    def text(self):
        """The whole prompt."""
        return "\n".join(text for _, text in self.messages)

    @property
    def images(self):
        found = []
        for part in (part for turn in self._turns for part in turn.parts):
            if part["type"] == "image":
                found.append(part["source"]["data"])
            elif part["type"] == "image_url":
                found.append(part["image_url"]["url"].partition(",")[2])
            elif part["type"] == "input_image":
                found.append(part["image_url"].partition(",")[2])
        return [base64.b64decode(data) for data in found]

    @property
    def tools(self):
        """The schema of each tool on offer, by its name."""
        tools = [tool.get("function", tool) for tool in self.body.get("tools", ())]
        return {tool["name"]: tool.get("parameters") or tool.get("input_schema") for tool in tools}

    @property
    def tool_calls(self):
        """The `Call`s in the history."""
        return [call for turn in self._turns for call in turn.calls]

    @property
    def tool_results(self):
        """The texts of the tool results in the history."""
        return [text for role, text in self.messages if role == "tool"]

    @property
    def has_unpaired_calls(self):
        """Whether some tool call is not followed at once by its result, or the other way round."""
        awaited = []
        for turn in self._turns:
            if turn.role == "tool" and turn.result_of in awaited:
                awaited.remove(turn.result_of)
            elif turn.role == "tool" or awaited:
                return True
            else:
                awaited = [call.id for call in turn.calls]
        return bool(awaited)

    @property
    def limit(self):
        """The output limit that was sent."""
        fields = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[field] for field in fields if field in self.body), None)

    @property
    def reply(self):
        """The text that was answered, or None after an error or a fault."""
        return getattr(self.answer, "text", None)

    @cached_property
    def _turns(self):
        return list(_TURNS[self.api](self.body))
