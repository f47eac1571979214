"""A hosted backend, started against a loopback provider."""

import contextlib
import functools

import pytest

from tests.loopback import Loopback
from vrl_core import Message, Request
from vrl_plugins_models.anthropic import Anthropic
from vrl_plugins_models.openai import OpenAI

KEY = "sk-test-0123456789abcdefghijklmnopqrstuvwxyz"
both = pytest.mark.parametrize("backend", [OpenAI, Anthropic])
Responses = functools.partial(OpenAI, api="responses")
every_api = pytest.mark.parametrize(
    "backend", [OpenAI, Responses, Anthropic], ids=["chat", "responses", "messages"]
)


def prompt(*texts, **fields):
    """A system message, then user and assistant turns."""
    roles = ["system", *["user", "assistant"] * len(texts)]
    return Request(tuple(map(Message, roles, texts)), **fields)


QUESTION = prompt("Be brief.", "What now?")


@contextlib.asynccontextmanager
async def started(backend, **options):
    model = backend(**{"model": "m", **options})
    model.check()
    await model.start()
    try:
        yield model
    finally:
        await model.close()


async def exchange(backend, answer="OK", request=QUESTION, **options):
    """The reply to one request, and the last request that the server received."""
    with Loopback(answer) as server:
        async with started(backend, base_url=server.url, **options) as model:
            return await model.generate(request), server.requests[-1]
