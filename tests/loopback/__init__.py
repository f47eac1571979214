"""A model provider on 127.0.0.1 that speaks OpenAI's and Anthropic's wire formats.

It serves Chat Completions, Responses, embeddings and Anthropic's Messages.

    with Loopback(lambda request: "Action: look", latency=0.1, faults=0.3) as server:
        ...  # base_url = server.url
    server.answered[0].text

`answer` gets a `Received` and returns a str, an `Answer`, an `Error` or a `Raw`. It runs on the
server's own thread, one call at a time unless it is a coroutine function, and is not called for a
request that meets an injected fault. If it raises, the client gets a 400 and `with` raises it too.

    Answer(None, tool_calls=[Call("act", {"action": "look"})])    # in whichever API was called
    request.tools, request.tool_calls, request.tool_results       # what the client sent

A request for embeddings gets `embedding_of` each text, unless `answer` returns an `Error` or a
`Raw`; its `text` is those texts. Tool calls and their results have to pair up, as at a provider.
"""

from tests.loopback.answers import Answer, Error, Raw, embedding_of
from tests.loopback.received import Call, Received
from tests.loopback.server import FAULTS, Faults, Loopback

__all__ = [
    "FAULTS",
    "Answer",
    "Call",
    "Error",
    "Faults",
    "Loopback",
    "Raw",
    "Received",
    "embedding_of",
]
