"""Properties that more than one kind of plugin has to have."""

import asyncio
import difflib
import inspect
import os
import pickle
import sys
import time
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any

import attrs

from vrl_core.contract.calls import Reply
from vrl_core.runtime.plugins.registry import KINDS
from vrl_core.runtime.run.arms import first_difference
from vrl_core.runtime.study.study import Configured

Check = Callable[[Configured[Any]], Awaitable[None]]
Trace = Callable[[Configured[Any]], Coroutine[Any, Any, list[str]]]
"""Puts a fresh plugin through a fixed exercise, and gives all that it said."""

BLOCKING_SECONDS = 0.04

BAD_REPLIES = {
    "an empty reply": Reply(""),
    "a blank reply": Reply(" \n"),
    "a refusal": Reply("", None, "refusal"),
    "a prompt that was too long": Reply("", None, "overflow"),
    "a reply that was cut off": Reply('Thought: ```json\n{"a": ["<b>', None, "length"),
    "prose where a format was asked for": Reply("Sure! Here is what I think."),
    "JSON of an unexpected shape": Reply("[null, 1, {}]"),
    "a garbled reply": Reply("}{ %s {0} {{ x }} \\1 \x00 \ufffd </think> :: ]["),
}


class Broken(Exception):
    """The property does not hold. The message says how, and what to do."""


class NotShown(Exception):
    """The property could not be tried."""


async def fits_its_spec(plugin: Configured[Any]) -> None:
    cls, spec = plugin.plugin.cls, KINDS[plugin.plugin.kind]
    for name, value in vars(cls).items():
        if isinstance(value, type(attrs.field())):
            raise Broken(f"{name} is an attrs field, but the class lacks @attrs.define.")
    inherited = [
        name for name in vars(spec) if inspect.getattr_static(cls, name) is vars(spec)[name]
    ]
    methods = [name for name in inherited if inspect.isfunction(vars(spec)[name])]
    for name in (name for name in vars(cls) if inspect.isfunction(vars(cls)[name])):
        close = difflib.get_close_matches(name, methods, 1, 0.8)
        if close and not name.startswith("_") and not hasattr(spec, name):
            raise Broken(f"nothing calls {name}(). Did you mean {close[0]}()?")


def require_equal(first: list[str], second: list[str], what: str, cure: str) -> None:
    if first != second:
        raise Broken(f"{what}: {first_difference(*map(' | '.join, (first, second)))}. {cure}")


async def require_repeatable(plugin: Configured[Any], trace: Trace, what: str, cure: str) -> None:
    """Twice here and, since a resume is a new process, once there."""
    first = await trace(plugin)
    require_equal(first, await trace(plugin), what, cure)
    if not (plugin.plugin.package or plugin.plugin.file):
        return
    job = pickle.dumps((trace, plugin.plugin.kind, plugin.plugin.address, plugin.arguments))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "vrl_core.testing.contract.elsewhere"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env={**os.environ, "PYTHONHASHSEED": "random"},
    )
    output, errors = await process.communicate(job)
    if process.returncode:
        raise Broken(f"it failed in a new process.\n{errors.decode(errors='replace')}")
    require_equal(first, pickle.loads(output), f"{what} in a new process", cure)


async def require_no_crash(exercise: Callable[[Reply], Awaitable[object]], cure: str) -> None:
    """`exercise(reply)` runs a fresh plugin whose every model call gets that reply."""
    for name, reply in BAD_REPLIES.items():
        try:
            await exercise(reply)
        except Broken as crash:
            raise Broken(f"after {name} ({reply.text!r}), {crash}{cure}") from None


async def require_not_blocking(work: Callable[[], Coroutine[Any, Any, object]]) -> None:
    """The best of three runs counts, so that imports and a busy machine are not held against it."""
    longest = []
    for _ in range(3):
        spans: list[float] = []
        await _timed(work(), spans)
        if max(spans) < BLOCKING_SECONDS:
            return
        longest.append(max(spans))
    raise Broken(
        f"an `async def` ran for {min(longest):.2f} s without awaiting, which stalls every other "
        "case. Await the slow call, or make the method a plain `def` to give it its own thread."
    )


@types.coroutine
def _timed(work: Coroutine[Any, Any, object], spans: list[float]) -> Generator[Any, Any, None]:
    """Runs `work`, and notes how long it goes on between two suspensions."""
    resume: Callable[[Any], Any] = work.send
    value = None
    while True:
        began = time.perf_counter()
        try:
            waited_for = resume(value)
        except StopIteration:
            return
        finally:
            spans.append(time.perf_counter() - began)
        try:
            resume, value = work.send, (yield waited_for)
        except BaseException as error:
            resume, value = work.throw, error


def _shared_state(cls: type[Any]) -> dict[str, str]:
    values = {name: value for base in cls.__mro__ for name, value in vars(base).items()}
    values |= {field.name: field.default for field in attrs.fields(cls)} if attrs.has(cls) else {}
    kinds = (list, dict, set, int, float, str)
    return {k: repr(v) for k, v in values.items() if isinstance(v, kinds) and k[:2] != "__"}


async def require_no_leak(cls: type[Any], exercise: Callable[[str], Awaitable[list[str]]]) -> None:
    """`exercise(word)` runs a fresh plugin on a case whose every text holds that word."""
    cure = "Keep state in attrs.field(factory=..., init=False), not in the class or the module."
    before = _shared_state(cls)
    await exercise("aardvark")
    for name, _ in before.items() - _shared_state(cls).items():
        raise Broken(f"state leaks between cases through {cls.__name__}.{name}. {cure}")
    together = await asyncio.gather(exercise("bandicoot"), exercise("capybara"))
    for said, other in zip(together, ("capybara", "bandicoot"), strict=True):
        if leaked := [text for text in said if "aardvark" in text or other in text]:
            raise Broken(f"text leaks from one case to another: {leaked[0][-200:]!r}. {cure}")
