"""The model as a plugin holds it: `trial.model` and `ctx.model`."""

from collections.abc import Awaitable, Callable, Sequence

import attrs

from vrl_core.contract.calls import (
    Embeddings,
    Endpoint,
    Message,
    OutputFormat,
    Reply,
    Request,
    Tool,
    Usage,
)
from vrl_core.contract.codec import encode, well_formed
from vrl_core.contract.errors import ConfigError
from vrl_core.contract.transcripts import HISTORY_CHARS
from vrl_core.contract.vectors import Vector, unpacked
from vrl_core.protocol.endpoints import EndpointService
from vrl_core.protocol.faults import NotEmbedded
from vrl_core.protocol.guard import Guard

MAX_SIDE_CALLS = 1000
"""A side call is any call but a turn of the Actor. More than this many, in one trial or between
two, mean a runaway loop."""
TEXTS_PER_CALL = 96
"""More texts than this are embedded in several calls, since providers limit a batch."""


@attrs.frozen
class Channel:
    """Sends requests to a model, and says what it can do. In a run it leads to the journal."""

    send: Callable[[Request, str], Awaitable[Reply]]
    """It takes a request and the role to book it under."""
    picks_choices: bool = False
    calls_tools: bool = False
    history_chars: int = HISTORY_CHARS
    sees_images: bool = True


class ModelHandle:
    """Turns a plugin's arguments into a `Request`. Bad arguments are the plugin's own error."""

    def __init__(
        self, channel: Channel, guard: Guard, role: str, most_side_calls: int = MAX_SIDE_CALLS
    ) -> None:
        self.picks_choices = channel.picks_choices
        self.calls_tools = channel.calls_tools
        self.history_chars = channel.history_chars
        self._send, self._guard, self._role = channel.send, guard, role
        self._side_calls, self._most_side_calls = 0, most_side_calls
        self._service = EndpointService(self, self._embeddings, guard, role)
        self._successor: ModelHandle | None = None

    def hand_over_to(self, successor: "ModelHandle") -> None:
        """Pass later calls to `successor`, since a plugin may keep `ctx.model` for a later
        trial."""
        self._successor = successor

    @property
    def endpoint(self) -> Endpoint:
        return self._service.endpoint()

    def complete(
        self,
        prompt: str | Sequence[Message],
        *,
        max_tokens: int = 1024,
        choices: Sequence[str] | None = None,
        role: str | None = None,
        tools: Sequence[Tool] = (),
        tool_choice: str = "auto",
        output_format: OutputFormat | None = None,
    ) -> Awaitable[Reply]:
        request = Request(
            _messages(prompt),
            max_tokens,
            tuple(choices) if choices else None,
            tools=tuple(tools),
            tool_choice=tool_choice,
            output_format=output_format,
        )
        handle = self
        while handle._successor:
            handle = handle._successor
        return handle._submit(request, role)

    def _submit(self, request: Request, role: str | None) -> Awaitable[Reply]:
        if self._guard.has_ended and self._role != "actor":
            raise RuntimeError("this model was for an earlier call. Use the present `ctx.model`.")
        self._check(request)
        booked_as = str(role or self._role)
        is_turn = booked_as == "actor" and self._role == "actor"
        if not is_turn:
            self._count_side_call()
        return self._guard.serve(lambda: self._send(request, booked_as))

    def embed(self, texts: Sequence[str]) -> Awaitable[list[Vector]]:
        """Return a vector for each text, from the study's embedder."""
        listed = list(texts)
        if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
            raise TypeError("embed() takes a list of strings, such as [task]")
        self._count_side_call()

        async def vectors() -> list[Vector]:
            return list((await self._embeddings(listed, "embedder")).vectors)

        return self._guard.serve(vectors)

    async def _embeddings(self, texts: Sequence[str], role: str) -> Embeddings:
        messages = tuple(Message("user", well_formed(text)) for text in texts)
        replies = []
        for start in range(0, len(messages), TEXTS_PER_CALL):
            request = Request(messages[start : start + TEXTS_PER_CALL], embed=True)
            reply = await self._send(request, role)
            if not reply.vectors:
                raise NotEmbedded(f"the embedder refuses one of these texts: {reply.detail}")
            replies.append(reply)
        vectors = tuple(vector for reply in replies for vector in unpacked(reply.vectors))
        tokens = [reply.usage.input_tokens for reply in replies if reply.usage]
        return Embeddings(vectors, Usage(sum(tokens), 0) if len(tokens) == len(replies) else None)

    def _count_side_call(self) -> None:
        self._side_calls += 1
        if self._side_calls > self._most_side_calls:
            raise RuntimeError(
                f"more than {self._most_side_calls} model calls in one go. Look for a loop that "
                "never ends."
            )

    def _check(self, request: Request) -> None:
        if not (isinstance(request.max_tokens, int) and request.max_tokens > 0):
            raise ValueError(
                f"max_tokens has to be a positive whole number, not {request.max_tokens!r}"
            )
        if request.choices and not self.picks_choices:
            raise ValueError("this model cannot pick among choices: see model.picks_choices")
        if request.tools or request.output_format:
            if not self.calls_tools:
                raise ConfigError(
                    "it asks for tool calls or structured output, which its model cannot give. "
                    "Use a backend that can, such as `openai` or `anthropic`."
                )
            encode(attrs.evolve(request, messages=()))  # This raises if a schema is not JSON.


def _messages(prompt: str | Sequence[Message]) -> tuple[Message, ...]:
    messages = [Message("user", prompt)] if isinstance(prompt, str) else list(prompt)
    if not messages or not all(isinstance(message, Message) for message in messages):
        raise TypeError("complete() takes a string, or a list of vrl_core.Message")
    return tuple(map(_sendable, messages))


def _sendable(message: Message) -> Message:
    if not isinstance(message.content, str) or not isinstance(message.image, bytes | None):
        raise TypeError("a Message's content is a string, and its image is the bytes of a PNG")
    if message.content.isascii():
        return message
    return attrs.evolve(message, content=well_formed(message.content))


def for_plugins(reply: Reply) -> Reply:
    """Return what a plugin may see of a reply, which is the same whether it is new or replayed.

    That leaves out its thinking, its price, and text that refuses or answers half a prompt.
    """
    if reply.reasoning:
        reply = attrs.evolve(reply, reasoning="")
    if reply.usage and reply.usage.cost_usd is not None:
        reply = attrs.evolve(reply, usage=attrs.evolve(reply.usage, cost_usd=None))
    if reply.stop_reason not in ("end", "length"):
        reply = attrs.evolve(reply, text="", tool_calls=())
    return reply
