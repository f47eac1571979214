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
from vrl_core.runtime.play import leaks
from vrl_core.runtime.play.rehearsal import ENDPOINT_PROMPT, Script, rehearse
from vrl_core.runtime.play.trials import first_difference
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.registry import KINDS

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
        await _time_every_task(work, spans)
        if max(spans) < BLOCKING_SECONDS:
            return
        longest.append(max(spans))
    raise Broken(
        f"an `async def` ran for {min(longest):.2f} s without awaiting, which stalls every other "
        "case. Await the slow call, or make the method a plain `def` to give it its own thread."
    )


async def _time_every_task(
    work: Callable[[], Coroutine[Any, Any, object]], spans: list[float]
) -> None:
    """Run `work`, and time it along with each task that it starts."""

    async def timed(coroutine: Any) -> Any:
        return await _timed(coroutine, spans)

    loop = asyncio.get_running_loop()
    loop.set_task_factory(lambda _, coroutine, **options: asyncio.Task(timed(coroutine), **options))
    try:
        await timed(work())
    finally:
        loop.set_task_factory(None)


@types.coroutine
def _timed(work: Coroutine[Any, Any, object], spans: list[float]) -> Generator[Any, Any, Any]:
    """Run `work`, and note how long it goes on between two suspensions."""
    resume: Callable[[Any], Any] = work.send
    value = None
    while True:
        began = time.perf_counter()
        try:
            waited_for = resume(value)
        except StopIteration as finished:
            return finished.value
        finally:
            spans.append(time.perf_counter() - began)
        try:
            resume, value = work.send, (yield waited_for)
        except BaseException as error:
            resume, value = work.throw, error


async def exercise(plugin: Configured[Any], script: Script | None = None) -> list[str]:
    """Return all that a fresh Actor, update or scheduler says on a made-up case."""
    rehearsal = await rehearse(plugin, script or Script())
    if rehearsal.error:
        raise Broken(f"it raised an exception on a made-up case.\n{rehearsal.error}")
    return rehearsal.said


async def replayed(plugin: Configured[Any]) -> list[str]:
    """Return what has to be the same on a resume. A prompt through the endpoint need not be."""
    return [text for text in await exercise(plugin) if not text.startswith(ENDPOINT_PROMPT)]


async def keeps_cases_apart(plugin: Configured[Any]) -> None:
    """This is stricter than the check before a run: a class may not change at all."""
    cls = plugin.plugin.cls
    before = _class_state(cls)
    await exercise(plugin, Script("dormouse"))
    if changed := [name for name, _ in before.items() - _class_state(cls).items()]:
        raise Broken(f"state leaks between cases through {cls.__name__}.{changed[0]}. {leaks.CURE}")
    if leak := await leaks.find_leak(plugin, Script()):
        raise Broken(f"{leak} {leaks.CURE}")


def _class_state(cls: type[Any]) -> dict[str, str]:
    values = {name: value for base in cls.__mro__ for name, value in vars(base).items()}
    values |= {field.name: field.default for field in attrs.fields(cls)} if attrs.has(cls) else {}
    kinds = (list, dict, set, int, float, str)
    return {k: repr(v) for k, v in values.items() if isinstance(v, kinds) and k[:2] != "__"}
