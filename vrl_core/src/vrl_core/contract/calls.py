"""What is sent to a model, and what comes back.

A field that is added here with a default is stored, replayed and compared with no further code,
because `codec.py` works from the fields themselves.
"""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import attrs
from attrs.validators import in_, instance_of, optional

from vrl_core.contract.errors import amount_or_none


@attrs.frozen
class Tool:
    """A function that the model may call."""

    name: str
    description: str = ""
    parameters: Mapping[str, Any] = attrs.field(factory=dict, hash=False)
    """A JSON Schema of its arguments."""
    strict: bool = False
    """Ask the provider to enforce the schema."""


@attrs.frozen
class ToolCall:
    id: str
    name: str
    arguments: str
    """The arguments as the model wrote them, which need not be valid JSON."""


@attrs.frozen
class OutputFormat:
    """Asks for a reply that is a JSON object."""

    schema: Mapping[str, Any] | None = attrs.field(default=None, hash=False)
    """A JSON Schema. With none, any object will do."""
    name: str = "reply"
    strict: bool = False


@attrs.frozen
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    image: bytes | None = None
    """A PNG that goes with the text."""
    tool_calls: tuple[ToolCall, ...] = ()
    """The calls that an assistant message made."""
    tool_call_id: str | None = None
    """The call whose result a tool message holds."""
    continuation: str | None = None
    """The `Reply.continuation` of the reply that an assistant message repeats."""


@attrs.frozen
class Request:
    messages: tuple[Message, ...]
    max_tokens: int = 1024
    """Room for the visible answer. A backend adds room for thinking."""
    choices: tuple[str, ...] | None = None
    """If given, the reply's text must be one of these."""
    seed: int = 0
    """It differs for every call and is the same on every resume. Local backends sample with it."""
    tools: tuple[Tool, ...] = ()
    tool_choice: str = "auto"
    """One of "auto", "required" and "none", or the name of the tool that has to be called."""
    output_format: OutputFormat | None = None
    output_ceiling: int | None = None
    """Set once the server has refused the usual output limit. The backend then adds only as much
    room for thinking as keeps the limit within this."""
    embed: bool = False
    """If true, it asks for a vector for each message, and goes to `Model.embed`."""


@attrs.frozen
class Usage:
    input_tokens: int = attrs.field(converter=int)
    """This counts the whole prompt, including cache reads and writes."""
    output_tokens: int = attrs.field(converter=int)
    """This counts the whole reply, including reasoning."""
    cached_tokens: int = attrs.field(default=0, converter=int)
    cache_write_tokens: int = attrs.field(default=0, converter=int)
    reasoning_tokens: int = attrs.field(default=0, converter=int)
    cost_usd: float | None = attrs.field(default=None, converter=amount_or_none)
    """What the provider says that it charged, where it says so."""


@attrs.frozen
class Served:
    """Records which model answered, as the server names it."""

    model: str | None = None
    fingerprint: str | None = None
    provider: str | None = None
    """The upstream provider, behind a router such as OpenRouter."""


StopReason = Literal["end", "length", "refusal", "overflow", "prompt_cut", "rejected"]
""""end": the reply is complete. "length": it was cut off at the output limit. "refusal": it was
refused or filtered. "overflow": the prompt did not fit. "prompt_cut": the server silently dropped
part of the prompt. "rejected": the server failed on this prompt in some other way."""


@attrs.frozen
class Reply:
    text: str = attrs.field(validator=instance_of(str))
    """The answer, without the model's thinking."""
    usage: Usage | None = attrs.field(default=None, validator=optional(instance_of(Usage)))
    """It is None if the server reported no usage."""
    stop_reason: StopReason = attrs.field(default="end", validator=in_(get_args(StopReason)))
    reasoning: str = ""
    """The model's thinking. It is stored, and never handed to an Actor or an update."""
    tool_calls: tuple[ToolCall, ...] = ()
    continuation: str | None = None
    """What the provider needs back with this turn, such as signed thinking. Only the backend
    that made it can read it."""
    served: Served = Served()
    thinking_was_open: bool = False
    """The reply had a closing tag for thinking but no opening one, which the template supplies."""
    detail: str = ""
    """What the server said in the place of a reply."""
    vectors: tuple[bytes, ...] = ()
    """The answer to a request with `embed`, as `vectors.py` packs it."""

    @property
    def is_blank(self) -> bool:
        return not self.text.strip() and not self.tool_calls and not self.vectors

    def as_message(self) -> Message:
        """Return this reply as the assistant's turn in the next prompt."""
        return Message(
            "assistant", self.text, tool_calls=self.tool_calls, continuation=self.continuation
        )


@attrs.frozen
class Endpoint:
    """An OpenAI-compatible address on loopback, behind which is the study's model."""

    base_url: str
    api_key: str = attrs.field(repr=False)
    """It is valid for one trial, or for one call of a plugin. It is never the provider's key."""
    model: str


@attrs.frozen
class Embeddings:
    """What `Model.embed` returns."""

    vectors: tuple[tuple[float, ...], ...]
    """There is one for each text, in the same order."""
    usage: Usage | None = None
    served: Served = Served()
